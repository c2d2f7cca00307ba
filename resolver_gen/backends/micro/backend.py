"""Renders the header, and runs the models on Micro's own interpreter."""

import re
from collections import defaultdict
from pathlib import Path

from resolver_gen.backends import cxx
from resolver_gen.backends.base import Backend, Product
from resolver_gen.errors import UnsupportedError
from resolver_gen.model.micro_kernels import typed_registration
from resolver_gen.model.records import Node
from resolver_gen.output.render import render
from resolver_gen.selection import MICRO, Runtime, Selection, select
from resolver_gen.text import counted
from resolver_gen.validate.micro import validate_micro
from resolver_gen.validate.runtime_check import check_runtime
from resolver_gen.validate.verdict import Evidence

_ARENA = re.compile(rb"^// The (smallest arena|arena size).*?\n\n", re.MULTILINE | re.DOTALL)


class MicroBackend(Backend):
    _arena: int | None = None

    def recognises(self, path: Path, text: str) -> bool:
        return cxx.is_from_upstream(text)

    def select(self) -> tuple[Runtime, Selection]:
        self._runtime = runtime = Runtime(MICRO, supplied=self.spec.custom_ops)
        try:
            self._selection = select(self.models, runtime)
        except UnsupportedError:
            if not self.spec.validate:
                raise
            # Some op has no kernel. Say at once what the other kernels would reject.
            problems = check_runtime(self.models, runtime).problems
            message = f"{runtime} cannot run {counted(len(problems), 'node')}:"
            raise UnsupportedError(message, problems) from None
        return runtime, self._selection

    def render(self, selection: Selection) -> Product:
        spec, models = self.spec, self.models
        nodes: dict[int | str, list[Node]] = defaultdict(list)
        for node in (node for model in models for node in model.nodes()):
            nodes[node.opcode.key].append(node)
        calls = [
            (op.known, None if spec.keep_all_types else typed_registration(nodes[op.key]))
            for op in (entry.opcode for entry in selection.registered)
        ]
        headers = {op.micro_header for op, typed in calls if op and op.micro_header and typed}
        header = render(
            "micro_resolver.h",
            **cxx.context(spec, models, selection),
            headers=sorted(headers),
            count=len(nodes),
            calls=calls,
            declarations=list(dict.fromkeys(f for _, f in cxx.own_functions(spec, selection))),
            arena=self._arena,
            variables=max(
                (len({n.resource for n in m.nodes()} - {None}) for m in models), default=0
            ),
        )
        return Product({spec.output: header}, arena_bytes=self._arena)

    def validate(self) -> Evidence:
        evidence, self._arena = validate_micro(
            self.models, self._runtime, self.spec.validation, self.scratch
        )
        return evidence

    def stale(self, product: Product) -> list[Path]:
        if self.spec.validate:
            self.validate()
        return super().stale(self.complete(product))

    def is_current(self, path: Path, content: bytes) -> bool:
        if self._arena or not self.spec.validate:
            return super().is_current(path, content)
        # It may have been measured on a machine that has Micro's interpreter.
        found = path.read_bytes().replace(b"\r\n", b"\n")
        return _ARENA.sub(b"", found) == _ARENA.sub(b"", content)

    def complete(self, product: Product) -> Product:
        """The header states the arena that validation measured."""
        return self.render(self._selection) if self._arena else product
