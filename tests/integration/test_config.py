"""Named builds in a config file, and `--check`."""

import json
import os
import shlex

import pytest
from support.machines import OTHER
from support.models import add, chain
from support.tool import ROOT, tool, tool_json

from resolver_gen import InputError
from resolver_gen.cli.build import GROUPS, Checked, OfFormats, Written
from resolver_gen.cli.config import read_builds
from resolver_gen.cli.options import Kept, Machine

THREE = f"""
[builds.server]
models = ["models/a.tflite", "models/b.tflite"]
output = "out/server/resolver.py"
no-xnnpack = true
max-bytes = "1.5MB"

[builds.pi]
models = ["models/a.tflite"]
output = "out/pi/libtensorflowlite_c.so"
target = "linux-{OTHER}"
no-xnnpack = true
no-validate = true

[builds.board]
models = "models/b.tflite"
output = "out/board/ops.h"
namespace = "app"
"""
ONE = '[builds.one]\nmodels = ["m.tflite"]\noutput = "r.py"\n'


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stale(folder, *flags):
    before = tree(folder)
    done = tool("--check", "--json", *flags, cwd=folder, expect=None)
    found = {(row["build"], row["path"], row["state"]) for row in json.loads(done.stdout)["stale"]}
    assert (done.returncode, tree(folder)) == (int(bool(found)), before)
    return found


@pytest.mark.slow
def test_three_builds_go_stale_when_a_model_gains_an_op(save, tmp_path):
    save(THREE, "resolver-gen.toml")
    save(add(), "models/a.tflite")
    save(chain("TANH"), "models/b.tflite")
    assert ("board", "out/board/ops.h", "missing") in stale(tmp_path)
    summary = tool(cwd=tmp_path / "models").stdout  # Paths are relative to the file.
    assert [summary.count(f"Build        {name}\n") for name in ("server", "pi", "board")] == [
        1
    ] * 3
    assert "namespace app" in (tmp_path / "out/board/ops.h").read_text()
    assert stale(tmp_path) == set()

    save(chain("TANH", "LOGISTIC"), "models/b.tflite")
    found = stale(tmp_path)
    assert {build for build, _, _ in found} == {"server", "board"}
    assert ("server", "out/server/resolver.py", "stale") in found
    assert (
        "out/board/ops.h (build 'board') is stale" in tool("--check", cwd=tmp_path, expect=1).stdout
    )
    report = tool_json("--config", tmp_path / "resolver-gen.toml")
    assert report["builds"]["server"]["validation"]["status"] == "passed"
    header = tmp_path / "out/board/ops.h"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))  # As git may check it out.
    hook = (ROOT / ".pre-commit-hooks.yaml").read_text().partition("entry: ")[2].splitlines()[0]
    assert "up to date" in tool(*shlex.split(hook)[1:], cwd=tmp_path).stdout


@pytest.mark.slow
@pytest.mark.parametrize("output", ["dist/", "ops.cc"])
def test_check_on_the_command_line_sees_damage(save, tmp_path, output):
    flags = save(add()), "-o", f"out/{output}", "--no-validate"
    tool(*flags, cwd=tmp_path)
    assert stale(tmp_path, *flags) == set()
    (path,) = tree(tmp_path / "out")
    path.write_bytes(path.read_bytes()[:-30])
    assert stale(tmp_path, *flags) == {("", str(path.relative_to(tmp_path)), "stale")}


@pytest.mark.slow
def test_retraining_makes_only_a_self_test_stale(save, tmp_path):
    flags = save(chain("TANH")), "-o", "out/r.py", "--no-xnnpack", "--self-test"
    tool(*flags, cwd=tmp_path)
    assert stale(tmp_path, *flags) == set()
    save(chain("TANH", "TANH"))
    assert stale(tmp_path, *flags) == {("", "out/r_selftest.npz", "stale")}


