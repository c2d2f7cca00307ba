"""The files of a slim interpreter: `resolver.py`, its library and the library's notice."""

import base64
import zlib
from dataclasses import asdict, dataclass

from resolver_gen.backends.python.record import FORMAT_VERSION, BuildRecord, library_name
from resolver_gen.backends.slim import NOTICE
from resolver_gen.backends.workload import Workload
from resolver_gen.existing.wheel import RESOLVER_IN_TENSORFLOW
from resolver_gen.litert.linker import SlimLibrary
from resolver_gen.litert.package import OLD_PACKAGE, PACKAGE
from resolver_gen.output.amalgamate import amalgamate
from resolver_gen.output.render import render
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
    library: SlimLibrary
    record: BuildRecord

    def files(self, resolver_name: str) -> dict[str, bytes]:
        """The files in the order to publish them: the resolver names the library, so it is last."""
        library = {} if self.record.embedded else {self.record.library: self.library.content}
        notice = render("notice.txt")
        return library | {NOTICE: notice, resolver_name: self.resolver}


def wheel_client(resolver: str) -> Client:
    """A wheel is called by an alias, to test that too. `resolver` is the path in the wheel."""
    if resolver == RESOLVER_IN_TENSORFLOW:
        return Client("slim", ("tensorflow.lite.python.interpreter",))
    return Client("slim", (f"{PACKAGE}.interpreter", f"{OLD_PACKAGE}.interpreter"))


def make_bundle(workload: Workload, library: SlimLibrary, *, embed: bool = False) -> Bundle:
    record = BuildRecord(
        format=FORMAT_VERSION,
        litert=workload.package.version,
        platform=workload.platform.name,
        machine=workload.platform.machine,
        library=library_name(library.content),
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
        left_out=library.left_out,
        types=workload.types,
        embedded=base64.encodebytes(zlib.compress(library.content, 9)).decode() if embed else "",
        parts=amalgamate([f"python/{part}.py" for part in PARTS]),
    )
    return Bundle(resolver, library, record)
