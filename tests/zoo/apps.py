"""Small models of several ops each. Another seed gives the same graph with other weights."""

from collections.abc import Callable
from functools import partial

from . import layers
from .graph import Graph, Spec
from .layers import Weights

# The converter's versions of conv, depthwise, pool, fully connected and softmax.
_CNN_VERSIONS = {
    "float32": (1, 1, 1, 1, 1),
    "uint8": (1, 1, 1, 1, 1),
    "int8": (3, 3, 2, 4, 2),
    "int16": (4, 5, 3, 7, 3),
}


def _cnn(dtype, filters, matrix, seed=0):
    conv, depthwise, pool, dense, softmax = _CNN_VERSIONS[dtype]
    g = Graph(seed)
    x = g.input(dtype, [1, 12, 12, 3], name="image", dynamic=(0,))
    x = layers.conv(g, x, 8, stride=2, activation="RELU6", style=filters, version=conv)
    x = layers.depthwise(g, x, activation="RELU", style=filters, version=depthwise)
    x = layers.pool(g, "AVERAGE_POOL_2D", x, stride=2, padding="VALID", version=pool)
    x = layers.reshape(g, x, [-1, 72])
    x = layers.dense(g, x, 10, style=matrix, version=dense)
    x = layers.unary(g, "SOFTMAX", x, version=softmax, name="scores")
    return g.build(x, signature="serving_default")


def mlp_hybrid(seed=0):
    g = Graph(seed)
    x = g.input("float32", [1, 32], name="features")
    options = {"style": Weights("int8"), "asymmetric_quantize_inputs": True, "version": 9}
    x = layers.dense(g, x, 32, activation="RELU", **options)
    x = layers.dense(g, x, 8, **options)
    return g.build(g.op("LOGISTIC", x, name="scores"))


def cnn_sparse(seed=0):
    """Starts and ends as XNNPACK's sparse NCHW path demands."""
    g = Graph(seed)
    sparse = Weights(sparse_block=1, densify=True)
    x = g.input("float32", [1, 16, 16, 3], name="image")
    x = layers.pad(g, x, [[0, 0], [1, 1], [1, 1], [0, 0]])
    x = layers.conv(g, x, 16, stride=2, padding="VALID", activation="RELU6")
    x = layers.conv(g, x, 32, size=1, padding="VALID", activation="RELU6", style=sparse)
    x = layers.depthwise(g, x, activation="RELU6")
    x = layers.conv(g, x, 16, size=1, padding="VALID", style=sparse)
    return g.build(layers.reduce(g, "MEAN", x, [1, 2], keep_dims=False, name="embedding"))


def lstm_stateful(seed=0):
    g = Graph(seed)
    x = g.input("float32", [1, 3, 8], name="frames")
    x = layers.lstm(g, "UNIDIRECTIONAL_SEQUENCE_LSTM", x, 8, cell_clip=10.0)
    return g.build(layers.dense(g, x, 4, version=5, name="logits"))


def counter(seed=0):
    """Adds each input to a total that lasts from one call to the next."""
    g = Graph(seed)
    total = Spec("float32", [1, 4])

    def handle(graph):
        return graph.op("VAR_HANDLE", [], Spec("resource"), container="", shared_name="total")

    init = g.subgraph("init")
    init.op("ASSIGN_VARIABLE", [handle(init), init.constant(total)], [])
    step = g.input(total.like(name="step"))
    g.op("CALL_ONCE", [], [], init_subgraph_index=init.finish([]))
    variable = handle(g)
    updated = g.op("ADD", [g.op("READ_VARIABLE", variable, total), step], name="total")
    g.op("ASSIGN_VARIABLE", [variable, updated], [])
    return g.build(updated)


def loop(seed=0):
    """Applies one layer three times. Its ops appear only in the later subgraphs."""
    g = Graph(seed)
    carried = [Spec("int32"), Spec("float32", [1, 8])]
    cond, body = g.subgraph("cond"), g.subgraph("body")
    count, _ = map(cond.input, carried)
    cond.finish(cond.op("LESS", [count, cond.constant(3)], Spec("bool")))
    count, state = map(body.input, carried)
    state = body.op("TANH", layers.dense(body, state, 8))
    body.finish([body.op("ADD", [count, body.constant(1)]), state])
    start = [g.constant(0), g.input(carried[1].like(name="state"))]
    _, state = g.op(
        "WHILE", start, carried, cond_subgraph_index=cond.index, body_subgraph_index=body.index
    )
    return g.build(state)


