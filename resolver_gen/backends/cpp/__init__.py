"""`RegisterSelectedOps` in C++."""

from dataclasses import dataclass
from pathlib import Path

from resolver_gen.backends import Format, option
from resolver_gen.backends.cxx_options import CxxOptions


@dataclass(frozen=True)
class CppOptions(CxxOptions):
    header: Path | None = option("C++: also write this header.", "FILE", is_output=True)
    build_op_resolver: bool = option("C++: add BuildOpResolver().")


FORMAT = Format(
    "cpp",
    f"{__name__}.backend:CppBackend",
    "selected_ops.cc",
    (".cc", ".cpp", ".cxx"),
    CppOptions,
    library_flags=("--litert-version", "--input-shape", "--reference", "--all-versions"),
)
