"""A build does not lose what someone has added to a generated file."""

import pytest
from support.models import add, chain
from support.tool import snapshot, tool

OUTPUTS = [
    ("resolver.py", ("-o", "resolver.py", "--no-xnnpack")),
    ("resolver.py", ("-o", "resolver.py", "--no-xnnpack", "--embed")),
    ("ops.cc", ("-o", "ops.cc")),
    ("ops.h", ("-o", "ops.cc", "--header", "ops.h")),
    ("micro.h", ("-o", "micro.h")),
    ("include/tflite/c/c_api.h", ("-o", ".", "--format", "c", "--no-xnnpack")),
]


@pytest.fixture
def build(save, tmp_path):
    def build(model, *flags, **options):
        return tool(save(model), *flags, "--no-validate", cwd=tmp_path, **options)

    return build


@pytest.mark.slow
@pytest.mark.parametrize(("name", "flags"), OUTPUTS)
def test_an_added_line_stops_the_build_until_it_is_forced(build, tmp_path, name, flags):
    build(add(), *flags)
    (tmp_path / name).write_text((tmp_path / name).read_text() + "mine = 1;\n")
    before = snapshot(tmp_path)
    assert f"{name}: it has been edited" in build(add(), *flags, expect=2).stderr
    assert snapshot(tmp_path) == before
    build(add(), *flags, "--force")
    assert "mine" not in (tmp_path / name).read_text().split()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), 0),
        (lambda text: text.replace("  ", "\t").replace("(", "(\n ").encode("utf-16"), 0),
        (lambda text: text.replace("\n", " \n").rstrip(), 0),
        (lambda text: text.replace("  resolver->", "  // resolver->"), 2),
        (lambda text: text.replace("Register_ADD", "Register_MY_ADD"), 2),
        (lambda text: f"// Copyright\n{text}", 2),
    ],
)
def test_white_space_is_no_edit(build, save, tmp_path, change, status):
    build(add(), "-o", "ops.cc")
    save(change((tmp_path / "ops.cc").read_text()), "ops.cc")
    build(chain("ABS"), "-o", "ops.cc", expect=status)
