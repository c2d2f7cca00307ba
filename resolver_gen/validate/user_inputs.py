"""Reads the user's `--inputs` and `--expected` files, and matches their arrays to tensors.

A key is a tensor's name, its name in a signature, `signature/name`, or `arr_N` for the Nth tensor,
as `np.savez` names arrays that have none. An extra leading axis holds one value per call.
"""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from resolver_gen.errors import InputError
from resolver_gen.model.records import Model, Tensor
from resolver_gen.parsing import PARSER
from resolver_gen.text import listed, printable
from resolver_gen.validate.options import Validation
from resolver_gen.validate.scenario import Array, Call, EntryPoint, Outputs, Scenario
from resolver_gen.validate.seeded import dtype_of, takes_shape, to_bfloat16

MOST_BYTES = 2_000_000_000
MOST_CALLS = 10_000


class ArrayFile:
    """An `.npz` file, and which of its keys have been used."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.arrays = self._read()
        self._unused = dict.fromkeys(self.arrays)

    def error(self, message: str) -> InputError:
        return InputError(f"{printable(self._path)}: {message}")

    def _read(self) -> dict[str, Array]:
        try:
            with PARSER, zipfile.ZipFile(self._path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise ValueError(f"it unpacks to more than the limit of {MOST_BYTES:,} bytes")
                return {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                }
        except Exception as error:  # numpy lets through whatever parsing a header raises.
            if isinstance(error, OSError) and error.filename:
                raise self.error(f"cannot read it: {error.strerror}. Check the path.") from None
            pickled = "allow_pickle" in str(error)
            cause = (
                "it holds pickled objects, which are never loaded" if pickled else printable(error)
            )
            raise self.error(
                f"cannot use it: {cause}. Save plain arrays with np.savez(path, name=array)."
            ) from None

    def match(self, entry: EntryPoint, tensors: list[tuple[str, Tensor]]) -> dict[int, str]:
        """Find the key for each of some tensors, by the tensor's position."""
        found = {}
        for index, (name, tensor) in enumerate(tensors):
            names = (*entry.aliases(name, tensor), f"arr_{index}")
            if (key := next((key for key in names if key in self.arrays), None)) is not None:
                found[index] = key
        return found

    def take(
        self, key: str, tensor: Tensor, fits: Callable[[tuple[int, ...]], bool]
    ) -> list[Array]:
        """Return an array in the tensor's type, split into one value per call."""
        self._unused.pop(key, None)
        array = self._typed(key, tensor)
        if fits(array.shape):
            return [array]
        if array.ndim and 0 < len(array) <= MOST_CALLS and fits(array.shape[1:]):
            return [np.asarray(value) for value in array]
        wanted = list(tensor.shape_signature)
        raise self.error(
            f"'{printable(key)}' has the shape {list(array.shape)}, but the tensor has {wanted}. "
            f"Reshape it; one more leading axis gives up to {MOST_CALLS:,} calls."
        )

    def _typed(self, key: str, tensor: Tensor) -> Array:
        array, dtype = self.arrays[key], dtype_of(tensor)
        if dtype.kind == "S" and array.dtype.kind in "SU":
            return np.char.encode(array, "utf-8") if array.dtype.kind == "U" else array
        if dtype.kind == "V" and array.dtype.kind == "f":
            return to_bfloat16(array)
        # numpy's defaults are float64 and int64, so narrowing is fine where it means no change.
        both_float = array.dtype.kind == dtype.kind and dtype.kind in "fc"
        both_integer = array.dtype.kind in "iu" and dtype.kind in "iu"
        if (
            array.dtype == dtype
            or both_float
            or (both_integer and (array.astype(dtype) == array).all())
        ):
            return array.astype(dtype, order="C")
        advice = "Quantize it" if tensor.scale and array.dtype.kind == "f" else "Convert it"
        raise self.error(
            f"'{printable(key)}' holds {array.dtype}, which does not fit the {tensor.type} tensor. "
            f"{advice} as your application does."
        )

    def refuse_unused(self, tensors: list[tuple[Model, list[tuple[str, Tensor]]]]) -> None:
        if self._unused or not self.arrays:
            cause = f"no tensor matches {listed(self._unused)}" if self._unused else "it is empty"
            keys = (f"{listed(name for name, _ in named)} for {model}" for model, named in tensors)
            raise self.error(f"{cause}. Use these keys: {'; '.join(dict.fromkeys(keys))}.")


@contextmanager
def _naming(model: Model, entry: EntryPoint) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        entry_point = (
            f", signature '{printable(entry.signature)}'" if len(model.signatures) > 1 else ""
        )
        raise InputError(f"{model}{entry_point}: {error}") from None


def user_scenarios(
    entry_points: Sequence[tuple[Model, EntryPoint]], options: Validation
) -> list[Scenario]:
    """Return a scenario for every entry point whose inputs are all in the file."""
    if not options.inputs or not entry_points:
        return []
    inputs = ArrayFile(Path(options.inputs))
    expected = ArrayFile(Path(options.expected)) if options.expected else None
    scenarios, incomplete = [], []
    for model, entry in entry_points:
        keys = inputs.match(entry, entry.inputs)
        if keys and len(keys) == len(entry.inputs):
            with _naming(model, entry):
                calls = _calls(inputs, entry, keys)
                outputs = _expected(expected, entry, len(calls)) if expected else {}
            scenarios.append(Scenario(model, "your inputs", calls, expected=outputs))
        elif keys:
            lacking = [name for i, (name, _) in enumerate(entry.inputs) if i not in keys]
            incomplete.append(f"it lacks the inputs {listed(lacking)} of {model}. Add them.")
    if incomplete and not scenarios:
        raise inputs.error(incomplete[0])
    inputs.refuse_unused([(model, entry.inputs) for model, entry in entry_points])
    if expected:
        expected.refuse_unused([(s.model, s.calls[0].entry.outputs) for s in scenarios])
    return scenarios


def _calls(file: ArrayFile, entry: EntryPoint, keys: dict[int, str]) -> list[Call]:
    columns = [
        file.take(keys[index], tensor, partial(takes_shape, tensor))
        for index, (_, tensor) in enumerate(entry.inputs)
    ]
    count = max(map(len, columns))
    if any(len(column) not in (1, count) for column in columns):
        raise file.error("its arrays hold different numbers of calls. Give each the same number.")
    return [Call(entry, [column[n % len(column)] for column in columns]) for n in range(count)]


def _expected(file: ArrayFile, entry: EntryPoint, count: int) -> Outputs:
    outputs: Outputs = {}
    for index, key in file.match(entry, entry.outputs).items():
        tensor = entry.outputs[index][1]
        # An output's shape is only known once it has run, so only the calls are counted here.
        (array,) = file.take(key, tensor, lambda _: True)
        if count > 1 and array.shape[:1] != (count,):
            raise file.error(
                f"'{printable(key)}' has the shape {list(array.shape)}, but there are {count} "
                "calls. Stack one output per call."
            )
        values = list(array) if count > 1 else [array]
        outputs |= {(number, index): np.asarray(value) for number, value in enumerate(values)}
    return outputs
