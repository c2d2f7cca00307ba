"""How a worker calls a C library."""

from resolver_gen.existing.c_library import LIBRARY_NAME
from resolver_gen.output.render import shipped
from resolver_gen.validate.slim import Client

CLIENT = Client("c", ("c_client",))


def with_client(library: bytes) -> dict[str, bytes]:
    """The files that it needs."""
    return {LIBRARY_NAME: library, "c_client.py": shipped("c_client.py").encode()}
