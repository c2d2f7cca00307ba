"""A header with a `MicroMutableOpResolver` for TFLite Micro."""

from resolver_gen.backends import Format
from resolver_gen.backends.cxx_options import CxxOptions

FORMAT = Format(
    "micro",
    f"{__name__}.backend:MicroBackend",
    "resolver.h",
    (".h", ".hpp"),
    CxxOptions,
    library_flags=("--keep-all-types",),
)
