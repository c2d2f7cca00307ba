"""The commands, on an archive."""

import random
from contextlib import suppress

import pytest
from support.c_programs import ARCHIVE_IN_SDK, installed
from support.models import chain
from support.tool import run, tool, tool_json
from zoo import APPS

import resolver_gen
from resolver_gen import ResolverGenError, ValidationError
from resolver_gen.link import LinkError
from resolver_gen.link.formats.elf.static.wrap import wrap

pytestmark = pytest.mark.slow
RUN_AS = "the archive, as resolver-gen links it into a shared library: "


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    model, archive = folder / "model.tflite", folder / "libtensorflowlite_c.a"
    model.write_bytes(APPS["cnn_float"]())
    return model, archive, tool_json(model, "-o", archive)


def test_the_verdict_says_what_was_run(built):
    _, archive, report = built
    validation = report["validation"]
    assert (report["format"], validation["status"]) == ("c", "passed")
    assert validation["checked"][0].startswith(RUN_AS)
    assert "your own linker" in validation["not_checked"][-1]
    assert archive.with_name("libslim.NOTICE.txt").is_file()
    assert report["footprint"]["bytes"] < archive.stat().st_size


def test_a_rebuild_replaces_it_and_check_finds_it_current(built):
    model, archive, _ = built
    before = archive.read_bytes()
    tool(model, "--format", "c", "-o", archive, "--no-validate")
    assert archive.read_bytes() == before
    tool(model, "-o", archive, "--check")


def test_check_inspect_and_size_read_it(built, save):
    model, archive, report = built
    tool("check", model, "--resolver", archive)
    assert "SIN" in tool("check", save(chain("SIN")), "--resolver", archive, expect=1).stdout
    (build,) = tool_json("inspect", archive)["builds"]
    assert [op["name"] for op in build["ops"]] == [op["name"] for op in report["ops"]]
    size = tool_json("size", archive)
    notice = archive.with_name("libslim.NOTICE.txt").stat().st_size
    assert size["bytes"] == sum(part["bytes"] for part in size["parts"])
    assert size["bytes"] + notice == report["footprint"]["bytes"]
    assert "unwind tables" in tool("size", archive).stdout
    assert "finished build" in tool("size", archive, "--no-xnnpack", expect=2).stderr


def with_other_code(content):
    """The first half of the file is nearly all code."""
    return content[: len(content) // 4] + bytes(200_000) + content[len(content) // 4 + 200_000 :]


def test_verify_runs_its_own_bytes(built, save):
    model, archive, _ = built
    assert resolver_gen.verify(archive, model).checked[0].startswith(RUN_AS)
    with pytest.raises(ValidationError, match="failed on"):
        resolver_gen.verify(save(with_other_code(archive.read_bytes()), "changed.a"), model)


def test_an_sdk_s_archive_is_run_too(built, tmp_path):
    model, sdk = built[0], tmp_path / "sdk"
    for report in (
        resolver_gen.build(model, sdk, format="c").validation,
        resolver_gen.verify(sdk, model),
    ):
        assert [line.startswith(RUN_AS) for line in report.checked] == [False, False, True]
    (sdk / ARCHIVE_IN_SDK).write_bytes(with_other_code((sdk / ARCHIVE_IN_SDK).read_bytes()))
    with pytest.raises(ValidationError, match="failed on"):
        resolver_gen.verify(sdk, model)


def test_one_that_is_cut_short_is_named(built, save):
    model, archive, _ = built
    short = save(archive.read_bytes()[:-5000], "short.a")
    for call in (lambda: resolver_gen.verify(short, model), lambda: resolver_gen.size(short)):
        with pytest.raises(ResolverGenError, match=r"short\.a: it is .*damaged.*Regenerate"):
            call()


@pytest.mark.parametrize(
    ("tool", "more", "cause"),
    [(["strip"], [], "no index"), (["ar", "q"], [__file__], "other files")],
)
def test_one_that_a_tool_has_changed_is_named(built, save, tool, more, cause):
    model, archive, _ = built
    changed = save(archive.read_bytes(), "changed.a")
    run(installed(tool[0]), *tool[1:], changed, *more)
    with pytest.raises(ResolverGenError, match=rf"changed\.a: .*{cause}.*Regenerate"):
        resolver_gen.verify(changed, model)


def test_damage_to_its_headers_is_never_a_crash(built):
    content, rng, refused = built[1].read_bytes(), random.Random(21), 0
    for _ in range(40):
        damaged = bytearray(content)
        for _ in range(4):
            damaged[rng.choice([rng.randrange(80), -rng.randrange(1, 1200)])] = rng.randrange(256)
        refused += 1
        with suppress(LinkError):
            wrap(bytes(damaged), 4096, {})
            refused -= 1
    assert refused > 10


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--self-test"], "loads a shared library"),
        (["--symbols", "debug"], "names its own functions"),
        (["--target", "android"], "holds the library of one system"),
    ],
)
def test_what_has_no_meaning_is_refused(built, tmp_path, flags, cause):
    assert cause in tool(built[0], "-o", "lib.a", *flags, cwd=tmp_path, expect=2).stderr
    assert [*tmp_path.iterdir()] == []
