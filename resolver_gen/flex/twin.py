"""What a rule of `twins.py` may say, and how one is applied."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from resolver_gen.flex.attributes import Attributes, attributes_of
from resolver_gen.flex.emit import AS_INTEGERS, Emitter
from resolver_gen.flex.graph import Node, RefusalError

# These repeat the types and the number of a node's operands, which are checked themselves.
_ABOUT_OPERANDS = (
    "T", "DstT", "Index", "N", "SrcT", "Taxis", "Tdim", "Tidx", "Tindices", "Tmultiples",
    "Tpaddings", "Tparams", "Tperm", "Tshape", "index_type", "num", "num_split",
    "out_type", "output_type",
)  # fmt: skip

Options = Callable[[Node, Attributes], dict[str, Any]]
Expansion = Callable[[Emitter, Node, Attributes], None]


@dataclass(frozen=True)
class Twin:
    """The builtin that does what a TensorFlow op does, or a function that emits several.

    `types` are those that the data may have. `operands` has a letter for each input: `x` for data,
    `i` for int32 and `b` for bool. A `+` stands for more data. `read` has the attributes that
    `options` uses, with their defaults, and `fixed` those that must keep theirs. `results` are the
    types that the outputs may have, where that is a choice.
    """

    builtin: str | Expansion
    types: tuple[str, ...]
    operands: str = "x"
    options: Options = lambda _node, _attributes: {}
    read: Mapping[str, Any] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    most_axes: int | None = None
    results: tuple[str, ...] | None = None
    only_moves: bool = False
    """If so, it takes other types as integers."""

    def check(self, node: Node) -> Attributes:
        """Return a node's attributes, or refuse it if the rule does not hold for it."""
        given = attributes_of(node, {*_ABOUT_OPERANDS, *self.read, *self.fixed})
        for name, default in {**self.read, **self.fixed}.items():
            value = given.setdefault(name, default)
            if value != default if name in self.fixed else type(value) is not type(default):
                raise RefusalError(f"no builtin op has its {name}={value!r}")
        self._check_operands(node)
        return given

    def emit(self, emit: Emitter, node: Node, given: Attributes) -> None:
        output, type = node.outputs[0], node.outputs[0].type
        if self.only_moves and (integer := AS_INTEGERS.get(type)):
            inputs = [
                emit.op("BITCAST", [each], integer, each.shape) if each.type == type else each
                for each in node.inputs
            ]
            moved = emit.graph.add_value(integer, output.shape)
            self.emit(emit, replace(node, inputs=inputs, outputs=[moved]), given)
            emit.node("BITCAST", [moved], [output])
        elif isinstance(self.builtin, str):
            emit.node(self.builtin, node.inputs, node.outputs, **self.options(node, given))
        else:
            self.builtin(emit, node, given)

    def _check_operands(self, node: Node) -> None:
        letters = self.operands.replace("+", "x" * (len(node.inputs) - len(self.operands) + 1))
        if len(letters) != len(node.inputs) or not node.outputs:
            raise RefusalError("it has the wrong number of operands", "Convert the model again.")
        data = node.inputs[letters.index("x")].type
        if data not in self.types:
            raise RefusalError(f"its builtin twin does not take {data}")
        for letter, value in zip(letters, node.inputs, strict=True):
            if value.type != {"x": data, "i": "int32", "b": "bool"}[letter]:
                raise RefusalError(f"its builtin twin does not take {value.type} beside {data}")
        if self.results and node.outputs[0].type not in self.results:
            raise RefusalError(f"its builtin twin does not give {node.outputs[0].type}")
        if self.most_axes is not None:
            shapes = [value.shape for value in (*node.inputs, *node.outputs)]
            if any(shape is None or len(shape) > self.most_axes for shape in shapes):
                raise RefusalError(
                    f"its builtin twin takes {self.most_axes} axes, and an operand may have more"
                )
