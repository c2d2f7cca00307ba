"""Finding models by their content, and leaving some out."""

import gzip
import os

import pytest
from support.apps import HIDING_PLACES, filler, zipped
from support.models import add, chain
from support.tool import tool, tool_json
from zoo import APPS, CASES

import resolver_gen
from resolver_gen import InputError, UnsupportedError
from resolver_gen.model.sources import find_models, open_models


def found(path, *exclude):
    return [os.path.relpath(model.label, path) for model in open_models(path, exclude)]


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_in_a_folder(save, tmp_path, place):
    name, content, rest = HIDING_PLACES[place](add())
    save(content, name)
    assert found(tmp_path) == [name + rest]
    assert resolver_gen.inspect(tmp_path)[0].bytes == len(add())
    assert len(open_models(tmp_path / name)) == 1


def test_links_are_followed_and_tools_folders_are_not(save, tmp_path):
    for name in ("app/a.tfl", "shared/b.bin", "app/.git/lfs/c", "app/env/d.tflite"):
        save(add(), name)
    save("", "app/env/pyvenv.cfg")
    (tmp_path / "app/link").symlink_to(tmp_path / "shared")
    (tmp_path / "shared/loop").symlink_to(tmp_path / "app")
    assert found(tmp_path / "app") == ["a.tfl", "link/b.bin"]


def test_models_side_by_side_in_one_file(save):
    contents = [*(app() for app in APPS.values()), *(case.build() for case in CASES[::40])]
    models = open_models(save(b"".join(contents), "all.pak"))
    assert len(models) == len(contents)
    assert all(bytes(m.data).startswith(c) for m, c in zip(models, contents, strict=True))


def test_the_identifier_alone_is_no_model(save, tmp_path):
    save(add(), "a.tflite")
    save(filler(999) + b"TFL3" + filler(99), "code.so")
    save(b"The TFL3 identifier", "notes.txt")
    save(b"\0\x05\x16\x07" + bytes(99), "._a.tflite")
    assert (found(tmp_path), find_models(tmp_path).unread) == (["a.tflite"], [])


@pytest.mark.slow
def test_a_build_holds_every_model_of_a_folder(save, tmp_path):
    save(add(), "models/head.tflite")
    save(chain("ABS"), "models/front.tfl")
    save(filler(100) + chain("NEG") + filler(100), "models/blob")
    report = resolver_gen.build(tmp_path / "models", tmp_path / "resolver.py", xnnpack=False)
    assert [op.name for op in report.ops] == ["ABS", "ADD", "NEG"]
    assert report.validation.status == "passed"


def test_a_model_inside_another_file_may_be_refused_without_failing_the_build(save, tmp_path):
    save(add(), "models/a.tflite")
    save(filler(100) + chain("TheirOp"), "models/sdk.so")
    report = resolver_gen.write_cpp(tmp_path / "models", tmp_path / "ops.cc")
    assert report.validation.status == "partial"
    assert "--exclude sdk.so@100" in report.validation.not_checked[0]
    save(chain("TheirOp"), "models/sdk.bin")
    with pytest.raises(UnsupportedError, match=r"leave it out with --exclude sdk\.bin"):
        resolver_gen.write_cpp(tmp_path / "models", tmp_path / "ops.cc")


def test_a_build_does_not_pass_over_what_it_cannot_search(save, tmp_path):
    save(add(), "models/a.tflite")
    save(b"7z\xbc\xaf\x27\x1c", "models/more.7z")
    assert (
        resolver_gen.write_cpp(tmp_path / "models", tmp_path / "ops.cc").validation.status
        == "partial"
    )
    save(filler(100), "models/locked.tflite")
    with pytest.raises(InputError, match=r"encrypted.*--exclude locked\.tflite"):
        resolver_gen.write_cpp(tmp_path / "models", tmp_path / "ops.cc")


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("sdk*", ["a.tflite", "b.zip/in/c.bin"]),
        ("sdk_models/", ["a.tflite", "b.zip/in/c.bin"]),
        ("sdk_models\\d[[]1].tflite", ["a.tflite", "b.zip/in/c.bin"]),
        ("*.tflite", ["b.zip/in/c.bin"]),
        ("**/c.bin", ["a.tflite", "sdk_models/d[1].tflite"]),
        ("./b.zip", ["a.tflite", "sdk_models/d[1].tflite"]),
        ("ROOT/b.zip/in", ["a.tflite", "sdk_models/d[1].tflite"]),
        ("models", ["a.tflite", "b.zip/in/c.bin", "sdk_models/d[1].tflite"]),
    ],
)
def test_patterns(save, tmp_path, pattern, left):
    for name in ("a.tflite", "sdk_models/d[1].tflite"):
        save(add(), f"models/{name}")
    save(zipped({"in/c.bin": add()}), "models/b.zip")
    assert found(tmp_path / "models", pattern.replace("ROOT", str(tmp_path / "models"))) == left


@pytest.mark.slow
def test_reports_say_what_was_left_out(save, tmp_path):
    save(add(), "m/a.tflite")
    save(chain("TheirOp"), "m/b.tflite")
    save(
        '[builds.a]\nmodels = "m"\noutput = "ops.cc"\nexclude = ["b*", "typo"]', "resolver-gen.toml"
    )
    summary = tool(cwd=tmp_path).stdout
    assert "Excluded     m/b.tflite" in summary
    assert "--exclude typo matches nothing" in summary
    for command in ("check", "inspect"):
        assert tool_json(command, "m", "--exclude", "b*", cwd=tmp_path)["excluded"] == [
            "m/b.tflite"
        ]
    assert "--exclude leaves no model" in tool("m", "--exclude", "*", cwd=tmp_path, expect=2).stderr


def test_a_bomb_is_refused_or_not_searched(save, tmp_path):
    bomb = save(gzip.compress(gzip.compress(bytes(100_000_000), 1)), "bomb.gz")
    with pytest.raises(InputError, match="past the limits"):
        open_models(bomb)
    save(add())
    assert "past the limits" in resolver_gen.check(tmp_path, runtime="tflite-2.14").not_checked[0]


@pytest.mark.parametrize(
    "line",
    [
        'INCBIN(net, "model/net.tflite");',
        'INCBIN(uint8_t, net, "net.tflite");',
        r'asm(".incbin \"net.tflite\"");',
    ],
)
def test_a_header_that_includes_a_binary(save, line):
    header = save(f'#include "incbin.h"\n// INCBIN(old, "gone.tflite");\n{line}\n', "model/net.h")
    with pytest.raises(InputError, match=r"takes its bytes from '(model/)?net\.tflite'"):
        open_models(header)
    save(add(), "model/net.tflite")
    assert [bytes(model.data) for model in open_models(header)] == [add()]
