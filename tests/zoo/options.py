"""Turns keyword arguments into the options table of a builtin op."""

from ai_edge_litert import schema_py_generated as schema

from .tensors import type_code

# Any other op's table is named after the op.
_SHARED_TABLES = {
    "Pool2D": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "Reducer": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "Random": "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL",
    "MaximumMinimum": "MAXIMUM MINIMUM",
    "Conv3D": "CONV_3D_TRANSPOSE",
    "L2Norm": "L2_NORMALIZATION",
    "SequenceRNN": "UNIDIRECTIONAL_SEQUENCE_RNN",
}
_STEMS = {op: stem for stem, ops in _SHARED_TABLES.items() for op in ops.split()}
_TABLES = {
    name.lower(): (field, code, getattr(schema, f"{name}T"))
    for field, union in [
        ("builtinOptions", schema.BuiltinOptions),
        ("builtinOptions2", schema.BuiltinOptions2),
    ]
    for name, code in vars(union).items()
    if name.endswith("Options")
}
_ENUMS = {
    "activation": schema.ActivationFunctionType,
    "algorithm": schema.RngAlgorithm,
    "combiner": schema.CombinerType,
    "kernel_type": schema.LSTMKernelType,
    "mode": schema.MirrorPadMode,
    "padding": schema.Padding,
    "reduce_function": schema.ReduceWindowFunction,
    "type": schema.LSHProjectionType,
    "weights_format": schema.FullyConnectedOptionsWeightsFormat,
}


def _field_name(keyword):
    if keyword == "activation":
        return "fusedActivationFunction"
    first, *rest = keyword.removeprefix("option_").split("_")
    return first + "".join(word.capitalize() for word in rest)


def _field_value(keyword, value):
    if isinstance(value, str) and keyword in _ENUMS:
        return getattr(_ENUMS[keyword], value)
    if isinstance(value, str) and keyword.endswith(("_type", "_dtype")):
        return type_code(value)
    return value


def options_fields(op, options):
    """The `OperatorT` fields that hold `options`.

    Keywords are the schema's snake_case names, and enums and types may be given by name.
    `activation` is short for fused_activation_function. The prefix `option_` frees a field
    whose name `Graph.op` takes for itself.
    """
    key = _STEMS.get(op, op).replace("_", "").lower() + "options"
    if key not in _TABLES and not options:
        return {}
    field, code, table = _TABLES[key]
    values = {_field_name(word): _field_value(word, value) for word, value in options.items()}
    return {f"{field}Type": code, field: table(**values)}
