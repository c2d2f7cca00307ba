"""A small transformer on LiteRT's GenAI ops."""

import numpy as np
import pytest
from support.tool import load
from zoo import Graph, Spec, stock

import resolver_gen
from resolver_gen.shipped.c_client import CClient

pytestmark = pytest.mark.slow
STEPS, CACHE, HEADS, WIDTH, WORDS = 20, 24, 2, 4, 11
MODEL_WIDTH = HEADS * WIDTH


def transformer(layer_count=2):
    g = Graph()
    token, position = g.input("int32", [1], "token"), g.input("int64", [1], "position")
    mask = g.input("float32", [1, 1, 1, CACHE], "mask")
    row, heads = Spec("float32", [1, MODEL_WIDTH]), Spec("float32", [1, 1, HEADS, WIDTH])

    def dense(x, size=MODEL_WIDTH, name=None):
        weights = g.constant(Spec("float32", [size, MODEL_WIDTH]))
        return g.op("FULLY_CONNECTED", [x, weights, None], Spec("float32", [1, size]), name=name)

    def reshaped(x, spec):
        return g.op("RESHAPE", [x, g.constant([*spec.shape])], spec)

    x = g.op("EMBEDDING_LOOKUP", [token, g.constant(Spec("float32", [WORDS, MODEL_WIDTH]))], row)
    for layer in range(layer_count):
        query, key, value = (reshaped(dense(x), heads) for _ in range(3))
        caches = g.custom(
            "odml.update_kv_cache",
            [position, key, value],
            [Spec("float32", [1, CACHE, HEADS, WIDTH])] * 2,
            kv_cache_max=CACHE,
            num_layers=layer_count,
            layer_index=layer,
        )
        mixed = g.custom("odml.scaled_dot_product_attention", [query, *caches, mask])
        x = g.op("TANH", [g.op("ADD", [x, dense(reshaped(mixed, row))])])
    return g.build(dense(x, WORDS, "logits"), "decode")


def decoded(step):
    """Each step's token follows from the last one's logits."""
    logits = [np.zeros(1)]
    for position in range(STEPS):
        mask = np.where(np.arange(CACHE) <= position, 0, -1e9).astype(np.float32)
        token = (logits[-1].argmax() + position) % WORDS
        inputs = np.int32([token]), np.int64([position]), mask.reshape(1, 1, 1, CACHE)
        logits.append(step(dict(zip(("token", "position", "mask"), inputs, strict=True))))
    return [each.tobytes() for each in logits[1:]]


def in_python(interpreter):
    return lambda inputs: interpreter.get_signature_runner()(**inputs)["logits"]


def in_c(client):
    def step(inputs):
        plain = [(name, (v.dtype.str[1:], v.shape, v.tobytes())) for name, v in inputs.items()]
        return np.frombuffer(client.call("decode", plain, [(0, "logits")])[0][2], np.float32)

    return step


@pytest.mark.parametrize("mode", [{}, {"xnnpack": False}, {"fallback": False}], ids=str)
def test_20_steps_match_stock_from_python_and_c(save, tmp_path, mode):
    model = save(transformer())
    for name in ("resolver.py", "a.so"):
        assert resolver_gen.build(model, tmp_path / name, **mode).validation.status == "passed"
    wanted = decoded(in_python(stock.load(transformer(), mode.get("xnnpack", True))))
    assert len({*wanted}) == STEPS
    module = load(tmp_path / "resolver.py")
    interpreter = module.InterpreterWithCustomOps(["GenAIOpsRegisterer"], model_path=str(model))
    assert decoded(in_python(interpreter)) == wanted
    assert decoded(in_c(CClient(str(tmp_path / "a.so"), str(model)))) == wanted


def test_cpp_registers_the_cache_and_leaves_attention_to_xnnpack(save, tmp_path):
    resolver_gen.write_cpp(save(transformer()), tmp_path / "ops.cc")
    text = (tmp_path / "ops.cc").read_text()
    assert ("Register_KV_CACHE()" in text, "Register_SDPA" in text) == (True, False)