def branch(seed=0):
    """Takes one branch if its input sums to more than 0, and the other if not."""
    g = Graph(seed)
    x = g.input("float32", [1, 8], name="x")
    positive, negative = g.subgraph("then"), g.subgraph("else")
    positive.finish(positive.op("TANH", layers.dense(positive, positive.input(x), 8)))
    scaled = negative.op("MUL", [negative.input(x), negative.constant(x.like())])
    negative.finish(negative.op("SIN", scaled))
    total = layers.reduce(g, "SUM", x, [0, 1], keep_dims=False)
    test = g.op("GREATER", [total, g.constant(0.0)], Spec("bool"))
    branches = {"then_subgraph_index": positive.index, "else_subgraph_index": negative.index}
    return g.build(g.op("IF", [test, x], x, name="y", **branches))


def two_signatures(seed=0):
    g = Graph(seed, "encode")
    code = layers.dense(g, g.input("float32", [1, 16], name="x"), 4)
    decoder = g.subgraph("decode")
    x = layers.dense(decoder, decoder.input("float32", [1, 4], name="code"), 16)
    decoder.finish(decoder.op("LOGISTIC", x, name="x"), signature="decode")
    return g.build(g.op("TANH", code, name="code"), signature="encode")


def scalar_input(seed=0):
    g = Graph(seed)
    x = layers.dense(g, g.input("float32", [1, 8], name="x"), 4)
    return g.build(g.op("MUL", [x, g.input("float32", [], name="gain")]), signature="amplify")


def strings(seed=0):
    g = Graph(seed)
    text = g.input("string", [2], name="text")
    features = g.input("float32", [2, 8], name="features")
    logits = layers.dense(g, features, 3)
    best = g.op("ARG_MAX", [logits, g.constant(1)], Spec("int32", [2]), output_type="int32")
    labels = g.op("GATHER", [g.constant(["cat", "dog", "jumps over"]), best], text, version=2)
    same = g.op("EQUAL", [labels, text], Spec("bool", [2]), version=3, name="same")
    return g.build([labels, same, g.op("TILE", [text, g.constant([2])], text.like([4]), version=2)])


def attention(seed=0):
    g = Graph(seed)
    x = g.input("float32", [1, 6, 16], name="tokens")
    power = layers.reduce(g, "MEAN", g.op("MUL", [x, x]), [2])
    normed = g.op("MUL", [x, g.op("RSQRT", g.op("ADD", [power, g.constant(1e-6)]))])
    query, key, value = (layers.dense(g, normed, 16, version=5) for _ in range(3))
    scores = g.op("BATCH_MATMUL", [query, layers.transpose(g, key, [0, 2, 1])], x.like([1, 6, 6]))
    scores = layers.unary(g, "SOFTMAX", g.op("MUL", [scores, g.constant(0.25)]))
    x = g.op("ADD", [x, g.op("BATCH_MATMUL", [scores, value], x)])
    return g.build(g.op("GELU", layers.dense(g, x, 16, version=5), name="encoded"))


def detection(seed=0):
    g = Graph(seed)
    x = g.input("float32", [1, 8, 8, 3], name="image")
    x = layers.conv(g, x, 8, stride=2, activation="RELU6")
    boxes = layers.reshape(g, layers.conv(g, x, 4, size=1), [1, 16, 4])
    logits = layers.reshape(g, layers.conv(g, x, 3, size=1), [1, 16, 3])
    return g.build(layers.detect(g, boxes, g.op("LOGISTIC", logits)))


def int8_with_float_ends(seed=0):
    g = Graph(seed)
    x = g.input("float32", [1, 8, 8, 4], name="image")
    x = g.op("QUANTIZE", x, Spec("int8", x.shape))
    residual = layers.conv(g, x, 4, style=_PER_CHANNEL, activation="RELU", version=3)
    x = layers.binary(g, "ADD", x, residual, widen=2, version=2)
    x = layers.pool(g, "MAX_POOL_2D", x, stride=2, version=2)
    return g.build(g.op("DEQUANTIZE", x, Spec("float32", x.shape), version=2, name="features"))


_PER_CHANNEL = Weights(per_channel=True)
_HALF = Weights("float16", dequantize=True)

APPS: dict[str, Callable[..., bytes]] = {
    "cnn_float": partial(_cnn, "float32", layers.PLAIN, layers.PLAIN),
    "cnn_int8": partial(_cnn, "int8", _PER_CHANNEL, layers.PLAIN),
    "cnn_uint8": partial(_cnn, "uint8", layers.PLAIN, layers.PLAIN),
    "cnn_int16": partial(_cnn, "int16", _PER_CHANNEL, layers.PLAIN),
    "cnn_fp16_weights": partial(_cnn, "float32", _HALF, _HALF),
} | {
    app.__name__: app
    for app in [
        mlp_hybrid,
        cnn_sparse,
        lstm_stateful,
        counter,
        loop,
        branch,
        two_signatures,
        scalar_input,
        strings,
        attention,
        detection,
        int8_with_float_ends,
    ]
}
