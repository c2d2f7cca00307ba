"""Builds the programs in `tests/c/`, and compares a library's outputs with stock LiteRT's."""

import atexit
import io
import math
import shutil
import struct
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from zoo.tensors import PACKED_BITS, encode, numpy_type

from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.reference import Reference
from resolver_gen.validate.scenario import entries
from support.bench import model_of, stock_release
from support.machines import CPUS, HOST, emulator, release_for
from support.needs import require
from support.tool import ROOT, run

SOURCES = ROOT / "tests/c"
SHIM = ROOT / "resolver_gen/shipped/shim"
IN_SDK = Path("lib/libtensorflowlite_c.so")
ARCHIVE_IN_SDK = IN_SDK.with_suffix(".a")
RUNNER = ROOT / "resolver_gen/platforms/android/runner/runner.c"
OUR_HEADERS = ROOT / "templates/c/include"
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
_PATIENCE_SECONDS = 900


def installed(command):
    require(shutil.which(command), command)
    return command


def _debian():
    folder = ROOT / "build/tflite-sdk"
    require((folder / "complete").exists(), "Debian's TFLite: run scripts/make_tflite_sdk.sh")
    return folder / "usr"


def debian_headers():
    return _debian() / "include"


def debian_library():
    """The linker's arguments for Debian's TFLite, which needs the C library that it came with."""
    (libraries,) = _debian().glob("lib/*-linux-gnu")
    (loader,) = libraries.glob("ld-linux-*")
    return (
        libraries / "libtensorflow-lite.so",
        "-Wl,--allow-shlib-undefined",
        f"-Wl,--disable-new-dtags,-rpath,{libraries},--dynamic-linker,{loader}",
    )


def sdk_library(sdk):
    return f"-L{sdk}/lib", "-ltensorflowlite_c", f"-Wl,-rpath,{sdk}/lib"


def compiler(machine):
    return installed("gcc" if machine == HOST else f"{machine}-linux-gnu-gcc")


@cache
def _scratch():
    folder = mkdtemp(prefix="resolver-gen-tests-")
    atexit.register(shutil.rmtree, folder)
    return folder


def new_folder():
    """It lasts as long as the tests run."""
    return Path(mkdtemp(dir=_scratch()))


def source_of(name):
    return RUNNER if name == "runner" else SOURCES / f"{name}.c"


@cache
def _object_file(name, headers, machine):
    output = new_folder() / f"{name}.o"
    flags = ["-std=c99", "-D_GNU_SOURCE", "-fPIC", "-fstack-protector-all", "-I", headers]
    run(compiler(machine), *WARNINGS, *flags, "-c", source_of(name), "-o", output)
    return output


@cache
def program(name, headers, libraries=(), machine=HOST):
    """Compile `tests/c/NAME.c` against a folder of headers, and link it."""
    output = new_folder() / name
    compiled = _object_file(name, headers, machine)
    run(compiler(machine), compiled, *libraries, "-pthread", "-ldl", "-o", output)
    return output


def output_of(*command, **options):
    return run(*command, timeout=_PATIENCE_SECONDS, **options).stdout


def compare_with_stock(path, sdk, xnnpack=True, machine=HOST, runner=None):
    """Assert that a program built on Debian's headers gets stock's bits from an SDK's library.

    It makes the calls that validation would: every signature, several calls in a row, two threads
    and other sizes. Give the number of outputs that held values. `runner` is the command that
    starts another build of that program.
    """
    runner = runner or [program("runner", debian_headers(), sdk_library(sdk), machine)]
    with TemporaryDirectory() as scratch:
        baselines = stock_baselines(path, xnnpack, machine, Path(scratch))
    return compare_with(baselines, [*launcher(machine), *runner], path)


