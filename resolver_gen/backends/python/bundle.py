"""The files of a slim interpreter: `resolver.py`, its library and the library's notice."""

from dataclasses import asdict, dataclass

from resolver_gen.backends.plan import Plan
from resolver_gen.backends.python.core import MODULE, later_options
from resolver_gen.backends.python.record import FORMAT_VERSION, BuildRecord, library_name
from resolver_gen.litert.linker import SlimLibrary
from resolver_gen.output.render import render
from resolver_gen.validate.slim import Client
from resolver_gen.validate.stock import extra_imports

NOTICE = "libslim.NOTICE.txt"
CLIENT = Client("slim", ("resolver",))


@dataclass(frozen=True)
class Bundle:
    resolver: bytes
    library: SlimLibrary
    record: BuildRecord

    @property
    def needs(self) -> list[str]:
        return ["numpy", *["ml_dtypes"] * self.record.ml_dtypes]

    def files(self, resolver_name: str) -> dict[str, bytes]:
        """The files in the order to publish them: the resolver names the library, so it is last."""
        return {
            self.record.library: self.library.content,
            NOTICE: render("notice.txt", library="libslim_*.so"),
            resolver_name: self.resolver,
        }


def make_bundle(plan: Plan, library: SlimLibrary) -> Bundle:
    selection, package = plan.selection, plan.package
    record = BuildRecord(
        format=FORMAT_VERSION,
        litert=package.version,
        python=package.python,
        machine=str(package.machine),
        library=library_name(library.content),
        xnnpack=plan.xnnpack,
        trimmed=plan.trimmed,
        ml_dtypes=bool(extra_imports(plan.models)),
        custom_ops=plan.ops_without_kernel,
        cut_ops=plan.ops_cut_from_xnnpack,
    )
    resolver = render(
        "resolver.py",
        models=sorted({model.name for model in plan.models}),
        selection=selection,
        build=asdict(record),
        left_out=library.left_out,
        module=MODULE,
        later_options=later_options(package),
    )
    return Bundle(resolver, library, record)
