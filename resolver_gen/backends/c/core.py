"""How the shim and LiteRT are joined into one library."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache

from resolver_gen.backends.c.layouts import confirm_layouts, needs
from resolver_gen.backends.c.sdk import headers
from resolver_gen.backends.c.table import build_table
from resolver_gen.backends.plan import Plan
from resolver_gen.existing.c_library import FORMAT_VERSION, LibraryRecord
from resolver_gen.link import Binary, Shim
from resolver_gen.litert.linker import Core, Frontend, kernel_symbol
from resolver_gen.selection import Registration

_DECLARATION = re.compile(rb"TFL_CAPI_EXPORT[^;(]*?\b(TfLite\w+)\(")
# Functions that do what another does, under another name.
_ALIASES = (
    (r"TfLiteRegistrationExternal(?!Create)", "TfLiteOperator"),
    (r"TfLiteOpaqueTensorGetQuantizationParams", "TfLiteTensorQuantizationParams"),
    (r"TfLiteOpaqueTensor(?=Type|NumDims|Dim|ByteSize|Data|Name|Copy)", "TfLiteTensor"),
)
_FATAL_IMPORTS = ("abort", "_ZSt9terminatev")


@cache
def exports(*only: str) -> dict[str, str]:
    """Each function that the headers declare, or `only` some, with the symbol that serves it."""
    texts = (text for path, text in headers().items() if not only or path.name in only)
    found = {}
    for name in _DECLARATION.findall(b"".join(texts)):
        symbol = name.decode()
        for pattern, replacement in _ALIASES:
            symbol = re.sub(pattern, replacement, symbol)
        found[name.decode()] = symbol
    return found


def c_core(plan: Plan, file_name: str | None) -> Core:
    return Core(exports(), _CApi(plan), file_name and os.fsencode(file_name).decode("latin-1"))


class _CApi(Frontend):
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def bindings(self, binary: Binary) -> dict[str, str | None]:
        confirm_layouts(binary)
        optional, xnnpack = needs()["optional_functions"], needs()["xnnpack_functions"]
        return {
            **needs()["functions"],
            **{name: s if s in binary.addresses else None for name, s in optional.items()},
            **(xnnpack if self._plan.xnnpack else dict.fromkeys(xnnpack)),
        }

    def shim(
        self,
        bindings: Mapping[str, str | None],
        kernels: Sequence[Registration],
        left_out: dict[str, list[str]],
    ) -> Shim:
        plan, machine = self._plan, str(self._plan.package.machine)
        record = LibraryRecord(
            format=FORMAT_VERSION,
            litert=plan.package.version,
            machine=machine,
            xnnpack=plan.xnnpack,
            trimmed=plan.trimmed,
            ops={entry.name: [entry.min_version, entry.max_version] for entry in kernels},
            custom_ops=plan.ops_without_kernel,
            cut_ops=plan.ops_cut_from_xnnpack,
            left_out=left_out,
            without_fallback=sorted(plan.without_fallback),
        )
        return Shim(
            plan.platform.stored_shim.read_bytes(),
            bindings,
            overrides=dict.fromkeys(_FATAL_IMPORTS, "shim_abort"),
            constants={"build_table": build_table(record)},
            pointer_arrays={"build_kernels": [*map(kernel_symbol, kernels)]},
        )
