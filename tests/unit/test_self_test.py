"""The self-test reads, packs and compares without numpy, and numpy says whether it is right."""

import io
import zipfile

import ml_dtypes
import numpy as np
import pytest
from zoo.tensors import PACKED_BITS, encode, random_values

from resolver_gen.shipped import c_client
from resolver_gen.shipped.self_test import STRUCT_CODES, agrees, numbers, read_array


def stored(array):
    np.savez_compressed(data := io.BytesIO(), value=array)
    with zipfile.ZipFile(data) as archive:
        return read_array(archive, "value")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (2, 0), (2, 3, 4)], ids=str)
@pytest.mark.parametrize("code", STRUCT_CODES)
def test_numbers_are_read_as_numpy_wrote_them(code, shape, order):
    rng = np.random.default_rng(0)
    values = random_values(rng, np.dtype(code).name, shape, quantized=code != "u8")
    assert stored(np.array(values, order=order)) == (code, shape, values.tobytes())
    assert list(numbers(code, values.tobytes())) == values.ravel().tolist()


def test_strings_are_read_as_litert_would_take_them():
    assert stored(np.array([[b"a\0b", b""]])) == ("S", (1, 2), [b"a\0b", b""])
    assert stored(np.array(["é", "long"])) == ("S", (2,), ["é".encode(), b"long"])
    assert stored(np.array(b"a", "S3")) == ("S", (), [b"a\0\0"])


@pytest.mark.parametrize(
    ("found", "wanted", "verdict"),
    [
        ([1.0, 2.5], [1.0, 2.0], True),
        ([1.0, 2.6], [1.0, 2.0], False),
        ([np.nan, np.inf, 0.1], [np.nan, np.inf, 0], True),
        ([np.nan], [1.0], False),
        ([1.0], [np.nan], False),
        ([-np.inf], [np.inf], False),
        ([[1.0]], [1.0], False),
        ([1 + 1.4j], [1 + 1j], True),
        ([1 + 2j], [1 + 1j], False),
        (np.uint8([0]), np.uint8([255]), False),
        (np.array([1.5, -3], ml_dtypes.bfloat16), np.float32([1.5, -3]), True),
        (np.array([1.5, 3], ml_dtypes.bfloat16), np.float32([1.5, -3]), False),
        ([b"a", b"b"], [b"a", b"c"], False),
        ([b"1"], [1.0], False),
    ],
)
def test_agreement_within_a_half(found, wanted, verdict):
    assert agrees(stored(found), stored(wanted), 0.5) is verdict


def test_no_difference_is_allowed_between_truth_values():
    assert not agrees(stored([True]), stored([False]), 1)


def test_a_string_may_end_in_nuls_that_could_not_be_stored():
    assert agrees(("S", (1,), [b"a\0"]), stored([b"a\0"]), 0)


@pytest.mark.parametrize("dtype", PACKED_BITS)
def test_narrow_integers_are_packed_as_in_a_model(dtype):
    values, bits = random_values(np.random.default_rng(0), dtype, [101]), PACKED_BITS[dtype]
    packed = encode(values, dtype)
    assert c_client.packed(values.tobytes(), bits) == packed
    assert c_client.unpacked(packed, bits, dtype != "uint4")[:101] == values.tobytes()
