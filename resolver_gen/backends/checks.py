"""Chooses how a library is compared with stock, and gives a worker what it needs to call one."""

from dataclasses import replace

from resolver_gen.backends.workload import Workload
from resolver_gen.existing.c_library import LIBRARY_NAME
from resolver_gen.output.render import shipped
from resolver_gen.shim.api import c_api
from resolver_gen.validate.ported import PortedCheck
from resolver_gen.validate.slim import Client, SlimCheck
from resolver_gen.validate.stock import Stock

C_CLIENT = Client("c", ("c_client",))


def with_client(library: bytes) -> dict[str, bytes]:
    """Return the files that a worker needs to call a C library."""
    return {LIBRARY_NAME: library, "c_client.py": shipped("c_client.py").encode()}


def start_check(workload: Workload, stock: Stock, client: Client) -> SlimCheck:
    if workload.platform.stock_wheel == workload.platform.source:
        return SlimCheck(stock, client)
    uncut = replace(workload, keep_all_types=True, without_fallback=(), spare_ops=())
    return PortedCheck(
        stock, client, C_CLIENT, lambda: with_client(uncut.link(c_api(None)).verify().content)
    )
