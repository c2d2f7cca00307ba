"""What a library's name promises, what lies beside it, and what its size is compared with."""

import pytest
from support.c_programs import OUR_HEADERS, SOURCES, installed, output_of, program, sdk_library
from support.models import add, chain
from support.tool import run, tool

import resolver_gen
from resolver_gen import InputError, Target
from resolver_gen.link.formats.elf.reader import SharedObject


def build(save, output, **options):
    return resolver_gen.build(save(add()), output, validation=None, **options)


def test_litert_2_s_name_serves_java_and_refuses_its_own_api(save, tmp_path):
    (warning,) = build(save, library := tmp_path / "libLiteRt.so").warnings
    assert "CompiledModel and the LiteRt C API are not served" in warning
    exports = SharedObject(library.read_bytes()).exports
    assert "Java_org_tensorflow_lite_NativeInterpreterWrapper_run" in exports
    done = run(program("litert_2", OUR_HEADERS), library)
    assert done.stdout == "5 5 5\n"
    assert "For CompiledModel or the LiteRt C API, use the stock library" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["libtensorflowlite.so", "libtensorflow-lite.a", "libtensorflowlite_gpu_jni.so"]
)
def test_a_name_that_promises_another_api(save, tmp_path, name):
    (warning,) = build(save, tmp_path / name).warnings
    assert warning.endswith("serves only the C API")


@pytest.mark.slow
def test_a_folder_s_library_can_be_named(save, tmp_path):
    options = {"target": Target("android"), "library_name": "libLiteRt.so"}
    build(save, tmp_path / "libs", **options)
    assert [path.name for path in tmp_path.glob("libs/*/*.so")] == ["libLiteRt.so"] * 2
    assert resolver_gen.check(save(chain("ABS")), resolver=tmp_path / "libs").problems
    assert (
        "would be packed beside"
        in build(save, tmp_path / "libs", target=Target("android")).warnings[0]
    )


def test_an_sdk_s_library_can_be_named(save, tmp_path):
    build(save, sdk := tmp_path / "sdk", format="c", library_name="libmine.so")
    flags = run(installed("pkg-config"), "--libs", sdk / "lib/pkgconfig/tensorflowlite_c.pc").stdout
    assert output_of(
        program("random", OUR_HEADERS, (*flags.split(), f"-Wl,-rpath,{sdk}/lib")), save(add())
    )
    assert any("archive" in line for line in resolver_gen.verify(sdk, save(add())).checked)


@pytest.mark.parametrize(
    ("output", "name", "message"),
    [
        ("sdk", "../libx.so", "plain file name"),
        ("sdk", "LiteRt", "starts with lib"),
        ("liba.so", "libb.so", "is for a folder"),
    ],
)
def test_a_name_that_cannot_serve(save, tmp_path, output, name, message):
    with pytest.raises(InputError, match=message):
        build(save, tmp_path / output, format="c", library_name=name)


def test_a_search_for_the_library_finds_only_the_library(save, tmp_path):
    opening = "The libtensorflowlite_c.so library beside this file is derived from"
    save(f"{opening} libpywrap_litert_common.so in", "libtensorflowlite_c.NOTICE.txt")
    build(save, library := tmp_path / "libtensorflowlite_c.so")
    assert [*tmp_path.glob("*tensorflowlite_c.*")] == [library]
    assert "Apache License" in (tmp_path / "libslim.NOTICE.txt").read_text()


def test_a_c_library_is_compared_with_a_c_library(save, tmp_path):
    library, flags = tmp_path / "libtensorflowlite_c.so", ("--no-validate", "--force")
    assert (
        "smaller than ai-edge-litert's libLiteRt.so"
        in tool(save(add()), "-o", library, *flags).stdout
    )
    assert build(save, library).footprint.stock_bytes < 10_000_000
    library.write_bytes(b"\x7fELF".ljust(4_800_000, b"\0"))
    summary = tool(save(add()), "-o", library, *flags).stdout
    assert "4,800,000 -> " in summary
    assert f"smaller than {library}" in summary


def test_a_flex_delegate_in_the_process_is_never_applied(sdk, save, tmp_path):
    run(
        installed("gcc"),
        "-shared",
        "-fPIC",
        SOURCES / "flex_bait.c",
        "-o",
        bait := tmp_path / "flex.so",
    )
    model = chain("FlexErf")
    built = program("random", OUR_HEADERS, sdk_library(sdk(model, custom_ops=["FlexErf"])))
    done = run(built, save(model), env={"LD_PRELOAD": str(bait)}, expect=1)
    assert "Convert to builtin ops only" in done.stderr
    assert "select-tf-ops" not in done.stderr
