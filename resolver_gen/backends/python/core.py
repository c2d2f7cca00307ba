"""What `resolver.py` needs of LiteRT: its pybind11 module, and a way to add to a resolver."""

from resolver_gen.errors import InputError
from resolver_gen.litert.linker import Core
from resolver_gen.litert.package import StockPackage
from resolver_gen.litert.release import cannot_relink

MODULE = "_pywrap_litert_interpreter_wrapper"
_OLDEST_MINOR = 11
_RESOLVER = "_ZN6tflite17MutableOpResolver"
CORE = Core(
    exports={
        f"PyInit_{MODULE}": f"Wrapped_PyInit_{MODULE}",
        "AddBuiltin": f"{_RESOLVER}10AddBuiltinENS_15BuiltinOperatorEPK18TfLiteRegistrationi",
        "AddCustom": f"{_RESOLVER}9AddCustomEPKcPK18TfLiteRegistrationi",
    },
    trap_function="Py_FatalError",
    host_prefixes=("Py", "_Py"),
    # pybind11 modules share their types through a registry of this name. Ours needs its own.
    unique_strings=(b"pybind11_internals",),
)
# Newer releases take more of these arguments, always in this order.
_LATER_OPTIONS = (
    "compress_quantization_zero_points",
    "disable_delegate_node_fusion",
    "force_delegate_node_profiling",
)


def refuse_old_python(version: str | None) -> None:
    if version and int(version.split(".")[1]) < _OLDEST_MINOR:
        raise InputError(
            f"A slim interpreter needs Python 3.{_OLDEST_MINOR} or later, not {version}."
        )


def later_options(package: StockPackage) -> list[str]:
    try:
        stock = (package.release.folder / "interpreter.py").read_text(encoding="utf-8")
    except OSError as error:
        raise cannot_relink(package.release, error) from None
    return [option for option in _LATER_OPTIONS if option in stock]
