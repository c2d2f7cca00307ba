"""A slim interpreter as a wheel that stands in for the stock package."""

from resolver_gen.backends import FOLDER, SLIM_FLAGS, Format

FORMAT = Format(
    name="wheel",
    backend=f"{__name__}.backend:WheelBackend",
    default_output="dist",
    endings=(FOLDER,),
    flags=(*SLIM_FLAGS, "--wheel-name", "--clean"),
)
