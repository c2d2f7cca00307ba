"""Android's libraries, in a folder for each ABI, as Gradle packs them."""

from resolver_gen.backends import SLIM_FLAGS, Format

FORMAT = Format(
    name="jnilibs",
    backend=f"{__name__}.backend:JniLibsBackend",
    default_output="jniLibs",
    endings=(),
    flags=(*SLIM_FLAGS, "--library-name"),
)