@pytest.mark.slow
def test_pyproject_serves_too_and_a_failure_names_its_build(save, tmp_path):
    save(add(), "m.tflite")
    save('[project]\nname = "x"\ndependencies = ["resolver-gen"]\n', "pyproject.toml")
    assert "Usage" in tool(cwd=tmp_path, expect=2).stderr
    text = ONE.replace("r.py", "ops.cc") + ONE.replace("one", "two").replace("m.", "absent.")
    save(text.replace("[builds", "[tool.resolver-gen.builds"), "pyproject.toml")
    said = tool(cwd=tmp_path, expect=2).stderr
    assert "build 'two': absent.tflite: cannot read it" in said
    assert "Already made: one" in said
    assert "put those options in a config" in tool("--no-xnnpack", cwd=tmp_path, expect=2).stderr


def read(path):
    (build,) = read_builds(path, GROUPS)
    return build


def test_every_option_is_a_key(save, tmp_path):
    lines = [
        *("xnnpack = false", "keep_all_types = true", 'custom-op = "my op"', "max-bytes = 5"),
        *('inputs = "data/x.npz"', "timeout = 3", 'reference = "tensorflow"'),
        'target-python = "env/python -u"',
    ]
    build = read(save(ONE.replace("r.py", "dist/") + "\n".join(lines), "sub dir/c.toml"))
    folder, trial = tmp_path / "sub dir", build.groups[Checked]
    assert build.models == [folder / "m.tflite"]
    assert build.groups[Written] == Written(output=f"{folder}/dist/", max_bytes="5")
    assert build.groups[Kept] == Kept(no_xnnpack=True, keep_all_types=True, custom_op=["my op"])
    assert (trial.inputs, trial.timeout, trial.reference) == (
        folder / "data/x.npz",
        3,
        "tensorflow",
    )
    assert shlex.split(trial.target_python) == [f"{folder}/env/python", "-u"]


PATH_KEYS = {
    "models": lambda build: build.models[0],
    "output": lambda build: build.groups[Written].output,
    "link-map": lambda build: build.groups[Written].link_map,
    "header": lambda build: build.groups[OfFormats].header,
    "inputs": lambda build: build.groups[Checked].inputs,
    "expected": lambda build: build.groups[Checked].expected,
    "litert-wheel": lambda build: build.groups[Machine].litert_wheel,
    "target-python": lambda build: shlex.split(build.groups[Checked].target_python)[0],
}


def with_key(key, value):
    keys = {"models": '"m.tflite"', "output": '"r.py"', key: value}
    return "[builds.one]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


