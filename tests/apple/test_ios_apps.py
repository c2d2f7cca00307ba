"""`check` on an iOS app, whose stripped executable holds the runtime."""

import plistlib
import struct
from functools import cache

import pytest
from support import mac
from support.apps import zipped
from support.c_programs import RUNNER
from support.models import add, chain
from support.tool import tool, tool_json

import resolver_gen
from resolver_gen.link.formats.macho.slices import universal
from resolver_gen.platforms.ios import PLATFORM

pytestmark = pytest.mark.slow
A12_ONLY = {"UIRequiredDeviceCapabilities": ["arm64", "iphone-ipad-minimum-performance-a12"]}
STOCK_MESSAGE = b"Didn't find op for builtin opcode '%s' version '%d'. An older version of\0"


@cache
def executable(linker="ld", **options):
    built = mac.built(mac.XCFRAMEWORK, add(), target="ios", **options)
    return mac.stripped(mac.ios_program(RUNNER, built, linker)).read_bytes()


def another_library(content):
    return struct.pack("<4s7I", b"\xcf\xfa\xed\xfe", 0x100000C, 0, 6, 0, 0, 0, 0) + content


@pytest.fixture
def ipa(save):
    def ipa(info=A12_ONLY, name="A.ipa", **changes):
        files = {
            "Info.plist": plistlib.dumps(info, fmt=plistlib.FMT_BINARY),
            "Runner": executable(),
        }
        files |= {"assets/add.bin": add(), **changes}
        return save(zipped({f"Payload/Runner.app/{n}": c for n, c in files.items()}), name)

    return ipa


def answers(report):
    return [(each.model.rpartition("/")[2], each.answer) for each in report.answers]


@mac.each_linker
def test_it_passes_its_own_model_and_refuses_another(ipa, save, linker):
    app, other = ipa(Runner=executable(linker)), save(chain("ABS"), "abs.tflite")
    report = tool_json("check", app, "--strict")
    assert (report["warnings"], [each["kind"] for each in report["runtimes"]]) == ([], ["slim"])
    assert "--op ABS" in tool("check", app, other, expect=1).stdout
    assert "--op ABS" in tool("check", other, "--resolver", app, expect=1).stdout


@pytest.mark.parametrize("given", ["A.xcarchive", "A.xcarchive/Products/Runner.app", "A.zip"])
def test_it_may_be_a_folder_or_be_renamed(ipa, save, tmp_path, given):
    ipa(name="A.zip", late=chain("ABS"))
    files = {"Info.plist": b"", "Runner": executable(), "add.bin": add(), "late": chain("ABS")}
    for name, content in files.items():
        save(content, f"A.xcarchive/Products/Runner.app/{name}")
    assert answers(resolver_gen.check(tmp_path / given)) == [
        ("add.bin", "runs"),
        ("late", "problem"),
    ]


def test_a_simulator_s_universal_executable(ipa):
    both = universal(PLATFORM.stored_intel_slice.read_bytes(), executable())
    assert answers(resolver_gen.check(ipa(Runner=both))) == [("add.bin", "runs")]


@pytest.mark.parametrize(
    ("info", "warns"),
    [
        ({}, True),
        ({"MinimumOSVersion": "16.0", "UIDeviceFamily": [1, 2]}, True),
        ({"MinimumOSVersion": "16.0", "UIDeviceFamily": [1]}, False),
        ({"UIRequiredDeviceCapabilities": {"iphone-ipad-minimum-performance-a12": False}}, True),
    ],
)
def test_it_warns_if_an_older_chip_can_install_the_app(ipa, info, warns):
    assert ["A11" in text for text in resolver_gen.check(ipa(info)).warnings] == [True] * warns


@pytest.mark.parametrize("place", ["Runner", "Frameworks/MediaPipe.framework/MediaPipe"])
def test_a_stock_runtime_beside_ours_is_not_checked(ipa, place):
    content = (executable() if place == "Runner" else another_library(b"")) + STOCK_MESSAGE
    report = resolver_gen.check(ipa(**{place: content}))
    assert sorted(answer for _, answer in answers(report)) == ["not_checked", "runs"]
    assert "it holds a stock runtime" in report.not_checked[0]


def test_an_encrypted_executable_is_not_checked(ipa):
    content = bytearray(executable())
    command = content.index(struct.pack("<2I", 0x2C, 24))
    struct.pack_into("<I", content, command + 16, 1)
    report = resolver_gen.check(ipa(Runner=bytes(content)))
    assert answers(report) == [("add.bin", "not_checked")]
    assert "encrypted" in report.not_checked[0]


@pytest.mark.parametrize("size", [6, 500, 300_000])
def test_an_executable_that_is_cut_short(ipa, size):
    (problem,) = resolver_gen.check(ipa(Runner=executable()[:size])).problems
    assert "cut short" in problem.reason


def test_a_library_for_macos(ipa):
    dylib = mac.built(mac.DYLIB, add()).read_bytes()
    (problem,) = resolver_gen.check(ipa(Runner=dylib)).problems
    assert "--target ios" in problem.reason


@pytest.mark.parametrize("strippable", [False, True])
def test_flutter_s_functions_must_have_kept_their_names(ipa, strippable):
    dart = {"Frameworks/App.framework/App": another_library(b"TfLiteInterpreterCreate")}
    report = resolver_gen.check(ipa(Runner=executable(strippable=strippable), **dart))
    assert ["--strippable" in each.advice for each in report.problems] == [True] * strippable


def test_the_other_commands(ipa, save, tmp_path):
    assert "ios-arm64" in tool("inspect", ipa()).stdout
    assert "ios-arm64" in tool("size", ipa()).stdout
    assert "use `check`" in tool("verify", ipa(), save(add()), expect=2).stderr
    assert "ADD" in tool(ipa(), "--target", "ios", "--no-validate", cwd=tmp_path).stdout
