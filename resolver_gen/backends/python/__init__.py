"""A slim interpreter: `resolver.py`, a library for each system, and a notice."""

from dataclasses import dataclass

from resolver_gen.backends import Format, option


@dataclass(frozen=True)
class PythonOptions:
    embed: bool = option("Python: put the library inside resolver.py, for packagers.")


FORMAT = Format(
    "python", f"{__name__}.backend:PythonBackend", "resolver.py", (".py",), PythonOptions
)
