"""Names in generated C++: namespaces, include paths and the functions of custom ops."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from resolver_gen.errors import InputError
from resolver_gen.text import printable

_QUALIFIED = re.compile(r"(::)?[A-Za-z_]\w*(::[A-Za-z_]\w*)*", re.ASCII)
_KEYWORDS = re.compile(
    r"alignas|alignof|and|asm|auto|bool|break|case|catch|char|class|const|constexpr|continue|"
    r"default|delete|do|double|else|enum|explicit|export|extern|false|float|for|friend|goto|if|"
    r"inline|int|long|mutable|namespace|new|not|nullptr|operator|or|private|protected|public|"
    r"register|return|short|signed|sizeof|static|struct|switch|template|this|throw|true|try|"
    r"typedef|typename|union|unsigned|using|virtual|void|volatile|while|xor"
)


@dataclass(frozen=True)
class Function:
    namespaces: tuple[str, ...]
    name: str

    def __str__(self) -> str:
        return "::".join(("", *self.namespaces, self.name))


def qualified(text: str, option: str) -> tuple[str, ...]:
    """Split a name such as `a::b`, or refuse it."""
    parts = tuple(text.removeprefix("::").split("::"))
    if not _QUALIFIED.fullmatch(text) or any(map(_KEYWORDS.fullmatch, parts)):
        raise InputError(
            f"{option} '{printable(text)}' is not a C++ name. Write it as my_app::ops."
        )
    return parts


def function(text: str) -> Function:
    *namespaces, name = qualified(text.removesuffix("()"), "--custom-op")
    return Function(tuple(namespaces), name)


def include_path(text: str, option: str) -> str:
    """Return a path as it goes into an #include.

    An #include has no escapes, so a name that needs one is refused.
    """
    if not text.isprintable() or re.search(r'["\\]|\?\?|/\*|//', text):
        raise InputError(
            f"{option} '{printable(text)}' cannot stand in an #include. Choose a plain name."
        )
    return text


def conventional_functions(ops: Iterable[str]) -> dict[str, str]:
    """Name each op's function as upstream's generator does, but always validly and distinctly."""
    functions: dict[str, str] = {}
    for op in sorted(ops):
        words = re.sub(r"[^A-Za-z0-9_]", "_", re.sub(r"([a-z])([A-Z])", r"\1_\2", op)).upper()
        name = f"tflite::ops::custom::Register_{words}"
        functions[op] = f"{name}_{len(functions)}" if name in functions.values() else name
    return functions
