"""A temporary folder for work in progress."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from resolver_gen.errors import InputError
from resolver_gen.text import printable


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with TemporaryDirectory(prefix="resolver-gen-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise InputError(
            f"{printable(error.filename or 'The temporary folder')}: {error.strerror}. "
            "Free some space, or set TMPDIR to another folder."
        ) from None
