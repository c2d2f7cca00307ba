"""Runs the C libraries that stand in for another: an archive's, or one for this machine."""

from resolver_gen.backends.checks import C_CLIENT, with_client
from resolver_gen.backends.workload import Workload
from resolver_gen.shim.api import c_api
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.stock import Stock
from resolver_gen.validate.verdict import Evidence


def of_an_archive(evidence: Evidence) -> Evidence:
    """Say in the evidence how an archive was run.

    No compiler is at hand, so a worker calls an archive in a shared library.
    """
    evidence.limits.append("no link of the archive by your own linker was run")
    return evidence.prefixed("the archive, as resolver-gen links it into a shared library: ")


def with_archive_run(evidence: Evidence, stock: Stock, loadable: bytes) -> Evidence:
    """Repeat the runs of an SDK's shared library on its archive, and add them to the evidence."""
    with SlimCheck(stock, C_CLIENT) as check:
        again = of_an_archive(check.run(with_client(loadable)))
    evidence.checked += again.checked[:1]
    evidence.limits += again.limits[-1:]
    return evidence


def run_substitute(check: SlimCheck, workload: Workload) -> Evidence:
    """Link some kernels as a plain C library for this machine, and run that."""
    return check.run(with_client(workload.link(c_api(None)).verify().content))
