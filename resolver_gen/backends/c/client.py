"""How a worker calls a C library."""

from resolver_gen.existing.c_library import LIBRARY_NAME
from resolver_gen.output.render import shipped
from resolver_gen.validate.slim import Client, SlimCheck
from resolver_gen.validate.stock import Stock
from resolver_gen.validate.verdict import Evidence

CLIENT = Client("c", ("c_client",))


def with_client(library: bytes) -> dict[str, bytes]:
    """Return the files that a worker needs to call a library."""
    return {LIBRARY_NAME: library, "c_client.py": shipped("c_client.py").encode()}


def of_an_archive(evidence: Evidence) -> Evidence:
    """Say in the evidence how an archive was run.

    No compiler is at hand, so a worker calls an archive in a shared library.
    """
    start = "the archive, as resolver-gen links it into a shared library: "
    evidence.checked = [start + line for line in evidence.checked]
    evidence.limits.append("no link of the archive by your own linker was run")
    return evidence


def with_archive_run(evidence: Evidence, stock: Stock, loadable: bytes) -> Evidence:
    """Repeat the runs of an SDK's shared library on its archive, and add them to the evidence."""
    with SlimCheck(stock, CLIENT) as check:
        again = of_an_archive(check.run(with_client(loadable)))
    evidence.checked += again.checked[:1]
    evidence.limits += again.limits[-1:]
    return evidence
