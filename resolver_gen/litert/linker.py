"""Links the slim library: LiteRT's interpreter module and the selected kernels."""

import gc
import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from resolver_gen.link.atoms import LinkError
from resolver_gen.link.check import check_structure
from resolver_gen.link.linker import Linked, Request, link
from resolver_gen.link.program import Program
from resolver_gen.litert.cuts import Facts, Policy
from resolver_gen.litert.release import LIBRARY, Release, cannot_relink
from resolver_gen.selection import Registration

MODULE = "_pywrap_litert_interpreter_wrapper"
LIBRARY_NAME = re.compile(r"libslim_[0-9a-f]{16}\.so")
_RESOLVER = "_ZN6tflite17MutableOpResolver"
CORE_EXPORTS = {
    f"PyInit_{MODULE}": f"Wrapped_PyInit_{MODULE}",
    "AddBuiltin": f"{_RESOLVER}10AddBuiltinENS_15BuiltinOperatorEPK18TfLiteRegistrationi",
    "AddCustom": f"{_RESOLVER}9AddCustomEPKcPK18TfLiteRegistrationi",
}
XNNPACK_ENTRY = re.compile("_ZN6tflite26MaybeCreateXNNPACKDelegate|TfLiteXNNPackDelegate")
_TRAP_MESSAGE = (
    "this model reached code that resolver-gen left out. "
    "Regenerate the resolver with --keep-all-types, and report this."
)
_PYBIND_REGISTRY = b"pybind11_internals"
# Newer releases take more of these arguments, always in this order.
_LATER_OPTIONS = (
    "compress_quantization_zero_points",
    "disable_delegate_node_fusion",
    "force_delegate_node_profiling",
)


@dataclass(frozen=True)
class SlimLibrary:
    content: bytes
    linked: Linked
    left_out: dict[str, list[str]]
    later_options: list[str]

    @cached_property
    def name(self) -> str:
        return library_name(self.content)

    def floor(self, prefix: str) -> str:
        """The highest version, such as that of GLIBC, that any import asks for."""
        versions = (symbol.version.partition("_") for symbol in self.linked.imports)
        numbers = [number for name, _, number in versions if name == prefix]
        return max(numbers, key=lambda number: [*map(int, number.split("."))])


def library_name(content: bytes) -> str:
    return f"libslim_{hashlib.sha256(content).hexdigest()[:16]}.so"


def kernel_symbol(entry: Registration) -> str:
    namespace = "7builtin" if entry.opcode.kind == "builtin" else "6custom"
    return f"_ZN6tflite3ops{namespace}{len(entry.kernel)}{entry.kernel}Ev"


class Linker:
    """Makes slim libraries from one release."""

    def __init__(self, release: Release) -> None:
        self._release = release
        with self._linking():
            if not (release.package / LIBRARY).is_file():
                raise LinkError(f"it has no {LIBRARY}")
            self.program = Program((release.package / LIBRARY).read_bytes())
            stock = (release.package / "interpreter.py").read_text(encoding="utf-8")
        self._later_options = [option for option in _LATER_OPTIONS if option in stock]
        self._private = {path.name for path in release.package.glob("*.so")}

    @contextmanager
    def _linking(self) -> Iterator[None]:
        # Linking makes a million small objects and no cycles; collecting would double its time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        except (LinkError, OSError) as error:
            raise cannot_relink(self._release, error) from None
        finally:
            if collecting:
                gc.enable()

    def link(
        self, kernels: Sequence[Registration], facts: Facts, *, xnnpack: bool, keep_all_types: bool
    ) -> SlimLibrary:
        policy = Policy(facts, xnnpack=xnnpack, keep_all_types=keep_all_types)
        exports = CORE_EXPORTS | {entry.kernel: kernel_symbol(entry) for entry in kernels}
        request = Request(exports, policy, "Py_FatalError", _TRAP_MESSAGE, self._private)
        with self._linking():
            linked = link(self.program, request)
            check_structure(self.program, linked)
            _refuse_private_imports(linked)
            content = _with_own_registry(linked.content)
        return SlimLibrary(content, linked, policy.left_out(), self._later_options)


def _refuse_private_imports(linked: Linked) -> None:
    for symbol in sorted(linked.imports):
        if not (symbol.version or symbol.is_weak or symbol.name.startswith(("Py", "_Py"))):
            raise LinkError(f"it takes {symbol.name} from another library of the package")


def _with_own_registry(content: bytes) -> bytes:
    """pybind11 modules share their types through a named registry. Give this one its own."""
    if _PYBIND_REGISTRY not in content:
        raise LinkError("its pybind11 registry has an unknown name")
    name = b"slim" + hashlib.sha256(content).hexdigest().encode()
    return content.replace(_PYBIND_REGISTRY, name[: len(_PYBIND_REGISTRY)])
