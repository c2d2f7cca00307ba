"""Renders the header, and runs the models on Micro's own interpreter."""

import re
from collections import defaultdict
from pathlib import Path

from resolver_gen.backends import cxx
from resolver_gen.backends.base import Product, Selected, TextBackend
from resolver_gen.backends.cxx_options import CxxOptions
from resolver_gen.errors import UnsupportedError
from resolver_gen.model.micro_kernels import typed_registration
from resolver_gen.model.records import Node
from resolver_gen.output.render import render
from resolver_gen.selection import MICRO, Runtime, select
from resolver_gen.text import counted
from resolver_gen.validate.micro import validate_micro
from resolver_gen.validate.runtime_check import check_runtime
from resolver_gen.validate.verdict import Evidence

_ARENA = re.compile(rb"^// The (smallest arena|arena size).*?\n\n", re.MULTILINE | re.DOTALL)


class MicroBackend(TextBackend):
    def recognises(self, path: Path, text: str) -> bool:
        return cxx.is_from_upstream(text)

    def select(self) -> Selected:
        runtime = Runtime(MICRO, supplied=self.spec.custom_ops)
        try:
            return Selected(runtime, select(self.models, runtime, self.spec.spare_ops))
        except UnsupportedError as error:
            if not self.spec.validate or not error.problems:
                raise
            # Some op has no kernel. Say at once what the other kernels would reject.
            problems = check_runtime(self.models, runtime).problems
            message = f"{runtime} cannot run {counted(len(problems), 'node')}:"
            raise UnsupportedError(message, problems) from None

    def render(self, linked: Selected, arena: int | None = None) -> Product:
        spec, models, selection = self.spec, self.models, linked.selection
        nodes: dict[int | str, list[Node]] = defaultdict(list)
        for node in (node for model in models for node in model.nodes()):
            nodes[node.opcode.key].append(node)
        generic = {*nodes} if spec.keep_all_types else set()
        generic |= {op.key for op in spec.spare_ops}
        calls = [
            (op.known, None if op.key in generic else typed_registration(nodes[op.key]))
            for op in (entry.opcode for entry in selection.registered)
        ]
        headers = {op.micro_header for op, typed in calls if op and op.micro_header and typed}
        header = render(
            "micro_resolver.h",
            **cxx.context(spec, CxxOptions(**spec.options), models, selection),
            headers=sorted(headers),
            count=len({*nodes} | generic),
            calls=calls,
            declarations=list(dict.fromkeys(f for _, f in cxx.own_functions(spec, selection))),
            arena=arena,
            variables=max(
                (len({n.resource for n in m.nodes()} - {None}) for m in models), default=0
            ),
        )
        return Product({spec.output: header}, arena_bytes=arena)

    def validate(self, linked: Selected, product: Product) -> tuple[Product, Evidence]:
        """Run the models on Micro, and render the header again.

        The header states the arena that validation measured.
        """
        options = self.spec.validation
        evidence, arena = validate_micro(self.models, linked.runtime, options, self.scratch)
        return self.render(linked, arena), evidence

    def stale(self, linked: Selected, product: Product) -> list[Path]:
        if not self.spec.validate:
            return super().stale(linked, product)
        product, _ = self.validate(linked, product)
        path = self.spec.output
        if product.arena_bytes or not path.is_file():
            return super().stale(linked, product)
        # It may have been measured on a machine that has Micro's interpreter.
        found = path.read_bytes().replace(b"\r\n", b"\n")
        return [] if _ARENA.sub(b"", found) == _ARENA.sub(b"", product.files[path]) else [path]
