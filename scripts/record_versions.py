"""Records in ops_manifest.toml which versions of each op a real runtime registers.

    python scripts/record_versions.py tflite-2.14 OTHER_VENV/bin/python

The second argument is a Python that has that runtime installed. qualify.py does this for a release
of LiteRT.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import flatbuffers
import tomlkit
from ai_edge_litert import schema_py_generated as schema
from packaging.version import Version

MANIFEST = Path(__file__).parents[1] / "ops_manifest.toml"
VERSIONS = range(1, 21)

# A builtin is looked up when the model loads, and a custom op when its node is prepared. The node
# has no operands, so a kernel that is found may crash: each gets a process.
PROBE = """
import functools, importlib, json, os, pathlib, sys
module, registerers = importlib.import_module(sys.argv[1]), []
if module.__package__ == "ai_edge_litert":
    from ai_edge_litert.pywrap_genai_ops import GenAIOpsRegisterer
    registerers = [GenAIOpsRegisterer]
Interpreter = functools.partial(
    module.InterpreterWithCustomOps,
    registerers,
    experimental_op_resolver_type=module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
)

def is_registered(path):
    if path.suffix == ".builtin":
        try:
            return bool(Interpreter(model_path=str(path)))
        except ValueError:
            return False
    if not os.fork():
        try:
            Interpreter(model_path=str(path)).allocate_tensors()
        except RuntimeError as error:
            os._exit(77 if "unresolved custom op" in str(error) else 0)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.wait()[1]) != 77

print(json.dumps([p.stem for p in pathlib.Path(sys.argv[2]).iterdir() if is_registered(p)]))
"""


def probe_model(name: str, entry: dict[str, Any], version: int) -> bytes:
    """A model that names one op at one version."""
    code = entry.get("code", schema.BuiltinOperator.CUSTOM)
    custom = "code" not in entry
    opcode = schema.OperatorCodeT()
    opcode.builtinCode, opcode.deprecatedBuiltinCode, opcode.version = code, min(code, 127), version
    opcode.customCode = name if custom else None
    node, graph, model = schema.OperatorT(), schema.SubGraphT(), schema.ModelT()
    node.inputs, node.outputs, node.customOptions = [], [], [0, 0, 0, 0x24, 1]
    graph.tensors, graph.inputs, graph.outputs = [], [], []
    graph.operators = [node] if custom else []
    model.version, model.operatorCodes = 3, [opcode]
    model.subgraphs, model.buffers = [graph], [schema.BufferT()]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def registered_versions(
    manifest: Any, runtime: str, python: str, env: Any = None
) -> dict[str, list[int]]:
    """Ask the runtime. Give the lowest and the highest version of each op that it has."""
    module = "tflite_runtime" if runtime.startswith("tflite") else "ai_edge_litert"
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("builtin", "custom"):
            for name, entry in manifest[kind].items():
                for version in VERSIONS if "kernel" in entry else ():
                    model = probe_model(name, entry, version)
                    Path(folder, f"{name}@{version}.{kind}").write_bytes(model)
        command = [python, "-c", PROBE, f"{module}.interpreter", folder]
        output = subprocess.run(command, capture_output=True, env=env, check=True).stdout
    found: dict[str, list[int]] = {}
    for name, _, number in (stem.rpartition("@") for stem in json.loads(output)):
        found.setdefault(name, []).append(int(number))
    return {name: [min(numbers), max(numbers)] for name, numbers in found.items()}


def main(runtime: str, python: str, env: Any = None) -> None:
    manifest: Any = tomlkit.parse(MANIFEST.read_text(encoding="utf-8"))
    found = registered_versions(manifest, runtime, python, env)
    for name, entry in (*manifest["builtin"].items(), *manifest["custom"].items()):
        if "kernel" in entry:
            versions = {**entry["versions"].unwrap(), runtime: found.get(name)}
            entry["versions"] = tomlkit.inline_table()
            newest_first = sorted(
                versions,
                key=lambda key: (key[0].isdigit(), Version(key.rpartition("-")[2])),
                reverse=True,
            )
            entry["versions"].update({key: versions[key] for key in newest_first if versions[key]})
    MANIFEST.write_text(tomlkit.dumps(manifest), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
