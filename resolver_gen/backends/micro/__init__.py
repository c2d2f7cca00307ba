"""A header with a `MicroMutableOpResolver` for TFLite Micro."""

from resolver_gen.backends import Format

FORMAT = Format(
    name="micro",
    backend=f"{__name__}.backend:MicroBackend",
    default_output="resolver.h",
    endings=(".h", ".hpp"),
    flags=("--keep-all-types", "--namespace", "--tflite-path"),
)
