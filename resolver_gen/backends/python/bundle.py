"""The files of a slim interpreter: `resolver.py`, its libraries and their notice."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from resolver_gen.backends.slim import NOTICE
from resolver_gen.backends.workload import LinkedLibrary
from resolver_gen.existing.build_record import FORMAT_VERSION, BuildRecord, library_name
from resolver_gen.existing.wheel import RESOLVER_IN_TENSORFLOW
from resolver_gen.litert.package import OLD_PACKAGE, PACKAGE
from resolver_gen.output.amalgamate import amalgamate
from resolver_gen.output.render import render
from resolver_gen.platforms import platforms
from resolver_gen.validate.slim import Client

CLIENT = Client("slim", ("resolver",))
PARTS = (
    "loader", "op_resolver", "bindings", "structs", "values", "tensors", "native", "delegates",
    "signature_runner", "interpreter", "options", "tensor_buffer", "compiled_signatures",
    "compiled_model",
)  # fmt: skip


@dataclass(frozen=True)
class Bundle:
    resolver: bytes
    libraries: dict[str, bytes]
    """By platform."""
    record: BuildRecord

    def files(self, resolver_name: str, platform: str) -> dict[str, bytes]:
        """Return what one platform needs. The resolver names the library, so it comes last."""
        name, content = self.record.libraries[platform], self.libraries[platform]
        library = {} if self.record.embedded else {name: content}
        return library | {NOTICE: render("notice.txt"), resolver_name: self.resolver}


def wheel_client(resolver: str) -> Client:
    """Say how a worker imports a wheel.

    A wheel is called by an alias, to test that too. `resolver` is the path in the wheel.
    """
    if resolver == RESOLVER_IN_TENSORFLOW:
        return Client("slim", ("tensorflow.lite.python.interpreter",))
    return Client("slim", (f"{PACKAGE}.interpreter", f"{OLD_PACKAGE}.interpreter"))


def make_bundle(linked: Sequence[LinkedLibrary], *, embed: bool = False) -> Bundle:
    """Render one resolver for some libraries. The workloads differ only in their platforms."""
    workload, library = linked[0]
    contents = {each.workload.platform.name: each.library.content for each in linked}
    # Each CPU's code has its own cuts, and a model must get past all of them.
    left_out: dict[str, dict[str, None]] = {}
    for op, traits in (item for each in linked for item in each.library.left_out.items()):
        left_out.setdefault(op, {}).update(dict.fromkeys(traits))
    record = BuildRecord(
        format=FORMAT_VERSION,
        litert=workload.package.version,
        libraries={platform: library_name(content) for platform, content in contents.items()},
        embedded=embed,
        xnnpack=workload.xnnpack,
        trimmed=workload.trimmed,
        custom_ops=workload.ops_without_kernel,
        without_fallback=sorted(workload.without_fallback),
        spare_ops=library.spec.record.spare_ops,
        signatures=library.spec.record.signatures,
    )
    resolver = render(
        "resolver.py",
        models=sorted({model.name for model in workload.models}),
        selection=workload.selection,
        build=asdict(record),
        left_out=left_out,
        targets={each.python_host: name for name, each in platforms().items() if each.runs_python},
        types=workload.types,
        embedded={platform: _as_text(content) for platform, content in contents.items() if embed},
        parts=amalgamate([f"python/{part}.py" for part in PARTS]),
    )
    return Bundle(resolver, contents, record)


def _as_text(library: bytes) -> str:
    return base64.encodebytes(zlib.compress(library, 9)).decode()
