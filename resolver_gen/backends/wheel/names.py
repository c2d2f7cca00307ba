"""The names that a wheel answers to: its distribution's, and those that it can be imported by."""

from resolver_gen.errors import InputError
from resolver_gen.litert.package import DISTRIBUTION, OLD_DISTRIBUTION, OLD_PACKAGE, PACKAGE
from resolver_gen.text import printable

OLD_VERSION = "2.14.0"
"""The last release of tflite-runtime: applications pin it, or ask for a range that holds it."""

_OPTIONS = (
    "CpuKernelMode", "CpuOptions", "GpuOptions", "HardwareAccelerator", "IntelOpenVinoOptions",
    "Options", "QualcommOptions",
)  # fmt: skip
_ENVIRONMENT = ("Environment", "EnvironmentOptions")
ALIASES = {
    f"{PACKAGE}/compiled_model.py": ("CompiledModel", "TensorBuffer", *_ENVIRONMENT, *_OPTIONS),
    f"{PACKAGE}/cpu_kernel_mode.py": ("CpuKernelMode",),
    f"{PACKAGE}/cpu_options.py": ("CpuKernelMode", "CpuOptions"),
    f"{PACKAGE}/environment.py": _ENVIRONMENT,
    f"{PACKAGE}/hardware_accelerator.py": ("HardwareAccelerator",),
    f"{PACKAGE}/options.py": _OPTIONS,
    f"{PACKAGE}/tensor_buffer.py": ("TensorBuffer",),
    f"{OLD_PACKAGE}/interpreter.py": (
        "Delegate", "Interpreter", "InterpreterWithCustomOps", "OpResolverType", "SignatureRunner",
        "load_delegate",
    ),
}  # fmt: skip
"""Stock's modules, and what each takes from the resolver."""


def distribution_named(name: str | None) -> str:
    if name is None:
        return DISTRIBUTION
    if (normal := name.replace("_", "-")) not in (DISTRIBUTION, OLD_DISTRIBUTION):
        raise InputError(
            f"--wheel-name {printable(name)} is unknown. Use {DISTRIBUTION} or {OLD_DISTRIBUTION}."
        )
    return normal
