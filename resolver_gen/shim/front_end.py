"""Ties the stored shim to one LiteRT library, and tells it what the build holds."""

from collections.abc import Mapping, Sequence

from resolver_gen.link import Binary, Shim
from resolver_gen.platforms import platforms
from resolver_gen.selection import Registration
from resolver_gen.shim.java import java_constants
from resolver_gen.shim.layouts import confirm_layouts, needs, spelling
from resolver_gen.shim.record import LibraryRecord
from resolver_gen.shim.table import build_table

TRAP_FUNCTION = "shim_trap"
_FATAL_IMPORTS = ("abort", "_ZSt9terminatev")


def kernel_symbol(entry: Registration) -> str:
    namespace = "7builtin" if entry.opcode.kind == "builtin" else "6custom"
    return f"_ZN6tflite3ops{namespace}{len(entry.kernel)}{entry.kernel}Ev"


def bindings(binary: Binary, *, xnnpack: bool) -> dict[str, str | None]:
    """Return what the shim calls in LiteRT.

    Raise `LinkError` if it cannot work with this library.
    """
    confirm_layouts(binary)
    required, optional, of_xnnpack = (
        {name: spelling(binary, symbol) for name, symbol in needs()[table].items()}
        for table in ("functions", "optional_functions", "xnnpack_functions")
    )
    return {
        **required,
        **{name: s if s in binary.addresses else None for name, s in optional.items()},
        **(of_xnnpack if xnnpack else dict.fromkeys(of_xnnpack)),
    }


def bound_shim(
    bound_to: Mapping[str, str | None], record: LibraryRecord, kernels: Sequence[Registration]
) -> Shim:
    """Return the shim, with its table and its bindings.

    `kernels` are in the order of the record's ops.
    """
    return Shim(
        platforms()[record.platform].stored_shim.read_bytes(),
        bound_to,
        overrides=dict.fromkeys(_FATAL_IMPORTS, "shim_abort"),
        constants={"build_table": build_table(record), **java_constants(), **_chip(record)},
        pointer_arrays={"build_kernels": [*map(kernel_symbol, kernels)]},
    )


def _chip(record: LibraryRecord) -> dict[str, bytes]:
    for chip in platforms()[record.platform].chips:
        if chip.name == record.chip:
            return {"oldest_chip": "\0".join([chip.refusal, *chip.probes, "\0"]).encode()}
    return {}
