"""A copy of the official Android package, with slim libraries in it."""

from resolver_gen.backends import SLIM_FLAGS, Format

FORMAT = Format(
    name="aar",
    backend=f"{__name__}.backend:AarBackend",
    default_output="slim.aar",
    endings=(".aar",),
    flags=(*SLIM_FLAGS, "--aar"),
)
