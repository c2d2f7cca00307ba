"""Control flow, resources and random numbers: ops whose result depends on more than tensors."""

from . import layers
from .case import INDICES, table
from .graph import Spec

SHAPE = [2, 4]
SEEDS = {"seed": 7, "seed2": 11}


def _passed_on(graph, x):
    """Needs no kernel, but for a string, which LiteRT cannot hand straight back."""
    return layers.reshape(graph, x, SHAPE) if x.dtype == "string" else x


def _copying_branch(g, x):
    branch = g.subgraph()
    return branch.finish(_passed_on(branch, branch.input(x.like())))


def _constant_branch(g, x):
    branch = g.subgraph()
    branch.input(x.like())
    return branch.finish(_passed_on(branch, branch.constant(x.like())))


def if_else(g, op, dtype):
    test, x = g.input("bool", [1]), g.input(dtype, SHAPE)
    then, otherwise = _copying_branch(g, x), _constant_branch(g, x)
    return g.op(op, [test, x], x, then_subgraph_index=then, else_subgraph_index=otherwise)


def case(g, op, dtype):
    choice, x = g.input("int32"), g.input(dtype, SHAPE)
    branches = [make(g, x) for make in (_constant_branch, _copying_branch, _constant_branch)]
    return g.op(op, [choice, x], x, branch_subgraph_indices=branches)


def while_loop(g, op, dtype):
    """Runs once: the body clears the flag and swaps the two values."""
    carried = [Spec("bool"), Spec(dtype, SHAPE), Spec(dtype, SHAPE)]
    cond, body = g.subgraph(), g.subgraph()
    flag, _, _ = map(cond.input, carried)
    cond.finish(flag)
    _, first, second = map(body.input, carried)
    body.finish([body.constant(False), _passed_on(body, second), _passed_on(body, first)])
    inputs = [g.constant(True), *map(g.input, carried[1:])]
    return g.op(op, inputs, carried, cond_subgraph_index=cond.index, body_subgraph_index=body.index)


def call_once(g, op, dtype):
    g.op(op, [], [], init_subgraph_index=g.subgraph().finish([]))
    return g.input(dtype, SHAPE)


def variable(g, op, dtype):
    x = g.input(dtype, SHAPE)
    handle = g.op("VAR_HANDLE", [], Spec("resource"), container="", shared_name="state")
    g.op("ASSIGN_VARIABLE", [handle, x], [])
    return g.op("READ_VARIABLE", handle, x)


def hashtable(g, op, dtype):
    columns = {"int64": [1, 2, 5], "string": ["jumps over", "the quick fox", "other"]}
    (value_type,) = columns.keys() - {dtype}
    types = {"key_dtype": dtype, "value_dtype": value_type}
    handle = g.op("HASHTABLE", [], Spec("resource", [1]), table_id=1, **types)
    keys, values = (g.constant(columns[column], column) for column in (dtype, value_type))
    g.op("HASHTABLE_IMPORT", [handle, keys, values], [])
    if op != "HASHTABLE_FIND":
        return g.op("HASHTABLE_SIZE", handle, Spec("int64", [1]))
    fallback = g.constant(columns[value_type][-1:], value_type)
    return g.op(op, [handle, g.input(dtype, [4]), fallback], Spec(value_type, [4]))


def random(g, op, dtype):
    return g.op(op, g.constant(SHAPE), Spec(dtype, SHAPE), **SEEDS)


def multinomial(g, op, dtype):
    return g.op(op, [g.input("float32", SHAPE), g.constant(5)], Spec(dtype, [2, 5]), **SEEDS)


CASES = [
    *table(if_else, {"IF": "float32 int8 string"}),
    *table(case, {"STABLEHLO_CASE": "float32 int8"}),
    *table(while_loop, {"WHILE": "float32 int8 string"}),
    *table(call_once, {"CALL_ONCE": "float32"}),
    *table(
        variable,
        {"VAR_HANDLE ASSIGN_VARIABLE": "float32", "READ_VARIABLE": "float32 int8 uint8 int64 bool"},
    ),
    *table(hashtable, {"HASHTABLE HASHTABLE_IMPORT HASHTABLE_SIZE HASHTABLE_FIND": "int64 string"}),
    *table(random, {"RANDOM_UNIFORM RANDOM_STANDARD_NORMAL": "float32"}),
    *table(multinomial, {"MULTINOMIAL": INDICES}),
]
