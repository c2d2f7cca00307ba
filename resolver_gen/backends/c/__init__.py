"""A slim `libtensorflowlite_c.so` or `.a`, or both in an SDK with headers."""

from resolver_gen.backends import SLIM_FLAGS, Format

FORMAT = Format(
    name="c",
    backend=f"{__name__}.backend:CBackend",
    default_output="libtensorflowlite_c.so",
    endings=(".so", ".a"),
    flags=(*SLIM_FLAGS, "--library-name"),
)
