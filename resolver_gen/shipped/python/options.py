# What a CompiledModel is created with.

from __future__ import annotations

import enum
import os
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CPU_ONLY = "This slim build runs on the CPU only. Use HardwareAccelerator.CPU, or stock LiteRT."


class HardwareAccelerator(enum.IntFlag):
    CPU = 1
    GPU = 2
    NPU = 4


class CpuKernelMode(enum.IntEnum):
    DELEGATE = 0
    XNNPACK = 0
    REFERENCE = 1
    BUILTIN = 2


class CpuOptions(types.SimpleNamespace):
    def __init__(
        self,
        num_threads: int = 0,
        kernel_mode: CpuKernelMode | None = None,
        enable_ynnpack: bool = False,
        xnnpack_flags: int | None = None,
        xnnpack_weight_cache_path: str = "",
    ) -> None:
        self.num_threads, self.kernel_mode = num_threads, kernel_mode
        self.enable_ynnpack, self.xnnpack_flags = enable_ynnpack, xnnpack_flags
        self.xnnpack_weight_cache_path = xnnpack_weight_cache_path


class _AcceleratorOptions:
    """Importable, so that a program which only might use an accelerator still starts."""

    def __init__(self, *_: Any, **__: Any) -> None:
        raise RuntimeError(_CPU_ONLY)


GpuOptions = QualcommOptions = IntelOpenVinoOptions = _AcceleratorOptions


class Options(types.SimpleNamespace):
    gpu_options = qualcomm_options = intel_openvino_options = property(_AcceleratorOptions)

    def __init__(
        self,
        hardware_accelerators: HardwareAccelerator = HardwareAccelerator.CPU,
        cpu_options: CpuOptions | None = None,
        gpu_options: None = None,
        qualcomm_options: None = None,
        intel_openvino_options: None = None,
    ) -> None:
        if gpu_options or qualcomm_options or intel_openvino_options:
            raise RuntimeError(_CPU_ONLY)
        self.hardware_accelerators = hardware_accelerators
        self.cpu_options = cpu_options or CpuOptions()

    @classmethod
    def create(cls) -> Options:
        return cls()


def _cpu_options(options: Options | None, accelerator: int | None) -> CpuOptions:
    """The options to run with. Any that cannot be honoured is refused."""
    if options is not None:
        if accelerator is not None:
            raise ValueError("Give `options` or `hardware_accel`, but only one of them.")
        accelerator = options.hardware_accelerators
    if accelerator not in (None, HardwareAccelerator.CPU):
        raise RuntimeError(_CPU_ONLY)
    cpu = options.cpu_options if options else CpuOptions()
    for option, given in (
        ("kernel_mode=REFERENCE", cpu.kernel_mode == CpuKernelMode.REFERENCE),
        ("enable_ynnpack", cpu.enable_ynnpack),
        ("xnnpack_flags", cpu.xnnpack_flags not in (None, -1)),
        ("xnnpack_weight_cache_path", cpu.xnnpack_weight_cache_path),
    ):
        if given:
            raise RuntimeError(f"This slim build lacks {option}. Drop it, or use stock LiteRT.")
    return cpu


class EnvironmentOptions(types.SimpleNamespace):
    """These paths serve accelerators, so on the CPU they have no effect."""

    def __init__(
        self,
        runtime_path: str | None = None,
        compiler_plugin_path: str = "",
        dispatch_library_path: str = "",
        compiler_cache_dir: str = "",
    ) -> None:
        self.runtime_path, self.compiler_plugin_path = runtime_path, compiler_plugin_path
        self.dispatch_library_path = dispatch_library_path
        self.compiler_cache_dir = compiler_cache_dir


class Environment:
    def __init__(self, capsule: object, options: EnvironmentOptions) -> None:
        self._capsule, self.options = capsule, options

    @classmethod
    def create(
        cls,
        options: EnvironmentOptions | str | None = None,
        *,
        runtime_path: str | None = None,
        compiler_plugin_path: str = "",
        dispatch_library_path: str = "",
        compiler_cache_dir: str = "",
    ) -> Environment:
        paths = compiler_plugin_path, dispatch_library_path, compiler_cache_dir
        if isinstance(options, str) and runtime_path is None:
            options, runtime_path = None, options
        if options is None:
            options = EnvironmentOptions(runtime_path, *paths)
        elif runtime_path is not None or any(paths):
            raise ValueError("Give each path once: in `options`, or by keyword.")
        own = EnvironmentOptions(**vars(options))
        own.runtime_path = own.runtime_path or os.path.dirname(os.path.abspath(__file__))
        return cls(object(), own)

    @property
    def capsule(self) -> object:
        if self._capsule is None:
            raise ValueError("The Environment is closed.")
        return self._capsule

    def close(self) -> None:
        self._capsule = None

    def __enter__(self) -> Environment:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
