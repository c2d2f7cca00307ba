"""What the two formats of C++ text share."""

import re
from collections.abc import Sequence

from resolver_gen.backends.cxx_options import CxxOptions
from resolver_gen.model.records import Model
from resolver_gen.output import cxx_names
from resolver_gen.selection import Registration, Selection
from resolver_gen.spec import BuildSpec

Own = list[tuple[Registration, cxx_names.Function]]

# Upstream's generators leave no mark, but they write only these lines.
_REGISTRATION_LINES = (
    r'#include "[^"]*/(kernels/builtin_op_kernels|model|op_resolver)\.h"',
    r'#include "[^"]*/micro/(kernels/micro_ops|micro_mutable_op_resolver)\.h"',
    r"namespace [\w:]+ \{",
    r"\}(  // namespace [\w:]+)?",
    r"// Forward-declarations for the custom ops\.",
    r"TfLiteRegistration\* Register_\S+\(\);",
    r"void RegisterSelectedOps\(::tflite::(Micro)?MutableOpResolver\* resolver\) \{",
    r"  resolver->AddBuiltin\(::tflite::\w+, ::tflite::ops::\w+::Register_\w+\(\)(, \d+){0,2}\);",
    r'  resolver->AddCustom\(".*", ::tflite::ops::custom::Register_\S+\(\)(, \d+){0,2}\);',
)
_MICRO_LINES = (
    r"#pragma once",
    r'#include "[^"]*/micro/micro_mutable_op_resolver\.h"',
    r"constexpr int kNumberOperators = \d+;",
    r"inline tflite::MicroMutableOpResolver<kNumberOperators> get_resolver\(\)",
    r"  tflite::MicroMutableOpResolver<kNumberOperators> micro_op_resolver;",
    r"  micro_op_resolver\.Add\S+\(\);",
    r"  return micro_op_resolver;",
    r"[{}]",
)


def is_from_upstream(text: str) -> bool:
    """Return whether one of upstream's generators wrote a file, and nobody has added to
    it since.
    """

    def has_only(patterns: Sequence[str], lines: str) -> bool:
        return all(re.fullmatch("|".join(patterns), line) for line in lines.split("\n") if line)

    if micro := re.search(r"^// Generated based on .*", text, re.MULTILINE):
        return has_only(_MICRO_LINES, text[micro.end() :])
    opening = text.startswith("#include") and '/model.h"\n' in text
    marked = opening or "MicroMutableOpResolver* resolver" in text
    return marked and "RegisterSelectedOps" in text and has_only(_REGISTRATION_LINES, text)


def own_functions(spec: BuildSpec, selection: Selection) -> Own:
    """Return the application's ops that come with a function to register them."""
    named = ((op, spec.custom_ops[op.name]) for op in selection.supplied)
    return [(op, cxx_names.function(name)) for op, name in named if name]


def external_ops(spec: BuildSpec, selection: Selection) -> list[str]:
    return [op.name for op in selection.supplied if not spec.custom_ops[op.name]]


def context(
    spec: BuildSpec, options: CxxOptions, models: Sequence[Model], selection: Selection
) -> dict[str, object]:
    """Return what both formats' templates take."""
    prefix = (options.tflite_path or "tensorflow/lite").rstrip("/")
    return {
        "models": sorted({model.name for model in models}),
        "namespaces": cxx_names.qualified(options.namespace, "--namespace")
        if options.namespace
        else (),
        "tflite": cxx_names.include_path(prefix, "--tflite-path"),
        "own": own_functions(spec, selection),
        "external": external_ops(spec, selection),
    }
