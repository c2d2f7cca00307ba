import pytest
from support import mac
from support.bench import Bench

from resolver_gen.litert.package import find_package


@pytest.fixture(scope="session")
def mac_bench(tmp_path_factory):
    """Compares slim builds with the stock Apple code."""
    scratch, target = tmp_path_factory.mktemp("mac"), mac.target()
    with Bench(scratch, find_package(target, scratch), target.command()) as bench:
        yield bench
