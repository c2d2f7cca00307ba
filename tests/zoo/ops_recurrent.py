"""RNNs, LSTMs and SVDF, which keep their state in variable tensors."""

from . import layers
from .case import table
from .graph import Quant, Spec
from .layers import Weights

BATCH, STEPS, WIDTH, CELLS = 2, 3, 16, 16
CELL_STATE = Spec("int16", [BATCH, CELLS], Quant(2**-11))
GATE = Spec("int16", [0], Quant(2**-12))


def _sequence(g, op, dtype, time_major=False):
    leading = [STEPS, BATCH] if time_major else [BATCH, STEPS]
    return g.input(dtype, [*leading, WIDTH] if "SEQUENCE" in op else [BATCH, WIDTH])


def _state(g, size=CELLS):
    return g.variable(Spec("float32", [BATCH, size]))


def _outputs(op, x, merge_outputs):
    if op.startswith("BIDIRECTIONAL") and not merge_outputs:
        return [x.like([*x.shape[:-1], CELLS])] * 2
    return x.like([*x.shape[:-1], CELLS * (2 if merge_outputs else 1)])


def rnn(g, op, dtype, weights="float32", **options):
    def direction():
        matrices = [layers.weights(g, weights, [CELLS, size]) for size in (WIDTH, CELLS)]
        return [*matrices, g.constant(Spec(dtype, [CELLS])), _state(g)]

    x = _sequence(g, op, dtype, options.get("time_major"))
    inputs = [x, *direction()]
    if op.startswith("BIDIRECTIONAL"):
        inputs += [*direction(), None, None, None]
    return g.op(
        op, inputs, _outputs(op, x, options.get("merge_outputs")), activation="TANH", **options
    )


def lstm(g, op, dtype, weights="float32", sparse_block=None, **arguments):
    x = _sequence(g, op, dtype, arguments.get("time_major"))
    return layers.lstm(g, op, x, CELLS, Weights(weights, sparse_block=sparse_block), **arguments)


def bidirectional_lstm(g, op, dtype, weights="float32", time_major=False, **options):
    x = _sequence(g, op, dtype, time_major)
    forward, backward = (layers.lstm_parameters(g, WIDTH, CELLS, Weights(weights)) for _ in "fb")
    inputs = [x, *forward, *backward, *(_state(g) for _ in range(4)), *[None] * 9]
    outputs = _outputs(op, x, options.get("merge_outputs"))
    return g.op(op, inputs, outputs, activation="TANH", time_major=time_major, **options)


def integer_lstm(g, op, dtype, full=False, eight_bit_gates=False, **options):
    """`full` adds layer norm and a projection. The count of intermediates picks the kernel."""

    def four(make, wanted=True):
        return [make() if wanted else None for _ in range(4)]

    def bias():
        return g.constant(g.rng.integers(-999, 999, CELLS), "int32", Quant(2**-15))

    def matrix():
        return layers.weights(g, "int8", [CELLS, CELLS])

    x = _sequence(g, op, dtype)
    inputs = [x, *four(matrix), *four(matrix), None, None, None, *four(bias)]
    inputs += [matrix(), bias()] if full else [None, None]
    inputs += [g.variable(x.like([BATCH, CELLS])), g.variable(CELL_STATE)]
    inputs += four(lambda: g.constant(Spec("int16", [CELLS])), full)
    hidden = Spec("int8", [0])
    between = [hidden.widened(4), hidden.widened(4), GATE] * 4 if eight_bit_gates else [GATE] * 4
    between += [] if eight_bit_gates else [hidden]
    return g.op(op, inputs, x, intermediates=between, activation="TANH", **options)


def basic_lstm(g, op, dtype):
    x = g.input(dtype, [BATCH, WIDTH], quant=Quant(1 / 128, 128) if dtype == "uint8" else None)
    state = CELL_STATE if x.quant else x.like()
    matrix = layers.weights(g, dtype, [4 * CELLS, WIDTH + CELLS])
    if x.quant:
        scale = x.quant.scale * matrix.quant.scale
        bias = g.constant(g.rng.integers(-999, 999, 4 * CELLS), "int32", Quant(scale))
    else:
        bias = g.constant(Spec(dtype, [4 * CELLS]))
    inputs = [x, g.variable(x.like()), matrix, bias, g.variable(state)]
    outputs = [x, state, x.like([BATCH, WIDTH + CELLS]), state.like([BATCH, 4 * CELLS])]
    return g.op(op, inputs, outputs, activation="TANH", kernel_type="BASIC", version=2)[:2]


def svdf(g, op, dtype, weights=None, **options):
    rank, memory = 2, 4
    x = g.input(dtype, [BATCH, WIDTH])
    feature = layers.weights(g, weights or dtype, [rank * CELLS, WIDTH])
    time = layers.weights(g, "int16" if x.quant else weights or dtype, [rank * CELLS, memory])
    state = Spec("int16" if x.quant else dtype, [BATCH, rank * CELLS * memory]).widened(16)
    bias = g.constant(Spec("int32" if x.quant else dtype, [CELLS]))
    inputs = [x, feature, time, bias, g.variable(state)]
    return g.op(op, inputs, x, rank=rank, activation="RELU", **options)


HYBRID = {"weights": "int8"}
WEIGHT_TYPES = {
    "plain": {},
    "hybrid": HYBRID,
    "hybrid_asymmetric": HYBRID | {"asymmetric_quantize_inputs": True},
    "hybrid_uint8": {"weights": "uint8"},
}
TIME_MAJOR = {"time_major": {"time_major": True}}
MERGED = {"merged_time_major": {"merge_outputs": True, "time_major": True}}
EVERY_FEATURE = {
    "layer_norm": True,
    "cell_clip": 0.8,
    "proj_clip": 0.8,
    "features": {"peephole": True, "projection": 8},
}
LSTMS = "LSTM UNIDIRECTIONAL_SEQUENCE_LSTM"

CASES = [
    *table(
        rnn,
        {"RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN": "float32"},
        **WEIGHT_TYPES,
    ),
    *table(rnn, {"UNIDIRECTIONAL_SEQUENCE_RNN": "float32"}, **TIME_MAJOR),
    *table(rnn, {"BIDIRECTIONAL_SEQUENCE_RNN": "float32"}, **MERGED),
    *table(
        lstm,
        {LSTMS: "float32"},
        **WEIGHT_TYPES,
        cifg={"features": {"cifg": True}},
        every_feature=EVERY_FEATURE,
        hybrid_every_feature=HYBRID | EVERY_FEATURE,
    ),
    *table(
        lstm,
        {"LSTM": "float32"},
        hybrid_sparse=HYBRID | {"sparse_block": 16, "features": {"projection": CELLS}},
    ),
    *table(lstm, {"UNIDIRECTIONAL_SEQUENCE_LSTM": "float32"}, **TIME_MAJOR),
    *table(integer_lstm, {LSTMS: "int8"}, plain={}, layer_norm_projection={"full": True}),
    *table(integer_lstm, {"LSTM": "int8"}, eight_bit_gates={"full": True, "eight_bit_gates": True}),
    *table(basic_lstm, {"LSTM": "float32 uint8"}, basic={}),
    *table(
        bidirectional_lstm, {"BIDIRECTIONAL_SEQUENCE_LSTM": "float32"}, **WEIGHT_TYPES, **MERGED
    ),
    *table(svdf, {"SVDF": "float32"}, **WEIGHT_TYPES),
    *table(svdf, {"SVDF": "int8"}),
]
