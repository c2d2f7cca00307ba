"""What `resolver.py` needs of its library: the C API, a little more, and each kernel by name."""

from dataclasses import replace

from resolver_gen.backends.c.core import c_core
from resolver_gen.backends.plan import Plan
from resolver_gen.errors import InputError
from resolver_gen.litert.linker import Core

OLDEST_PYTHON = "3.9"
_RESOLVER = "_ZN6tflite17MutableOpResolver"
_ADDERS = {
    "AddBuiltin": f"{_RESOLVER}10AddBuiltinENS_15BuiltinOperatorEPK18TfLiteRegistrationi",
    "AddCustom": f"{_RESOLVER}9AddCustomEPKcPK18TfLiteRegistrationi",
}
# From shipped/shim/python.cc.
_EXTRAS = (
    "SlimResolverCreate", "SlimResolverDelete", "SlimOpen", "SlimClose", "SlimNativeHandle",
    "SlimContext", "SlimWatch", "SlimInvoke", "SlimInvokeGraph", "SlimAllocate", "SlimResize",
    "SlimResetVariables", "SlimDelegate", "SlimNode", "SlimSignature", "SlimSignatureEnd",
)  # fmt: skip


def python_core(plan: Plan) -> Core:
    """The library is named by its content, so it has no soname."""
    core = c_core(plan, None)
    exports = {**core.exports, **_ADDERS, **{name: name for name in _EXTRAS}}
    return replace(core, exports=exports, exports_kernels=True)


def refuse_old_python(version: str | None) -> None:
    if version and int(version.split(".")[1]) < int(OLDEST_PYTHON.split(".")[1]):
        raise InputError(
            f"A slim interpreter needs Python {OLDEST_PYTHON} or later, not {version}."
        )