def compare_with(baselines, runner, path, is_close=None):
    """Assert that a runner gives the bits of some baselines. Give the number that held values.

    `is_close` may excuse an output. It is given the scenario, the key and both arrays.
    """
    for baseline in baselines:
        found = replay(runner, path, baseline)
        for key in baseline.stable:
            wanted, (_, shape, data) = baseline.outcome.outputs[key], found[key]
            is_array = is_close and wanted.dtype.kind != "S" and wanted.nbytes == len(data) > 0
            if is_array and is_close(
                baseline.scenario, key, np.frombuffer(data, wanted.dtype).reshape(shape), wanted
            ):
                continue
            _assert_same(*found[key], wanted, baseline.scenario.place(key))
    return sum(len(baseline.comparable) for baseline in baselines)


def replay(runner, path, baseline):
    """Give the type, the shape and the bytes of each output of a baseline's calls."""
    with TemporaryDirectory() as scratch:
        calls, results, scenario = (
            Path(scratch, "calls"),
            Path(scratch, "results"),
            baseline.scenario,
        )
        calls.write_bytes(b"".join(map(_encode_call, scenario.calls)))
        output_of(*runner, path, scenario.threads, calls, results)
        stream = io.BytesIO(results.read_bytes())
    found = {key: _read_tensor(stream) for key in sorted(baseline.outcome.outputs)}
    assert not stream.read()
    return found


def stock_baselines(path, xnnpack, machine, scratch):
    native = machine == HOST
    command = None if native else emulator(machine)
    release = stock_release() if native else release_for(machine)
    engine = Engine(
        "stock", "ai_edge_litert.interpreter", str(release.root), xnnpack, ["ml_dtypes"]
    )
    model = model_of(path.read_bytes(), path.name)
    with Worker(engine, scratch, command) as worker:
        return Reference(worker, "stock", "").record(model, entries(model)).baselines


def launcher(machine, cpu=None):
    """Emulates the same CPU as stock's Python, since XNNPACK chooses its microkernels by it."""
    if machine == HOST and not cpu:
        return []
    emulator(machine)  # Only to require it.
    cpu, root = cpu or CPUS[machine][1], ROOT / f"build/emulated-{machine}"
    view = root / cpu if (root / cpu).is_dir() else root
    return [f"qemu-{machine}-static", "-cpu", cpu, "-L", view]


def _number(value):
    return struct.pack("<I", value)


def _block(data):
    return _number(len(data)) + data


def _encode_call(call):
    entry = call.entry
    parts = [_block((entry.signature or "").encode()), _number(len(entry.inputs))]
    for (name, tensor), value in zip(entry.inputs, call.values, strict=True):
        shape = np.array(value.shape, np.int32).tobytes()
        if tensor.type == "string" and not value.shape:  # Python keeps a scalar's padding.
            value = np.array(value.tobytes(), object)
        parts += map(_block, [name.encode(), shape, encode(value, tensor.type)])
    parts += [_number(len(entry.outputs)), *(_block(name.encode()) for name, _ in entry.outputs)]
    return b"".join(parts)


def _read_tensor(stream):
    kind, shape, data = (stream.read(*struct.unpack("<I", stream.read(4))) for _ in range(3))
    return kind.decode().lower(), tuple(np.frombuffer(shape, np.int32).tolist()), data


def _assert_same(kind, shape, data, wanted, place):
    if kind in ("resource", "variant"):  # Python cannot read these.
        assert not wanted.size, place
    elif not wanted.size:  # Nor does it tell the type or the shape of an empty tensor.
        assert math.prod(shape) == 0 or not data, place
    elif kind == "string":
        strings = np.array([item.removesuffix(b"$") for item in wanted.flat], object)
        assert (shape, data) == (wanted.shape, encode(strings, kind)), place
    else:
        dtype = np.dtype(numpy_type(kind))
        assert wanted.dtype in (dtype, np.dtype(f"V{dtype.itemsize}")), place
        assert shape == wanted.shape, place
        assert _without_padding(data, kind, wanted.size) == encode(wanted, kind), place


def _without_padding(data, kind, count):
    """Clear the bits of the last byte that hold no value."""
    used = count * PACKED_BITS.get(kind, 8) % 8
    return data[:-1] + bytes([data[-1] % 2**used]) if used else data
