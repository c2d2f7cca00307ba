"""Tiny models for tests of the tool itself."""

from zoo import Graph, Spec


def chain(*ops, dtype="float32", version=1, name="y"):
    """Applies unary ops in turn. A name that is not in capitals is a custom op."""
    g = Graph()
    x = g.input(dtype, [1, 4], name="x")
    for op in ops:
        x = (g.op if op.isupper() else g.custom)(op, [x], version=version, name=name)
    return g.build(x)


def add(dtype="float32", op="ADD", unused=()):
    g = Graph()
    for code in unused:
        g.opcode(*code)
    inputs = [g.input(dtype, [2, 3], name=name) for name in "ab"]
    return g.build(g.op(op, inputs, name="sum"))


def endless():
    """A loop that never ends."""
    g = Graph()
    condition, body = g.subgraph(), g.subgraph()
    x = condition.input("int32", [1])
    condition.finish(condition.op("EQUAL", [x, x], Spec("bool", [1])))
    body.finish(body.op("NEG", [body.input("int32", [1])]))
    loop = g.op("WHILE", [g.input("int32", [1])], cond_subgraph_index=1, body_subgraph_index=2)
    return g.build(loop)
