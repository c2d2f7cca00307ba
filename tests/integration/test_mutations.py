"""Change one thing in a good model. The tool must name the node, or match stock."""

import random

import flatbuffers
import pytest
from ai_edge_litert import schema_py_generated as schema
from zoo import APPS

from resolver_gen import UnsupportedError
from resolver_gen.manifest import manifest

pytestmark = pytest.mark.slow
STRAIGHT_APPS = ["cnn_float", "cnn_int8", "cnn_uint8", "mlp_hybrid", "attention", "lstm_stateful"]


def change_type(rng, model, node):
    tensor = model.subgraphs[0].tensors[
        rng.choice([i for i in (*node.inputs, *node.outputs) if i >= 0])
    ]
    tensor.type = rng.choice([code for code in (0, 1, 2, 3, 4, 6, 7, 9) if code != tensor.type])


def change_count(rng, model, node):
    inputs = list(node.inputs)
    node.inputs = rng.choice([inputs[:-1], [*inputs, inputs[0]]])


def own_opcode(model, node):
    code = schema.OperatorCodeT(**vars(model.operatorCodes[node.opcodeIndex]))
    node.opcodeIndex = len(model.operatorCodes)
    model.operatorCodes.append(code)
    return code


def change_version(rng, model, node):
    own_opcode(model, node).version = rng.choice([0, 1, 2, 5, 40])


def change_opcode(rng, model, node):
    code = own_opcode(model, node)
    code.builtinCode, code.version = rng.choice(sorted(manifest().builtins)), 1
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)


@pytest.mark.parametrize("mutate", [change_type, change_count, change_version, change_opcode])
@pytest.mark.parametrize("seed", range(30))
@pytest.mark.matrix
def test_a_mutant_is_refused_by_node_or_matches_stock(bench, mutate, seed):
    rng = random.Random(seed)
    model = schema.ModelT.InitFromPackedBuf(APPS[STRAIGHT_APPS[seed % len(STRAIGHT_APPS)]]())
    mutate(rng, model, rng.choice(model.subgraphs[0].operators))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    refusal = None
    try:
        bench.compare(bytes(builder.Output()), xnnpack=seed % 4 < 2)
    except UnsupportedError as error:
        refusal = error
    assert refusal is None or any(problem.name for problem in refusal.problems), refusal
