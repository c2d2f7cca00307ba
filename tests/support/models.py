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


def front_end(window=512, batch_of_one=False):
    """Cuts audio of any length into frames. With too few samples, there are none."""
    g = Graph()
    audio = g.input("float32", [1, 1], "audio", dynamic=(0, 1))
    if batch_of_one:
        audio = g.op("SQUEEZE", [audio], Spec("float32", [1], dynamic=(0,)), squeeze_dims=[0])
    shape = g.constant([1, 1, -1, 1])
    rows = g.op("RESHAPE", [audio, shape], Spec("float32", [1, 1, 1, 1], dynamic=(2,)))
    weights = [g.constant(Spec("float32", shape)) for shape in ([2, 1, window, 1], [2])]
    frames = Spec("float32", [1, 1, 1, 2], name="frames", dynamic=(2,))
    strides = {"stride_w": 160, "stride_h": 1, "dilation_w_factor": 1, "dilation_h_factor": 1}
    return g.build(g.op("CONV_2D", [rows, *weights], frames, padding="VALID", **strides))


def needs_length(length, stored=1):
    """Says that it takes any length, but runs on one only."""
    g = Graph()
    audio = g.input("float32", [1, stored], "audio", dynamic=(1,))
    rows = g.op("RESHAPE", [audio, g.constant([length])], Spec("float32", [length]))
    return g.build(g.op("ABS", [rows], name="y"))


def needs_values():
    """Runs only if its second input multiplies to 77."""
    g = Graph()
    return g.build(g.op("RESHAPE", [g.input("float32", [77], "x"), g.input("int32", [2], "shape")]))


def noise():
    g = Graph()
    return g.build(g.op("RANDOM_UNIFORM", [g.constant([8])], Spec("float32", [8]), name="noise"))


def always_empty():
    g = Graph()
    operands = [g.input("float32", [4]), g.constant([0]), g.constant([0])]
    return g.build(g.op("SLICE", operands, Spec("float32", [0]), name="nothing"))


def echo(dtype, shape):
    """Its input is its output, so it takes types that no kernel does."""
    g = Graph()
    return g.build(g.input(dtype, shape, name="x"), signature="echo")
