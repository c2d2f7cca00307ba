"""Where /proc and /sys are missing or mislead, XNNPACK still runs: no build here has a fallback."""

import os

import pytest
from support.c_programs import (
    ARCHIVE_IN_SDK,
    compare_with_stock,
    launcher,
    new_folder,
    replay,
    stock_baselines,
)
from support.machines import HOST, emulator, release_for
from support.models import noise
from support.static import in_empty_root, static_program
from support.tool import run
from zoo import APPS

import resolver_gen
from resolver_gen import Target

pytestmark = pytest.mark.slow
CPUS = "sys/devices/system/cpu"
COUNT = os.cpu_count()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.tflite"
    path.write_bytes(APPS["cnn_int8"]())
    return path


def runner_for(model, machine):
    sdk, target = new_folder(), Target(f"linux-{machine}")
    resolver_gen.build(model, sdk / ARCHIVE_IN_SDK, fallback=False, target=target, validation=None)
    return static_program("runner", sdk, machine)


def write(root, files):
    """None stands for a file that cannot be read."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).mkdir() if text is None else (root / name).write_text(text)


LISTS = (f"{CPUS}/possible", f"{CPUS}/present")


@pytest.mark.parametrize(
    "files",
    [{}, dict.fromkeys([*LISTS, "proc/cpuinfo"], ""), dict.fromkeys(LISTS, "0-2,5\n")],
    ids=["nothing", "empty files", "only sysfs"],
)
def test_in_an_empty_root(model, files):
    runner = runner_for(model, HOST)
    command, root = in_empty_root(runner, model)
    write(root, files)
    # The runner's last two arguments are files, which go in and out of the root.
    script = (
        f'cp "$3" {root}/calls && {" ".join(map(str, command))} /{model.name} "$2" /calls /results'
    )
    confined = ["sh", "-c", f'{script} && cp {root}/results "$4"', "sh"]
    assert compare_with_stock(model, None, runner=confined) > 0


def caches():
    files = {"level": "2\n", "size": "1024K\n"}
    return {
        f"{CPUS}/cpu{number}/cache/index2/{name}": text
        for number in range(COUNT)
        for name, text in (files | {"shared_cpu_list": f"{number}\n"}).items()
    }


def processors(numbers, *lines):
    return "".join("\n".join([f"processor\t: {number}", *lines, "\n"]) for number in numbers)


N1 = ("CPU implementer\t: 0x41", "CPU architecture: 8", "CPU variant\t: 0x0", "CPU part\t: 0xd0c")
UNKNOWN_CORE = {"proc/cpuinfo": processors(range(COUNT), "vendor_id\t: other"), **caches()}
VIEWS = {
    "no sysfs": dict.fromkeys(LISTS) | {"proc/cpuinfo": processors(range(COUNT), *N1)},
    "no sysfs, and gaps": dict.fromkeys(LISTS) | {"proc/cpuinfo": processors([0, 2, 11], *N1)},
    "no cpuinfo": {"proc/cpuinfo": None},
    "neither": dict.fromkeys([*LISTS, "proc/cpuinfo"]),
    "empty files": dict.fromkeys([*LISTS, "proc/cpuinfo"], ""),
    "an L2 cache that the tables lack": UNKNOWN_CORE,
}


@pytest.mark.parametrize("view", VIEWS)
def test_on_arm(model, tmp_path, view):
    runner, usual = runner_for(model, "aarch64"), launcher("aarch64", "neoverse-n1")
    write(tmp_path / "view", VIEWS[view])
    for baseline in stock_baselines(model, True, HOST, tmp_path)[:1]:
        found = replay([*usual[:-1], tmp_path / "view", runner], model, baseline)
        assert found == replay([*usual, runner], model, baseline)


def test_stock_crashes_at_that_cache(model, tmp_path):
    """So that the view above is known to show the fault."""
    root = launcher("aarch64", "neoverse-n1")[-1].parent
    write(tmp_path, UNKNOWN_CORE)
    for name in ("etc", "lib", "usr"):
        (tmp_path / name).symlink_to(root / name)
    program = f"""import sys; sys.path.insert(0, {str(release_for("aarch64").root)!r})
from ai_edge_litert.interpreter import Interpreter
Interpreter({str(model)!r}).allocate_tensors()"""
    view = f"VIEW={os.path.relpath(tmp_path, root.resolve())}"
    done = run("env", view, *emulator("aarch64"), "-c", program, expect=None)
    assert "Segmentation fault" in done.stderr


def test_an_unseeded_random_op_in_an_empty_root(sdk, save):
    model = save(noise())
    command, _ = in_empty_root(static_program("random", sdk(noise())), model)
    assert len({run(*command, f"/{model.name}").stdout for _ in range(2)}) == 2
