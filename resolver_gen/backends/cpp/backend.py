"""Renders the C++ resolver, and validates the same selection in LiteRT's own library."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from resolver_gen.backends import cxx
from resolver_gen.backends.base import Product, Selected, TextBackend
from resolver_gen.backends.checks import C_CLIENT, start_check, with_client
from resolver_gen.backends.cpp import CppOptions
from resolver_gen.backends.workload import Workload
from resolver_gen.errors import InputError
from resolver_gen.litert.package import find_package, installed
from resolver_gen.litert.release import manifest_key
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.output import cxx_names
from resolver_gen.output.render import render
from resolver_gen.platforms import host_platform
from resolver_gen.selection import Runtime, Selection, select
from resolver_gen.shim.api import c_api
from resolver_gen.text import listed
from resolver_gen.validate.verdict import Evidence, nothing_run


class CppBackend(TextBackend):
    @cached_property
    def options(self) -> CppOptions:
        return CppOptions(**self.spec.options)

    def outputs(self) -> list[Path]:
        return [path for path in (self.options.header, self.spec.output) if path]

    def recognises(self, path: Path, text: str) -> bool:
        return cxx.is_from_upstream(text)

    def select(self) -> Selected:
        local = installed()
        version = self.spec.target.litert_version or (
            local.version if local else LITERT_RELEASES[-1]
        )
        runtime = Runtime(manifest_key(version), supplied=self.spec.custom_ops)
        spare, all_versions = self.spec.spare_ops, self.spec.all_versions
        return Selected(runtime, select(self.models, runtime, spare, all_versions=all_versions))

    def render(self, linked: Selected) -> Product:
        spec, options, selection = self.spec, self.options, linked.selection
        stock = [
            (op, cxx_names.function(f"tflite::ops::custom::{op.kernel}"))
            for op in selection.customs
        ]
        functions = [function for _, function in stock + cxx.own_functions(spec, selection)]
        context = cxx.context(spec, options, self.models, selection) | {
            "selection": selection,
            "stock": stock,
            "declarations": list(dict.fromkeys(functions)),
            "header": options.header and cxx_names.include_path(options.header.name, "--header"),
            "build_op_resolver": options.build_op_resolver,
        }
        files = {options.header: render("selected_ops.h", **context)} if options.header else {}
        files[spec.output] = render("selected_ops.cc", **context)
        return Product(files, tuple(self._warnings(selection)))

    def _warnings(self, selection: Selection) -> Iterator[str]:
        if names := listed(op.name for op in selection.delegated):
            yield f"only XNNPACK implements {names}, so the application must apply it"
        if names := listed(cxx.external_ops(self.spec, selection)):
            yield f"no line registers {names}: the application or a delegate must"

    def validate(self, linked: Selected, product: Product) -> tuple[Product, Evidence]:
        spec, scratch = self.spec, self.scratch
        if not (host := host_platform()) or not (installed() or spec.target.litert_version):
            reason = (
                "the selection was not run: that needs ai-edge-litert, on a system that has a "
                "--target"
            )
            return product, nothing_run(self.models, reason)
        try:
            package = find_package(spec.target, scratch)
        except InputError as error:
            if host.stock_wheel == host.source:
                raise
            # The installed wheel cannot be relinked, and C++ text must not need a download.
            return product, nothing_run(self.models, f"the selection was not run: {error}")
        # A plain MutableOpResolver applies no XNNPACK, and a C++ build keeps every type.
        workload = Workload(
            self.models,
            package,
            host,
            xnnpack=bool(linked.selection.delegated),
            keep_all_types=True,
            custom_ops=spec.custom_ops,
        )
        with (
            workload.stock(spec.validation, scratch, lenient=True) as stock,
            start_check(workload, stock, C_CLIENT) as check,
        ):
            evidence = check.run(with_client(workload.link(c_api(None)).verify().content))
        evidence.limits.append(
            "the C++ text was not compiled: the same selection was linked from LiteRT's own library"
        )
        return product, evidence
