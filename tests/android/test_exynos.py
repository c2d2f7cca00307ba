"""A Cortex-A53 lacks what the Exynos 9810's big cores lack, and here claims what that chip does."""

import os

import pytest
from ai_edge_litert import schema_py_generated as schema
from support.android import HERE, SYSTEMS, library_for, shared_library
from support.c_programs import replay, stock_baselines
from support.machines import HOST
from zoo import APPS, Graph, layers

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize(
        "system", [each for each in SYSTEMS if each.machine == "aarch64"], ids=str
    ),
]
LITTLE, BIG = ("0x41", "0xd05"), ("0x53", "0x002")  # Cortex-A55 and Samsung M3.


def asks_for_half_precision():
    g = Graph()
    x = layers.conv(g, g.input("float32", [1, 8, 8, 4]), 8)
    g.model.buffers.append(schema.BufferT(data=[*b"fp16accfp16"]))
    g.model.metadata = [schema.MetadataT("reduced_precision_support", len(g.model.buffers) - 1)]
    return g.build(x)


MODELS = {"int8": APPS["cnn_int8"](), "half": asks_for_half_precision()}


@pytest.fixture
def outputs(system, save, tmp_path):
    library = library_for("android-arm64", *MODELS.values())

    def outputs(model, *properties, faked=True):
        path, runner = save(MODELS[model]), system.platform.stored_runner
        preload = shared_library("aarch64", HERE / "exynos.c") if faked else ""
        command = system.command(runner, library, "cortex-a53", preload)
        if faked:
            command[command.index("-L") + 1] = view_of_the_chip(tmp_path / "view", command)
        baselines = stock_baselines(path, True, HOST, tmp_path)
        return [replay(["env", *properties, *command], path, each) for each in baselines]

    return outputs


def view_of_the_chip(view, command):
    (view / "proc").mkdir(parents=True, exist_ok=True)
    if not (view / "lib").exists():
        (view / "lib").symlink_to(command[command.index("-L") + 1] / "lib")
    cores = [(LITTLE, BIG)[number >= os.cpu_count() / 2] for number in range(os.cpu_count())]
    (view / "proc/cpuinfo").write_text(
        "".join(
            f"processor\t: {number}\nCPU implementer\t: {maker}\nCPU architecture: 8\n"
            f"CPU variant\t: 0x1\nCPU part\t: {part}\nCPU revision\t: 0\n\n"
            for number, (maker, part) in enumerate(cores)
        )
    )
    return view


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        ("int8", "ro.arch", "exynos9810"),
        ("half", "ro.arch", "exynos9810"),
        ("half", "ro.board.platform", "universal9810"),
    ],
)
@pytest.mark.matrix
def test_it_runs_as_on_a_chip_that_tells_the_truth(outputs, model, name, value):
    assert outputs(model, f"PROPERTY={name}", f"VALUE={value}") == outputs(model, faked=False)


def test_another_chip_is_believed(outputs):
    with pytest.raises(AssertionError, match=r"Illegal instruction|SIGILL"):
        outputs("int8", "PROPERTY=ro.arch", "VALUE=exynos9820")
