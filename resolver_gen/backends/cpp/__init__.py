"""`RegisterSelectedOps` in C++."""

from resolver_gen.backends import Format

FORMAT = Format(
    name="cpp",
    backend=f"{__name__}.backend:CppBackend",
    default_output="selected_ops.cc",
    endings=(".cc", ".cpp", ".cxx"),
    flags=(
        "--litert-version",
        "--input-shape",
        "--reference",
        "--namespace",
        "--tflite-path",
        "--header",
        "--all-versions",
        "--build-op-resolver",
    ),
)
