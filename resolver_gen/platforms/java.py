"""The names of the libraries that TFLite's and LiteRT's Java classes load, on any system."""

JNI_LIBRARY = "libtensorflowlite_jni.so"
"""What TFLite's and LiteRT 1's classes load, and the plug-ins that use them."""
LITERT_2_NAME = "libLiteRt.so"
"""What LiteRT 2's classes load."""
JAVA_LIBRARIES = (JNI_LIBRARY, LITERT_2_NAME)


def elf_name(file_name: str) -> str:
    """Return the name that a library would have on Linux and Android, as those above are."""
    if file_name.endswith(".dll"):
        return f"lib{file_name.removesuffix('.dll')}.so"
    return file_name.removesuffix(".dylib") + ".so" * file_name.endswith(".dylib")
