"""LiteRT's own custom ops, and those that only XNNPACK implements."""

import struct

import numpy as np

from . import layers
from .case import QUANTIZED, table
from .graph import Spec

IMAGE = [1, 4, 4, 3]
# These ops take a raw C struct as their options, in which padding is TfLitePadding.
SAME, VALID = 1, 2
POOL_2X2 = struct.pack("10i", VALID, 2, 2, 2, 2, 0, 0, 0, 0, 0)


def detection(g, op, dtype, regular_nms=False):
    return layers.detect(g, g.input(dtype, [1, 6, 4]), g.input(dtype, [1, 6, 3]), regular_nms)


def spectrogram(g, op, dtype, squared=False):
    x = g.input(dtype, [32, 1])
    return g.custom(op, x, x.like([1, 3, 9]), window_size=16, stride=8, magnitude_squared=squared)


def mfcc(g, op, dtype):
    return g.custom(
        op,
        [g.input(dtype, [1, 2, 129]), g.constant([16000])],
        Spec(dtype, [1, 2, 5]),
        upper_frequency_limit=4000,
        lower_frequency_limit=20,
        filterbank_channel_count=10,
        dct_coefficient_count=5,
    )


def numeric_verify(g, op, dtype):
    inputs = [g.input(dtype, [2, 4]), g.input("float32", [2, 4])]
    return g.custom(op, inputs, inputs[1], tolerance=5.0, log_if_failed=False)


def hadamard_rotation(g, op, dtype, size):
    return g.custom(
        op, g.input(dtype, [2, 64]), hadamard_size=size, random_binary_vector=[1] * size
    )


def transpose_conv_bias(g, op, dtype):
    x = g.input(dtype, IMAGE)
    inputs = [x, layers.weights(g, dtype, [2, 2, 2, 3]), g.constant(Spec(dtype, [2]))]
    return g.custom(op, inputs, x.like([1, 8, 8, 2]), raw=struct.pack("3i", SAME, 2, 2))


def argmax_pool(g, op, dtype):
    pooled = Spec(dtype, [1, 2, 2, 3])
    return g.custom(op, g.input(dtype, IMAGE), [pooled, pooled], raw=POOL_2X2)


def unpool(g, op, dtype):
    """The indices come from a pool, since XNNPACK writes wherever they point."""
    inputs = argmax_pool(g, "MaxPoolingWithArgmax2D", dtype)
    return g.custom(op, inputs, Spec(dtype, IMAGE), raw=POOL_2X2)


def attention(g, op, dtype, key_heads):
    query = g.input(dtype, [1, 3, 4, 8])
    key, value = (g.input(dtype, [1, 5, key_heads, 8]) for _ in range(2))
    return g.custom(op, [query, key, value, g.input(dtype, [1, 1, 3, 5])])


def experts(g, op, dtype):
    """Four experts of width 8, of which each of two tokens takes one."""
    routes = [g.input("float32", [1, 2, 1]), g.constant(np.array([[[0], [3]]], np.int32))]
    weights = [g.constant(Spec(dtype, [8, 4, 1, 8])) for _ in range(3)]
    operands = [g.input(dtype, [1, 2, 8]), *routes, *weights, g.constant([1.0] * 4)]
    sizes = {"num_experts": 4, "num_active_experts": 1, "model_dim": 8, "hidden_dim": 8}
    return g.custom(op, operands, weight_type="fp32", activation="gelu", **sizes)


def kv_cache(g, op, dtype):
    slices = [g.input(dtype, [1, 2, 2, 4]) for _ in range(2)]
    cache, options = Spec(dtype, [1, 8, 2, 4]), {"num_layers": 1, "layer_index": 0}
    return g.custom(op, [g.input("int64", [2]), *slices], [cache] * 2, kv_cache_max=8, **options)


def external_kv_cache(g, op, dtype):
    caches, slices = ([g.input(dtype, [1, n, 2, 4]) for _ in range(2)] for n in (8, 2))
    return g.custom(op, [*caches, g.input("int32", [2]), *slices], caches)


CASES = [
    *table(kv_cache, {"odml.update_kv_cache": "float32"}),
    *table(external_kv_cache, {"odml.update_external_kv_cache": "float32"}),
    *table(experts, {"moe": "float32"}, xnnpack_only=True),
    *table(
        detection,
        {"TFLite_Detection_PostProcess": "float32 uint8"},
        plain={},
        regular_nms={"regular_nms": True},
    ),
    *table(spectrogram, {"AudioSpectrogram": "float32"}, plain={}, squared={"squared": True}),
    *table(mfcc, {"Mfcc": "float32"}),
    *table(numeric_verify, {"NumericVerify": f"{QUANTIZED} float16"}),
    *table(
        hadamard_rotation,
        {"aeq.hadamard_rotation": "float32"},
        plain={"size": 32},
        small={"size": 4},
    ),
    *table(transpose_conv_bias, {"Convolution2DTransposeBias": "float32"}, xnnpack_only=True),
    *table(argmax_pool, {"MaxPoolingWithArgmax2D": "float32"}, xnnpack_only=True),
    *table(unpool, {"MaxUnpooling2D": "float32"}, xnnpack_only=True),
    *table(
        attention,
        {"odml.scaled_dot_product_attention": "float32"},
        plain={"key_heads": 4},
        grouped_query={"key_heads": 2},
        multi_query={"key_heads": 1},
    ),
]
