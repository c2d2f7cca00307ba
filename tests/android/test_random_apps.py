"""Apps of random parts. `--strict` passes exactly when every ABI has a whole slim library that runs
every model."""

import json
import random

import pytest
from support.apps import ABIS, HIDING_PLACES, LFS_POINTER, filler, native, slim, zipped
from support.models import add, chain
from typer.testing import CliRunner

from resolver_gen.cli import app as command_line
from resolver_gen.platforms.java import JNI_LIBRARY

pytestmark = pytest.mark.slow
MODELS = add(), chain("ABS"), add("int32")
BUILT_FOR = MODELS[:1], MODELS


def runtime(rng, abi):
    """Give the files for an ABI, and the models that they are sure to run."""
    built_for = rng.choice(BUILT_FOR)
    whole, at = slim(abi, *built_for), rng.randrange(20_000, 400_000)
    if rng.random() < 0.75:
        return {JNI_LIBRARY: whole}, built_for
    missing = "void TfLiteAbsent(void); void call(void) { TfLiteAbsent(); }"
    faults = [
        {},
        {JNI_LIBRARY: native(abi)},
        {JNI_LIBRARY: LFS_POINTER},
        {JNI_LIBRARY: whole[: rng.randrange(len(whole))]},
        {JNI_LIBRARY: whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]},
        {JNI_LIBRARY: slim(ABIS[1 - ABIS.index(abi)], *built_for)},
        {JNI_LIBRARY: whole, "libLiteRt.so": native(abi)},
        {JNI_LIBRARY: whole, "libcaller.so": native(abi, missing)},
    ]
    return rng.choice(faults), ()


def random_app(seed):
    rng, assets, libraries, is_sound = random.Random(seed), {}, {}, True
    models = [rng.choice([MODELS[0], *MODELS]) for _ in range(rng.randint(1, 2))]
    for number, model in enumerate(models):
        name, content, _ = rng.choice([*HIDING_PLACES.values()])(model)
        assets[f"assets/{number}/{name}"] = content
    if rng.random() < 0.1:
        assets["assets/locked.tflite"], is_sound = filler(500), False
    abis = rng.sample(ABIS, rng.randint(1, 2))
    for abi in abis:
        files, runs = runtime(rng, abi)
        libraries |= {f"lib/{abi}/{n}": c for n, c in ({"libown.so": native(abi)} | files).items()}
        is_sound &= {*models} <= {*runs}
    manifest = {"AndroidManifest.xml": b""}
    name, files = rng.choice(
        [
            ("app.apk", manifest | assets | libraries),
            ("app.aab", {f"base/{n}": c for n, c in (assets | libraries).items()}),
            (
                "app.apks",
                {"base.apk": zipped(manifest | assets), "abi.apk": zipped(manifest | libraries)},
            ),
        ]
    )
    return name, zipped(files), is_sound, len(models), abis


@pytest.mark.parametrize("seed", range(60))
def test_strict_passes_only_a_sound_app(save, seed):
    name, content, is_sound, model_count, abis = random_app(seed)
    done = CliRunner().invoke(
        command_line, ["check", str(save(content, name)), "--strict", "--json"]
    )
    report = json.loads(done.stdout)
    assert done.exit_code == (0 if is_sound else 1), report
    assert len(report["models"]) == model_count
    pairs = {(each["model"], each["abi"]) for each in report["answers"]}
    assert pairs == {(model, abi) for model in report["models"] for abi in abis}


def test_the_seeds_give_both_kinds():
    assert 15 < sum(random_app(seed)[2] for seed in range(60)) < 45
