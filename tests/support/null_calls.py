"""Writes a program that calls every function with NULL for each pointer, and for all at once."""

import re

from support.c_programs import OUR_HEADERS

TENSOR = "TfLiteInterpreterGetInputTensor(interpreter, 0)"
# By the type that is pointed to. Whatever else a pointer leads to may be zeros.
HANDLES = {
    "TfLiteModel": "model",
    "TfLiteInterpreterOptions": "TfLiteInterpreterOptionsCreate()",
    "TfLiteInterpreter": "interpreter",
    "TfLiteSignatureRunner": "runner",
    "TfLiteTensor": TENSOR,
    "TfLiteOpaqueTensor": TENSOR,
    "TfLiteOpaqueContext": "context",
    "TfLiteOpaqueNode": "node",
    "TfLiteOpaqueTensorBuilder": "TfLiteOpaqueTensorBuilderCreate()",
    "TfLiteOperator": "opaque_scale_op()",
    "TfLiteRegistrationExternal": "opaque_scale_op()",
    "TfLiteExternalDelegateOptions": "&plugin_options",
}
OTHERS = {
    "TfLiteFloatArray": "TfLiteFloatArrayCreate(0)",
    "TfLiteSparsity": "calloc(1, 99)",
    "TfLiteIntArray": "TfLiteIntArrayCreate(0)",
    "char": '"x"',
    "Function": "ignore",
}
STRUCTS = ("TfLiteQuantization", "TfLiteQuantizationParams")
# What a null handle gives, by the type of the result.
REFUSALS = {"TfLiteStatus": "{} != kTfLiteOk", "int": "{} <= 0", "int32_t": "{} <= 0"}
TAKE_NULL = ("TfLiteTensorCopy", "TfLiteOpaqueContextGetSizeOfType")  # As upstream's do.
REFUSALS |= dict.fromkeys(("*", "size_t", "TfLiteType"), "!{}")


def declarations():
    """Each function's name, the type of its result, and the type of each parameter."""
    text = "".join(path.read_text() for path in OUR_HEADERS.rglob("*.h"))
    for result, name, inside in re.findall(
        r"^TFL_CAPI_EXPORT\s+([^;(]*?)\s*(TfLite\w+)\(([^;]*)\);", text, re.MULTILINE
    ):
        flat = re.sub(r"[\w *]+\(\*\w+\)\([^)]*\)", "Function* f", inside).replace("[]", "*")
        parameters = [p for p in map(str.strip, flat.split(",")) if p not in ("void", "...")]
        yield name, "*" if "*" in result else result, parameters


def pointee(parameter):
    plain = re.fullmatch(r"(?:const )?(\w+)\* \w+", parameter)
    return plain[1] if plain else "void" if "*" in parameter else None


def good(parameter, number):
    if parameter.startswith("va_list"):
        return "no_arguments"
    if (by_value := parameter.split()[0]) in STRUCTS:
        return f"({by_value}){{0}}"
    kind = pointee(parameter)
    return f"(void*){(HANDLES | OTHERS).get(kind, 'zeros')}" if kind else str(number)


def calls(name, result, parameters):
    pointers = [at for at, parameter in enumerate(parameters) if pointee(parameter)]
    for nulls in {*((at,) for at in pointers), tuple(pointers)} - {()}:
        for number in (0, 1):
            arguments = (
                "NULL" if at in nulls else good(parameter, number)
                for at, parameter in enumerate(parameters)
            )
            call = f"({name})({', '.join(arguments)})"
            needed = {pointee(parameters[at]) for at in nulls} & HANDLES.keys()
            if name.startswith("TfLiteInterpreterCreate"):
                needed -= {"TfLiteInterpreterOptions"}
            if name in TAKE_NULL:
                needed = set()
            refusal = needed and REFUSALS.get(result)
            yield f"CHECK({refusal.format(call)})" if refusal else call


def program_of(cases):
    """It takes a model whose one op is the custom `Scale`."""
    body = "".join(f"CASE({case});\n" for case in cases)
    return f'#include "null_arguments.h"\nstatic void make_calls(void) {{{body}}}'
