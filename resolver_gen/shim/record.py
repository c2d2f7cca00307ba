"""What every slim library records of its build, as JSON at the end of its table."""

import json
import re
from dataclasses import asdict, dataclass, field

FORMAT_VERSION = 4
FIRST_WITH_LASTING_ID = 3
"""From this format on, a build ID is a hash of the library's loaded sections, not of its file."""
ANY_TYPE = "any"
MARK = b"resolver-gen record: "
STORED_RECORD = re.compile(re.escape(MARK) + rb"(\{[ -~]*\})\0")


@dataclass(frozen=True)
class LibraryRecord:
    """What a library records of its build.

    `ops` has each kernel's lowest and highest version.

    `custom_ops` may be used with no kernel, since XNNPACK or the application has them. `cut_ops`
    are XNNPACK's other custom ops, whose code is gone. `left_out` has the traits that are refused.
    Only XNNPACK can run the ops `without_fallback`. `types` has what each op was built for. Of a
    model that has any of the `signatures`, only those run. `chip` is the oldest that it runs on, if
    the system has some that are too old.
    """

    format: int
    litert: str
    platform: str
    xnnpack: bool
    trimmed: bool
    ops: dict[str, list[int]]
    custom_ops: list[str]
    cut_ops: list[str]
    left_out: dict[str, list[str]]
    without_fallback: list[str]
    types: dict[str, list[str]] = field(default_factory=dict)
    spare_ops: list[str] = field(default_factory=list)
    signatures: list[str] = field(default_factory=list)
    chip: str = ""

    def stored(self) -> bytes:
        return MARK + json.dumps(asdict(self), separators=(",", ":")).encode() + b"\0"
