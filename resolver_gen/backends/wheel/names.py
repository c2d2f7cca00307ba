"""The names that a wheel answers to: its distribution's, and those that it can be imported by."""

import re

from resolver_gen.errors import InputError
from resolver_gen.existing.wheel import RESOLVER, RESOLVER_IN_TENSORFLOW
from resolver_gen.litert.package import DISTRIBUTION, OLD_DISTRIBUTION, OLD_PACKAGE, PACKAGE
from resolver_gen.text import listed, printable

TENSORFLOW = "tensorflow"
DISTRIBUTIONS = (DISTRIBUTION, OLD_DISTRIBUTION, TENSORFLOW)
VERSIONS = {OLD_DISTRIBUTION: "2.14.0", TENSORFLOW: "2.20.0"}
"""What the wheel says that it is, unless it is told. tflite-runtime has had no release since."""

_OPTIONS = (
    "CpuKernelMode", "CpuOptions", "GpuOptions", "HardwareAccelerator", "IntelOpenVinoOptions",
    "Options", "QualcommOptions",
)  # fmt: skip
_ENVIRONMENT = ("Environment", "EnvironmentOptions")
_INTERPRETER = (
    "Delegate", "Interpreter", "InterpreterWithCustomOps", "OpResolverType", "SignatureRunner",
    "load_delegate",
)  # fmt: skip
ALIASES = {
    f"{PACKAGE}/compiled_model.py": ("CompiledModel", "TensorBuffer", *_ENVIRONMENT, *_OPTIONS),
    f"{PACKAGE}/cpu_kernel_mode.py": ("CpuKernelMode",),
    f"{PACKAGE}/cpu_options.py": ("CpuKernelMode", "CpuOptions"),
    f"{PACKAGE}/environment.py": _ENVIRONMENT,
    f"{PACKAGE}/hardware_accelerator.py": ("HardwareAccelerator",),
    f"{PACKAGE}/options.py": _OPTIONS,
    f"{PACKAGE}/tensor_buffer.py": ("TensorBuffer",),
    f"{OLD_PACKAGE}/interpreter.py": _INTERPRETER,
}
"""Stock's modules, and what each takes from the resolver."""
TENSORFLOW_PACKAGES = {
    "tensorflow": ((), ("lite",)),
    "tensorflow/lite": (("Interpreter",), ("experimental",)),
    "tensorflow/lite/experimental": (("OpResolverType", "load_delegate"), ()),
    "tensorflow/lite/python": ((), ()),
    "tensorflow/lite/python/interpreter": (_INTERPRETER, ()),
}
"""What each takes from the resolver, and the packages in it that it imports."""


def resolver_path(distribution: str) -> str:
    return RESOLVER_IN_TENSORFLOW if distribution == TENSORFLOW else RESOLVER


def distribution_named(name: str | None) -> tuple[str, str | None]:
    """Read `NAME` or `NAME==VERSION`. Return the distribution, and its version if that is fixed."""
    if name is None:
        return DISTRIBUTION, None
    normal, pinned, version = (part.strip() for part in name.replace("_", "-").partition("=="))
    if normal not in DISTRIBUTIONS:
        raise InputError(
            f"--wheel-name {printable(name)} is unknown. Use one of {listed(DISTRIBUTIONS)}."
        )
    if pinned and not (
        normal == TENSORFLOW and re.fullmatch(r"[1-9]\d?(\.(0|[1-9]\d?)){1,2}", version)
    ):
        raise InputError(
            f"--wheel-name {printable(name)}: only {TENSORFLOW} takes a version. Write that as "
            f"{TENSORFLOW}=={VERSIONS[TENSORFLOW]}."
        )
    return normal, version or VERSIONS.get(normal)
