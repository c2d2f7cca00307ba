"""Says of a Flex node whether `unflex` removes it, and what made the converter leave it."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from resolver_gen.errors import InputError, Objection
from resolver_gen.model.convert import needs_conversion
from resolver_gen.model.records import Model, Node

if TYPE_CHECKING:
    from resolver_gen.flex.rewrite import Place, Rewrite

_LOWERING = "converter._experimental_lower_tensor_list_ops = False"
_CONTROL_FLOW = ("WHILE", "IF", "CALL_ONCE")
_TRAINING = (
    "Save",
    "Restore",
    "BroadcastGradientArgs",
    "ResourceApply",
    "TensorListP",
    "EmptyTensorList",
)
_NO_BUILTIN = (
    "CombinedNonMaxSuppression", "CropAndResize", "Erf", "ExtractImagePatches", "IRFFT",
    "MaxPool3D",
)  # fmt: skip
_OTHER_FLOATS = ("float16", "bfloat16", "float64")
_ADD_BUILTINS = (
    "The model seems converted with SELECT_TF_OPS alone. Add tf.lite.OpsSet.TFLITE_BUILTINS to "
    "converter.target_spec.supported_ops."
)

_NOT_TRIED = "a Flex op, which has no builtin kernel", "Convert the model with builtin ops only."
_REWRITABLE = "a Flex op that unflex can rewrite", "unflex can remove the rest once those are gone."

# A model is tried once for all its nodes. The key is weak, since a model holds its file open.
_tried: "WeakKeyDictionary[Model, tuple[dict[Place, Objection], Objection]]" = WeakKeyDictionary()


def explain(model: Model, node: Node) -> Objection:
    if model not in _tried:
        _tried[model] = _try_to_rewrite(model)
    refused, of_the_others = _tried[model]
    return refused.get((node.subgraph, node.index), of_the_others)


def explain_refusals(model: Model, rewrite: "Rewrite") -> "dict[Place, Objection]":
    has_only_flex_ops, explanations = _has_only_flex_ops(model), {}
    for node in model.nodes():
        if refusal := rewrite.refusals.get(place := (node.subgraph, node.index)):
            has_no_builtin = node.opcode.name.removeprefix("Flex") in _NO_BUILTIN
            reason = "no builtin op exists for it" if has_no_builtin else refusal
            advice = _cause_of_refusal(node, refusal.advice, has_only_flex_ops=has_only_flex_ops)
            explanations[place] = f"a Flex op that unflex cannot rewrite, since {reason}", advice
    return explanations


def other_ways(model: Model, rewrite: "Rewrite") -> list[str]:
    """Name the converter settings that avoid the ops that `unflex` removes."""
    if _has_only_flex_ops(model):
        return [_ADD_BUILTINS]
    if not any(node.opcode.name.startswith("FlexTensorList") for node in model.nodes()):
        return []
    if rewrite.has_dynamic_lists:
        return [
            "The TensorList ops are there for a dynamic axis. The converter removes them itself "
            f"if every input has a fixed shape, such as a batch of 1, and without {_LOWERING}."
        ]
    return [
        f"{_LOWERING} is needless here, since every shape is fixed. Without it, the converter "
        "removes the TensorList ops itself."
    ]


def _try_to_rewrite(model: Model) -> "tuple[dict[Place, Objection], Objection]":
    """Explain each node that is refused, and all the others."""
    try:
        from resolver_gen.flex.rewrite import Rewrite  # LiteRT's schema is slow to import.

        rewrite = Rewrite(model)
    except (InputError, ImportError):  # LiteRT may be missing, or a slim wheel with no schema.
        return {}, _NOT_TRIED
    if rewrite.refusals:
        return explain_refusals(model, rewrite), _REWRITABLE
    advice = f"Remove the Flex ops with: {_command(model)}", *other_ways(model, rewrite)
    return {}, ("a Flex op that unflex removes", "\n".join(advice))


def _command(model: Model) -> str:
    is_named = model.file or needs_conversion(Path(model.label))
    kept = [signature.key for signature in model.signatures] if model.other_signatures else []
    flags = [word for key in kept for word in ("--signature", key)]
    source = model.label if is_named else "MODEL.tflite"
    source = f"./{source}" if source.startswith("-") else source
    return shlex.join(["resolver-gen", "unflex", source, *flags, "-o", "builtin.tflite"])


def _has_only_flex_ops(model: Model) -> bool:
    return all(n.opcode.kind == "flex" or n.opcode.name in _CONTROL_FLOW for n in model.nodes())


def _cause_of_refusal(node: Node, particular: str, *, has_only_flex_ops: bool) -> str:
    op = node.opcode.name.removeprefix("Flex")
    if op.startswith(_TRAINING) or "Grad" in op.removeprefix("StopGrad") or "Backprop" in op:
        return "Such ops serve training. Export the model with its inference function alone."
    if op in _NO_BUILTIN:
        within_gelu = " One within a GELU goes if you convert with a current TensorFlow."
        return (
            f"No converter setting removes {op}. Export the model without it, and do that step in "
            f"your application.{within_gelu * (op == 'Erf')}"
        )
    if particular:
        return particular
    for type in (type for type in _OTHER_FLOATS if type in node.types):
        smaller = (
            " For float16 weights, set converter.optimizations = [tf.lite.Optimize.DEFAULT] and "
            "converter.target_spec.supported_types = [tf.float16]."
        )
        return (
            f"The model computes in {type}. Give its layers and inputs the dtype float32, and "
            f"convert it again.{smaller * (type == 'float16')}"
        )
    if has_only_flex_ops:
        return _ADD_BUILTINS
    return (
        "An old converter is the likely cause. Convert the model with a current TensorFlow, and "
        "tf.lite.OpsSet.TFLITE_BUILTINS. If the op stays, export the model without it."
    )
