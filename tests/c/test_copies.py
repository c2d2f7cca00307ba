"""Facts that must stand twice, since the shim and shipped code cannot import ours."""

import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.c_programs import OUR_HEADERS, SHIM, SOURCES, WARNINGS, installed
from support.tool import run
from zoo.tensors import PACKED_BITS, numpy_type

from resolver_gen.model.tensor_types import QUANTIZED, TYPES
from resolver_gen.shim.record import LibraryRecord
from resolver_gen.shim.table import build_table
from resolver_gen.shipped import c_client, python_client
from resolver_gen.shipped.python import values

pytestmark = pytest.mark.slow


def test_the_shim_reads_the_table_as_it_is_written(tmp_path):
    flags = "-std=c++17", *WARNINGS, "-I", OUR_HEADERS, "-I", SHIM
    run(installed("g++"), *flags, SOURCES / "table_reader.cc", "-o", reader := tmp_path / "reader")
    left_out = {
        "*": ["int4", "sparse"],
        "TRANSPOSE_CONV": ["bool", "int8 weights", "output not int64", "hybrid"],
    }
    ops = {"TRANSPOSE_CONV": [2, 5], "Mfcc": [1, 1], "WHILE": [1, 1]}
    record = LibraryRecord(
        2,
        "9.8.7",
        "linux-x86_64",
        True,
        True,
        ops,
        ["Mine"],
        ["Gone"],
        left_out,
        ["Mfcc"],
        signatures=["infer"],
    )
    done = subprocess.run(reader, input=build_table(record), capture_output=True, check=True)
    others = ["hybrid", "plain float", "sparse", "blockwise", "reduced precision"]
    assert done.stdout.decode().splitlines() == [
        "9.8.7,1,int4,sparse",
        "infer",
        ",".join(["float", *(name for name in TYPES if "float" in name)]),
        ",".join(["quantized", *sorted(QUANTIZED, key=TYPES.index)]),
        *(f"trait,{name}" for name in others),
        *(f"trait,output not as input {number}" for number in range(3)),
        "67,TRANSPOSE_CONV,first,2,5,2,1,0 0 0 0,bool,int8 weights,output not int64,hybrid",
        "32,Mfcc,later,1,1,-1,0,0 0 0 0",
        "119,WHILE,later,1,1,-1,1,4 93 3 0",
        "32,Mine,elsewhere,0,0,-1,1,0 0 0 0",
        "32,Gone,cut,0,0,-1,1,0 0 0 0",
    ]


def c_types():
    """By TfLiteType, each name as the schema spells it."""
    header = (OUR_HEADERS / "tensorflow/lite/core/c/c_api_types.h").read_text()
    names = re.findall(r"kTfLite(\w+) =", re.search(r"kTfLiteNoType.*?}", header, re.DOTALL)[0])
    return [name.lower().replace("float8", "float8_") for name in names]


def test_every_table_has_the_schema_s_types():
    assert sorted(c_types()) == sorted([*TYPES, "notype"])
    assert [name for name, _, _ in values._TYPES] == c_types()
    assert len(c_client._TYPE_CODES) == len(c_types())
    assert values._PACKED_BITS == PACKED_BITS
    assert {c_types()[code]: bits for code, bits in c_client._PACKED_BITS.items()} == PACKED_BITS


@pytest.mark.parametrize("name", sorted({*TYPES} - {"string", "resource", "variant"}))
def test_every_table_stores_a_type_alike(name):
    number, wanted = c_types().index(name), np.dtype(numpy_type(name))
    _, in_runtime, item = values._TYPES[number]
    in_client = c_client._TYPE_CODES[number]
    sizes = np.dtype(in_runtime).itemsize, np.dtype(in_client).itemsize
    assert sizes == (wanted.itemsize,) * 2
    assert struct.calcsize(item) * (2 if wanted.kind == "c" else 1) == wanted.itemsize
    if name.startswith(("bfloat", "float8")):  # numpy has none of its own.
        return
    assert np.dtype(in_runtime) == np.dtype(in_client) == wanted
    assert python_client._FORMATS[in_client] == item
    source = Path(SHIM, "python/cpython.cc").read_text()
    on_windows, elsewhere = (
        re.findall(r'"(\w*|\?)"', table)[number : number + 1]
        for table in re.findall(r"kFormats\[\]\[3\] = {.*?}", source, re.S)
    )
    if name not in PACKED_BITS:
        exported = memoryview(np.zeros(1, wanted)).format
        assert elsewhere == [exported]
        assert on_windows == [{"l": "q", "L": "Q"}.get(exported, exported)]
