"""Runs a model on the installed LiteRT."""

import numpy as np
from ai_edge_litert.interpreter import InterpreterWithCustomOps, OpResolverType
from ai_edge_litert.pywrap_genai_ops import GenAIOpsRegisterer

from .tensors import random_values


def load(model, xnnpack):
    resolver = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = InterpreterWithCustomOps(
        [GenAIOpsRegisterer], model_content=model, experimental_op_resolver_type=resolver
    )
    interpreter.allocate_tensors()
    return interpreter


def run(interpreter, seed=0):
    """Invoke once on random inputs, and return the outputs."""
    rng = np.random.default_rng(seed)
    for detail in interpreter.get_input_details():
        dtype = np.dtype(detail["dtype"])
        name = "string" if dtype.kind in "OS" else dtype.name
        quantized = detail["quantization_parameters"]["scales"].size > 0
        values = random_values(rng, name, detail["shape"], quantized)
        interpreter.set_tensor(detail["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]
