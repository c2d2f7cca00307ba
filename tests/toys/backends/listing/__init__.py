"""A toy output format: a list of the ops, with an option of its own."""

from dataclasses import dataclass

from resolver_gen.backends import Format, option
from resolver_gen.backends.base import Product, Selected, TextBackend
from resolver_gen.selection import Runtime, select
from resolver_gen.validate.verdict import Evidence


@dataclass(frozen=True)
class ListOptions:
    bullet: str | None = option("List: what to put before each op.", "TEXT")


FORMAT = Format(
    "list", f"{__name__}:ListBackend", "ops.txt", (".txt",), ListOptions, library_flags=()
)


class ListBackend(TextBackend):
    def select(self):
        return Selected(Runtime(), select(self.models, Runtime()))

    def render(self, selected):
        bullet = ListOptions(**self.spec.options).bullet or ""
        lines = [f"{bullet}{op.name}\n" for op in selected.selection.builtins]
        return Product({self.spec.output: "".join(lines).encode()})

    def validate(self, selected, product):
        return product, Evidence(self.models, checked=["it looks right"])
