"""`ops_manifest.toml`, checked against the real runtimes."""

import re
import sys
import tomllib
from unittest.mock import Mock

from ai_edge_litert import schema_py_generated as schema
from support.bench import linker_of
from support.machines import HOST, each_release, release_for
from support.tool import ROOT, load

from resolver_gen.manifest import LITERT_RELEASES, manifest
from resolver_gen.model import fields
from resolver_gen.model.callees import CALLEES
from resolver_gen.model.records import Opcode
from resolver_gen.model.tensor_types import TYPES
from resolver_gen.selection import Registration
from resolver_gen.shim.front_end import kernel_symbol


def constants(enum):
    return {value: name for name, value in vars(enum).items() if name.isupper()}


def test_codes_and_types_are_the_schema_s():
    codes = {
        code: name
        for code, name in constants(schema.BuiltinOperator).items()
        if code not in (32, 127)
    }
    assert {code: op.name for code, op in manifest().builtins.items()} == codes
    assert dict(enumerate(map(str.upper, TYPES))) == constants(schema.TensorType)


def slot_of(name):
    """Where the schema's own builder writes the field that is called TABLE_FIELD."""
    for short, table in (
        ("CODE_", "OPERATOR_CODE_"),
        ("QUANTIZATION_", "QUANTIZATION_PARAMETERS_"),
    ):
        name = table + name.removeprefix(short) if name.startswith(short) else name
    (add,) = (
        function
        for key, function in vars(schema).items()
        if "Add" in key and key.replace("Add", "", 1).upper() == name.replace("_", "")
    )
    add(builder := Mock(), 0)
    return builder.method_calls[0].args[0]


def test_named_numbers_are_the_schema_s():
    numbers = {name: value for name, value in vars(fields).items() if type(value) is int}
    builtins = vars(schema.BuiltinOperator)
    assert len(numbers) > 20
    assert numbers == {n: builtins[n] if n in builtins else slot_of(n) for n in numbers}


def test_every_option_that_names_a_subgraph_is_known():
    found = {}
    for key in vars(schema):
        if parts := re.fullmatch(r"(\w+Options)Add\w*(Subgraph|Computations)\w*", key):
            getattr(schema, key)(builder := Mock(), 0)
            first = getattr(schema.BuiltinOptions, parts[1], None)
            kind = (4, first) if first else (12, getattr(schema.BuiltinOptions2, parts[1]))
            method, (slot, *_), _ = builder.method_calls[0]
            name = parts[1].removesuffix("Options").upper()
            found.setdefault((name, *kind, "UOffset" in method), []).append(slot)
    assert found == {
        (op.replace("_", ""), union, kind, are_lists): [*places]
        for op, (union, kind, places, are_lists) in CALLEES.items()
    }


@each_release
def test_versions_and_kernels_are_the_runtime_s(version, monkeypatch):
    release = release_for(HOST, version)
    monkeypatch.setenv("PYTHONPATH", str(release.root))
    table = tomllib.loads((ROOT / "ops_manifest.toml").read_text())
    found = load(ROOT / "scripts/record_versions.py").registered_versions(
        table, version, sys.executable
    )
    ops = [op for op in manifest().ops if version in op.versions]
    assert {op.name: op.versions[version] for op in ops} == found
    keys = (op.name if op.code is None else op.code for op in ops)
    assert {kernel_symbol(Registration(Opcode(key, 1), 1)) for key in keys} <= linker_of(
        release
    ).binary.addresses.keys()


def test_micro_has_118_distinct_methods():
    assert len({op.micro for op in manifest().ops} - {None}) == 118


def test_the_dependency_stops_at_the_newest_tested_release():
    assert (
        f"ai-edge-litert>={LITERT_RELEASES[0]},<={LITERT_RELEASES[-1]};"
        in (ROOT / "pyproject.toml").read_text()
    )
