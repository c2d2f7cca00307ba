"""Applies `--input-shape`: an input whose shape is given has no dynamic axis left to guess."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral

from resolver_gen.errors import InputError
from resolver_gen.model.records import Model, Tensor
from resolver_gen.text import listed, printable
from resolver_gen.validate.scenario import EntryPoint, entries
from resolver_gen.validate.seeded import MOST_INPUT_BYTES, takes_shape, tensor_bytes

Shapes = Mapping[str, Sequence[int]]


def shaped_entries(models: Sequence[Model], shapes: Shapes) -> dict[Model, list[EntryPoint]]:
    """Return each model's entry points.

    Inputs may share a name, so a shape goes to those that it fits.
    """
    found = {model: entries(model) for model in models}
    for key, shape in shapes.items():
        _require_a_taker(found, key, shape)

    def shaped(entry: EntryPoint, name: str, tensor: Tensor) -> tuple[str, Tensor]:
        for key in entry.aliases(name, tensor):
            if key in shapes and not _misfit(tensor, shapes[key]):
                return name, replace(tensor, shape=tuple(map(int, shapes[key])), dynamic=())
        return name, tensor

    return {
        model: [replace(e, inputs=[shaped(e, *named) for named in e.inputs]) for e in entry_points]
        for model, entry_points in found.items()
    }


def _require_a_taker(found: dict[Model, list[EntryPoint]], key: str, shape: Sequence[int]) -> None:
    inputs = [
        (model, name, tensor, entry.aliases(name, tensor))
        for model, entry_points in found.items()
        for entry in entry_points
        for name, tensor in entry.inputs
    ]
    misfits = [(model, _misfit(t, shape)) for model, _, t, aliases in inputs if key in aliases]
    option = f"--input-shape {printable(key)}={listed(shape).replace(' ', '')}"
    if not misfits:
        names = listed(dict.fromkeys(name for _, name, _, _ in inputs)) or "(there are none)"
        raise InputError(
            f"{option}: no input of {listed(found)} has that name. Use one of: {names}."
        )
    if all(reason for _, reason in misfits):
        raise InputError(f"{option} does not fit {misfits[0][0]}: {misfits[0][1]}.")


def _misfit(tensor: Tensor, shape: Sequence[int]) -> str | None:
    if not all(isinstance(length, Integral) and int(length) >= 0 for length in shape):
        return "a length is not a whole number of 0 or more. Give the length of each axis"
    if not takes_shape(tensor, shape):
        return (
            f"the input has the shape {list(tensor.shape_signature)}. "
            "Give every axis, and change only those that are -1"
        )
    if tensor_bytes(tensor, tuple(map(int, shape))) > MOST_INPUT_BYTES:
        return f"it is past the limit of {MOST_INPUT_BYTES:,} bytes. Give a smaller shape"
    return None
