"""A slim interpreter: `resolver.py`, its library and a notice."""

from resolver_gen.backends import SLIM_FLAGS, Format

FORMAT = Format(
    name="python",
    backend=f"{__name__}.backend:PythonBackend",
    default_output="resolver.py",
    endings=(".py",),
    flags=(*SLIM_FLAGS, "--embed"),
)
