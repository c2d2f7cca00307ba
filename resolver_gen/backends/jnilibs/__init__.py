"""Android's libraries, in a folder for each ABI, as Gradle packs them."""

from resolver_gen.backends import Format
from resolver_gen.backends.c import COptions

FORMAT = Format("jnilibs", f"{__name__}.backend:JniLibsBackend", "jniLibs", options=COptions)
