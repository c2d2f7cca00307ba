"""Joins modules of `shipped/` into one file's text, as SQLite does its sources."""

import re
from collections.abc import Sequence

from resolver_gen.output.render import shipped

# With the blank line that sets it apart.
_OWN_IMPORT = re.compile(
    r"^\n?from (__future__|resolver_gen\.shipped\.[\w.]+) import (\([^)]*\)|.*)\n", re.MULTILINE
)


def amalgamate(names: Sequence[str]) -> str:
    """Give the modules in turn, whole but for imports of each other and from `__future__`.

    Each must come after those that it imports.
    """
    return "\n\n".join(_OWN_IMPORT.sub("", shipped(name)) for name in names)
