"""What `resolver.py` needs of its library: the basic C API, a little more, and each kernel."""

from resolver_gen.shim.api import Api, c_functions

OLDEST_PYTHON = "3.9"
_RESOLVER = "_ZN6tflite17MutableOpResolver"
# `AddBuiltin` is for an application's registerers: resolver.py itself calls the other two.
_ADDERS = {
    "AddBuiltin": f"{_RESOLVER}10AddBuiltinENS_15BuiltinOperatorEPK18TfLiteRegistrationi",
    "AddVersions": f"{_RESOLVER}10AddBuiltinENS_15BuiltinOperatorEPK18TfLiteRegistrationii",
    "AddCustom": f"{_RESOLVER}9AddCustomEPKcPK18TfLiteRegistrationi",
}
# An application's own kernels may call these functions of common.h.
_FOR_KERNELS = (
    "TfLiteIntArray",
    "TfLiteTensorDataFree",
    "TfLiteTensorRealloc",
    "TfLiteTypeGetName",
)
_EXTRAS = (
    "TfLiteInterpreterInputTensorIndices", "TfLiteInterpreterOutputTensorIndices",
    "TfLiteXNNPackDelegateCreate", "TfLiteXNNPackDelegateDelete",
    # From shipped/shim/python/.
    "SlimResolverCreate", "SlimResolverDelete", "SlimCreate", "SlimOpen", "SlimClose",
    "SlimNativeHandle", "SlimGraphCount", "SlimTensorCount", "SlimRead", "SlimWrite",
    "SlimLoanCreate", "SlimLoanStart", "SlimLoanDelete", "SlimInvoke",
    "SlimAllocate", "SlimResize", "SlimResetVariables", "SlimDelegate", "SlimNode",
    "SlimSignature", "SlimSignatureEnd", "SlimUseCpython", "SlimOwner", "SlimBuiltin",
    "SlimAfterFork",
)  # fmt: skip


def python_api() -> Api:
    """Return the exports of a Python build's library.

    The library is named by its content, so it has no soname.
    """
    basic = {n: s for n, s in c_functions("c_api.h").items() if "Operator" not in s}
    basic |= {n: s for n, s in c_functions("common.h").items() if n.startswith(_FOR_KERNELS)}
    return Api({**basic, **_ADDERS, **{name: name for name in _EXTRAS}}, exports_kernels=True)