@pytest.mark.parametrize("key", PATH_KEYS)
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"~/app/r.py"', "home/app/r.py"),
        (r"'~\app\r.py'", "home/app/r.py"),
        (r"'app\r.py'", "app/r.py"),
        ('"./~app/r.py"', "~app/r.py"),
        (r'"app\\r.py"', "app/r.py"),
    ],
)
def test_a_path_may_start_at_home_or_have_backslashes(
    save, tmp_path, monkeypatch, key, written, meant
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    save("", "~/app/r.py")  # As a release that did not expand it has left behind.
    build = read(save(with_key(key, written), "c.toml"))
    assert os.path.normpath(PATH_KEYS[key](build)) == str(tmp_path / meant)


@pytest.mark.parametrize("key", PATH_KEYS)
@pytest.mark.parametrize(
    ("written", "message"),
    [
        (r'"app\resolver.py"', r"'KEY' has the control character \\r .*write paths with /"),
        (r'"app\new\bin"', r"'KEY' has the control character \\n .*write paths with /"),
        (r'"app\model"', "not valid TOML.*write paths with /"),
        (r'"dist\"', "not valid TOML.*write paths with /"),
        (r"'C:\app\r.py'", "'KEY' starts at C:.*only Windows"),
        ('"~no-such-user/r.py"', "'KEY' starts at ~no-such-user, but that home folder is unknown"),
    ],
)
def test_a_path_that_cannot_be_meant_is_explained(save, key, written, message):
    with pytest.raises(InputError, match=message.replace("KEY", key)):
        read(save(with_key(key, written), "c.toml"))


def test_only_the_program_of_a_command_is_a_path(save, tmp_path):
    for written, words in (
        (r"'ssh pi ~/env/python a\ b'", ["ssh", "pi", "~/env/python", "a b"]),
        (r"'my\ env/python -u'", [f"{tmp_path}/my env/python", "-u"]),
        ('"""\nssh\n  pi\npython\n"""', ["ssh", "pi", "python"]),
    ):
        build = read(save(with_key("target-python", written), "c.toml"))
        assert shlex.split(build.groups[Checked].target_python) == words


@pytest.mark.parametrize(
    ("models", "found"),
    [
        ('"m/?.tflite"', ["a", "b", "c"]),
        (r"'m\[bc].tflite'", ["b", "c"]),
        ('["m/c.tflite", "~/m/**/a.*"]', ["c", "a", "deep/a"]),
        ('"m/[ab].tflite"', ["[ab]"]),
        ('"~/m/[ab].tflite"', ["[ab]"]),
        (r"'m/odd\name.tflite'", ["odd\\name"]),
    ],
)
def test_models_may_be_patterns_but_a_real_name_comes_first(
    save, tmp_path, monkeypatch, models, found
):
    folder = tmp_path / "project [1]"
    monkeypatch.setenv("HOME", str(folder))
    for name in ("c", "a", "deep/a", "b", "[ab]", "odd\\name"):
        save("", folder / f"m/{name}.tflite")
    build = read(save(with_key("models", models), folder / "c.toml"))
    assert build.models == [folder / f"m/{name}.tflite" for name in found]


def test_it_reads_the_same_however_it_was_saved(save):
    text = ONE.replace("m.tflite", "modèle.tflite")
    plain = read(save(text, "c.toml"))
    assert read(save(text.replace("\n", "\r\n").encode("utf-8-sig"), "c.toml")) == plain
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(InputError, match="Save it as UTF-8"):
            read(save(text.encode(encoding), "c.toml"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE + "no-xnpack = true", "'no-xnpack' is unknown. The nearest is 'no-xnnpack'"),
        (ONE.replace("models", "model"), "The nearest is 'models'"),
        (ONE.replace("builds", "build"), "'build' is unknown. The nearest is 'builds'"),
        (ONE + 'self-test = "yes"', "'self-test' must be true or false"),
        (ONE + "target = 64", "'target' must be a list of strings"),
        (ONE + "timeout = true", "'timeout' must be a number"),
        (ONE + "custom-op = [1]", "must be a list of strings"),
        (ONE + 'reference = "tf"', "one of litert, tensorflow"),
        (ONE + "xnnpack = false\nno-xnnpack = true", "twice"),
        (ONE + 'inputs = "a\\u0000"', "NUL"),
        (ONE + 'target-python = "it\'s"', "build 'one': No closing quotation"),
        (ONE.replace('"m.tflite"', ""), "no models"),
        (ONE.replace("m.tflite", "*.tflite"), r"'models' has a pattern that matches no file: .*\*"),
        (ONE.replace('output = "r.py"', ""), "no output"),
        ("[builds]\none = 1", "not a table"),
        ("", "names no build"),
        (ONE + 'inputs = "C:\\data"', "not valid TOML.*line 4"),
        ("#" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named(save, text, message):
    with pytest.raises(InputError, match=rf"c\.toml: .*{message}"):
        read(save(text, "c.toml"))


@pytest.mark.parametrize(
    ("second", "message"),
    [(ONE, "has that output too"), (ONE.replace("r.py", "r.h") + "embed = true", "no meaning")],
    ids=["same output", "wrong flag"],
)
def test_nothing_is_built_from_a_config_with_a_mistake(save, tmp_path, second, message):
    save(add(), "m.tflite")
    save(ONE + second.replace("one", "two"), "resolver-gen.toml")
    assert message in tool(cwd=tmp_path, expect=2).stderr
    assert sorted(os.listdir(tmp_path)) == ["m.tflite", "resolver-gen.toml"]


def test_the_docs_example_is_read(save):
    text = (ROOT / "docs/usage.md").read_text().partition("```toml\n")[2].partition("```")[0]
    assert len(read_builds(save(text, "c.toml"), GROUPS)) == 3
