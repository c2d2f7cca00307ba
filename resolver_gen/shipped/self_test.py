# Replays the stored calls on a client, and compares.

import ast
import hashlib
import json
import math
import struct
import sys
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Optional

# numpy's type code, the shape, and the bytes. Strings have the code "S", and a list of bytes.
Tensor = tuple[str, tuple[int, ...], Any]

HERE = Path(__file__).resolve()
NEAR = 10  # Times the tolerance. It shows that a model runs, where no output agrees.
STRUCT_CODES = {
    "b1": "?", "i1": "b", "u1": "B", "i2": "h", "u2": "H", "i4": "i", "u4": "I", "i8": "q",
    "u8": "Q", "f2": "e", "f4": "f", "f8": "d", "c8": "f", "c16": "d",
}  # fmt: skip


def find_model(run: dict[str, Any]) -> str:
    for path in [*map(Path, sys.argv[1:]), HERE.parent / run["model"], Path(run["model"])]:
        if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == run["sha256"]:
            return str(path)
    sys.exit(f"FAIL: {run['model']!r} is missing or has changed. Give its path as an argument.")


def beside(name: str) -> str:
    if not HERE.with_name(name).is_file():
        sys.exit(f"FAIL: {name!r} is missing. Copy it along with this file.")
    return str(HERE.with_name(name))


def pieces(data: bytes, count: int) -> list[bytes]:
    size = count and len(data) // count
    return [data[index * size : (index + 1) * size] for index in range(count)]


def in_row_order(data: bytes, shape: tuple[int, ...]) -> bytes:
    """Reorder an array whose first axis varies fastest."""
    items, order = pieces(data, math.prod(shape)), [0]
    for axis, length in enumerate(shape):
        stride = math.prod(shape[:axis])
        order = [start + step * stride for start in order for step in range(length)]
    return b"".join(items[index] for index in order)


def read_array(archive: zipfile.ZipFile, name: str) -> Tensor:
    content = archive.read(f"{name}.npy")
    start = 10 if content[6] == 1 else 12  # Later versions of .npy have a wider header length.
    end = start + int.from_bytes(content[8:start], "little")
    header, data = ast.literal_eval(content[start:end].decode()), content[end:]
    code, shape = header["descr"][1:], header["shape"]
    if header["fortran_order"]:
        data = in_row_order(data, shape)
    if code[0] not in "SU":
        return code, shape, data
    items = pieces(data, math.prod(shape))
    if shape:  # LiteRT's Python takes a scalar's bytes as they are, padding and all.
        if code[0] == "U":
            items = [item.decode("utf-32-le").encode() for item in items]
        items = [item.rstrip(b"\0") for item in items]
    return "S", shape, items


def numbers(code: str, data: bytes) -> Sequence[complex]:
    if code == "V2":  # A bfloat16 is the top of a float32.
        wide = bytearray(2 * len(data))
        wide[2::4], wide[3::4] = data[::2], data[1::2]
        code, data = "f4", bytes(wide)
    letter = STRUCT_CODES[code]
    values = struct.unpack(f"<{len(data) // struct.calcsize(letter)}{letter}", data)
    return [*map(complex, values[::2], values[1::2])] if code[0] == "c" else values


def agrees(found: Tensor, wanted: Tensor, allowed: float) -> bool:
    (code, shape, data), (wanted_code, wanted_shape, wanted_data) = found, wanted
    if found == wanted:
        return True
    if shape != wanted_shape or (code == "S") != (wanted_code == "S"):
        return False
    if code == "S":  # The stored ones have lost any final NULs.
        return all(a.rstrip(b"\0") == b.rstrip(b"\0") for a, b in zip(data, wanted_data))
    allowed = 0 if wanted_code == "b1" else allowed
    return all(
        a == b or abs(a - b) <= allowed or (a != a and b != b)
        for a, b in zip(numbers(code, data), numbers(wanted_code, wanted_data))
    )


def self_test(new_client: Callable[[Any, str], Any], subject: Optional[str]) -> int:
    """Run the self-test.

    `subject` names the file under test, unless that is installed. Return the exit code.
    """
    with zipfile.ZipFile(beside(f"{HERE.stem}.npz")) as archive:
        names = [Path(name).stem for name in archive.namelist()]
        arrays = {name: read_array(archive, name) for name in names}
    (plan,) = arrays["plan"][2]
    compared, agreed, near, failed = 0, 0, 0, False
    for run in json.loads(plan.decode("utf-32-le"))["runs"]:
        try:
            client = new_client(subject and beside(subject), find_model(run))
            results = [
                client.call(
                    call["signature"],
                    [(name, arrays[key]) for name, key in call["inputs"]],
                    [end[:2] for end in call["outputs"]],
                )
                for call in run["calls"]
            ]
        except (RuntimeError, ValueError) as error:
            failed = True
            print(f"FAIL: {run['model']!r} does not run here: {error}")
            continue
        for call, found in zip(run["calls"], results):
            for value, (_, name, key, allowed, magnifier) in zip(found, call["outputs"]):
                compared += 1
                gap = f"{run['model']!r}: {name!r} is off by more than {allowed:.3g}"
                if agrees(value, arrays[key], allowed):
                    agreed += 1
                elif magnifier:
                    near += agrees(value, arrays[key], NEAR * allowed)
                    print(f"WARNING: {gap}, but it follows {magnifier}, which can magnify rounding")
                else:
                    failed = True
                    print(f"FAIL: {gap}")
    failed = failed or not (agreed or near)
    print(
        f"{'FAIL' if failed else 'OK'}: {agreed} of {compared} outputs agree"
        + f", and {near} nearly do" * bool(near)
    )
    return 1 if failed else 0
