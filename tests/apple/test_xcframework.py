"""The xcframework: its layout, and programs that Apple's and LLVM's linkers make with it."""

import ctypes
import mmap
import plistlib

import lief
import pytest
from support import mac
from support.c_programs import RUNNER, WARNINGS, compare_with, new_folder
from support.models import add, chain
from support.tiny import ZIG
from support.tool import CORPUS, run, tool, tool_json
from zoo import APPS

from resolver_gen.platforms.ios import PLATFORM
from resolver_gen.platforms.plug_ins import LOOKED_UP_BY_FLUTTER
from resolver_gen.shim.api import c_api

pytestmark = pytest.mark.slow
FOR_IOS = "--target", "ios"
MODELS = [APPS[name]() for name in ("cnn_float", "cnn_int8", "lstm_stateful", "strings")]
each_system = pytest.mark.parametrize("system", mac.SLICES)
# From Apple's "Describing use of required reason API".
REASONS = {
    "FileTimestamp": (
        "getattrlist getattrlistbulk fgetattrlist stat fstat fstatat lstat getattrlistat"
    ),
    "SystemBootTime": "mach_absolute_time",
    "DiskSpace": "statfs statvfs fstatfs fstatvfs",
}


def xcframework(*models, **options):
    return mac.built(mac.XCFRAMEWORK, *(models or MODELS), target="ios", **options)


@mac.each_linker
@each_system
def test_a_program_gets_stock_s_bytes(mac_bench, save, linker, system):
    runner = [*mac.launcher(), mac.ios_program(RUNNER, xcframework(), linker, system)]
    for content in MODELS:
        assert compare_with(mac_bench.baselines(content)[:1], runner, save(content)) > 0


@pytest.mark.ports
@pytest.mark.parametrize("path", sorted(CORPUS.glob("apps/*.tflite")), ids=lambda path: path.stem)
def test_public_apps(mac_bench, path):
    baseline, built = mac_bench.first_baseline(path.read_bytes()), xcframework(path.read_bytes())
    for linker in ("ld", "ld64.lld"):
        for system in mac.SLICES:
            runner = [*mac.launcher(), mac.ios_program(RUNNER, built, linker, system)]
            assert compare_with([baseline], runner, path) > 0


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no public models")
def test_what_mobilenet_adds_to_a_stripped_program():
    built = xcframework(
        (CORPUS / "apps/mobilenet_v1_025_float.tflite").read_bytes(), fallback=False
    )
    empty = new_folder() / "empty.c"
    empty.write_text("int main(void) { return 0; }")
    without = mac.link("ld", mac.compiled(empty, system="aarch64-ios.12.0"), system=("ios", "12.0"))
    sizes = [
        mac.stripped(each).stat().st_size for each in (without, mac.ios_program(RUNNER, built))
    ]
    assert sizes[1] - sizes[0] <= 670_000


@mac.each_linker
@pytest.mark.parametrize("strippable", [False, True])
def test_flutter_finds_its_functions_in_a_stripped_program(linker, strippable):
    built = xcframework(add(), strippable=strippable)
    program = mac.stripped(mac.ios_program(mac.HERE / "looks_up.c", built, linker))
    found = mac.run_program(program, *LOOKED_UP_BY_FLUTTER).stdout.split()
    assert {*found} == (set() if strippable else LOOKED_UP_BY_FLUTTER)


@pytest.mark.parametrize("cpu", ["arm64", "x86_64"])
def test_both_of_the_simulator_s_slices_have_every_export(cpu):
    wanted = [flag for name in c_api(None, PLATFORM).exports for flag in ("-u", f"_{name}")]
    flags = "-dylib", *wanted, *mac.framework_in(xcframework(), "ios-simulator")
    library = mac.link("ld", *flags, system=("ios-simulator", "14.0"), cpu=cpu)
    assert {*mac.exports_of(library)} == {*wanted[1::2]}


def test_the_intel_slice_says_why_it_cannot_run():
    """The simulator's calling convention is Linux's, so its code is mapped and called here."""
    flags = "-dylib", *mac.framework_in(xcframework(), "ios-simulator")
    parsed = lief.parse(mac.link("ld", *flags, system=("ios-simulator", "14.0"), cpu="x86_64"))
    memory = mmap.mmap(-1, 0x10000, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    memory.write(parsed.get_segment("__TEXT").content)
    base, heard = ctypes.addressof(ctypes.c_char.from_buffer(memory)), []

    def call(name, *arguments):
        function = ctypes.CFUNCTYPE(ctypes.c_int)(base + parsed.get_symbol(f"_{name}").value)
        return function(*arguments)

    reporter = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)(
        lambda _, t: heard.append(t)
    )
    assert call("TfLiteModelCreateFromFileWithErrorReporter", b"a.tflite", reporter, None) == 0
    assert b"has no code for x86-64" in heard[0]
    assert (call("TfLiteInterpreterCreate"), call("TfLiteInterpreterInvoke")) == (0, 1)


@pytest.mark.parametrize("language", ["objective-c", "objective-c++"])
def test_the_headers_compile_as_a_module(tmp_path, language):
    code = "@import TensorFlowLiteC;\nTfLiteStatus f(void) { return TfLiteInterpreterInvoke(0); }"
    flags = "-fmodules", "-fcxx-modules", f"-fmodules-cache-path={tmp_path}", "-fsyntax-only"
    search = "-F", xcframework() / "ios-arm64", *mac.system_headers()
    target = "--target=arm64-apple-ios12.0", "-Wquoted-include-in-framework-header", *WARNINGS
    run(*ZIG, "clang", *target, *flags, *search, "-x", language, "-", input=code)


def test_the_lists_of_properties_describe_the_binaries():
    root = xcframework()
    for library in plistlib.loads((root / "Info.plist").read_bytes())["AvailableLibraries"]:
        folder = root / library["LibraryIdentifier"] / library["LibraryPath"]
        info = plistlib.loads((folder / "Info.plist").read_bytes())
        binary = folder / info["CFBundleExecutable"]
        cpus = mac.run_tool("lipo", "-archs", binary).split()
        assert sorted(cpus) == library["SupportedArchitectures"]
        commands = mac.run_tool("otool", "-arch", "arm64", "-hlv", binary).split()
        is_simulator = "SupportedPlatformVariant" in library
        assert "OBJECT" in commands
        assert commands[commands.index("platform") + 1] == (
            "IOSSIMULATOR" if is_simulator else "IOS"
        )
        assert (
            is_simulator
            or commands[commands.index("minos") + 1] == info["MinimumOSVersion"] == "12.0"
        )


def test_the_privacy_manifest_gives_a_reason_for_each_import_that_needs_one():
    manifest = plistlib.loads((xcframework() / "PrivacyInfo.xcprivacy").read_bytes())
    declared = {each["NSPrivacyAccessedAPIType"] for each in manifest["NSPrivacyAccessedAPITypes"]}
    needed = [
        kind for kind, names in REASONS.items() if PLATFORM.libc.origins.keys() & names.split()
    ]
    assert declared == {f"NSPrivacyAccessedAPICategory{kind}" for kind in needed}


def test_a_folder_gets_a_pod_and_a_package_and_can_be_built_again(save, tmp_path):
    build = save(add()), *FOR_IOS, "-o", tmp_path / "slim", "--no-xnnpack"
    summary = " ".join(tool(*build, "--pod-version", "2.12.0").stdout.split())
    for words in ("iOS 12.0 or later", "A11", "minimum-performance-a12", "nothing ran on iOS"):
        assert words in summary
    assert "s.version = '2.12.0'" in (tmp_path / "slim/TensorFlowLiteC.podspec").read_text()
    assert (tmp_path / "slim/Package.swift").read_text().startswith("// swift-tools-version")
    assert "TensorFlowLiteC.podspec" in tool(*build, "--check", expect=1).stdout
    tool(*build, "--no-validate")
    tool(*build, "--check")


def test_google_s_is_replaced_only_with_force_and_loses_its_signature(save, tmp_path):
    root = tmp_path / mac.XCFRAMEWORK
    save("<plist/>", f"{root.name}/Info.plist")
    signature = save("sealed", f"{root.name}/_CodeSignature/CodeResources")
    build = save(add()), *FOR_IOS, "-o", f"{root}/", "--no-validate"
    assert "did not write it" in tool(*build, expect=2).stderr
    tool(*build, "--force")
    assert not signature.exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            "--target ios -o libtensorflowlite_c.a",
            "with -o TensorFlowLiteC.xcframework or a folder",
        ),
        ("--target ios -o resolver.py", "with -o TensorFlowLiteC.xcframework or a folder"),
        ("-o A.xcframework", "Give --target ios"),
        ("--target ios --target macos -o A.xcframework", "Give --target ios, and no other"),
        ("--target ios -o A.xcframework --pod-version 2.12.0", "--pod-version is for a folder"),
        ("--target ios -o slim/ --pod-version 1';system('x", "write it as 2.12.0"),
        ("--target ios --symbols a.dSYM", "--symbols has no meaning"),
    ],
)
def test_what_does_not_fit_is_refused(save, tmp_path, flags, message):
    done = tool(save(add()), *flags.split(), cwd=tmp_path, expect=2)
    assert message in " ".join(done.stderr.split())
    assert [path.name for path in tmp_path.iterdir()] == ["model.tflite"]


@pytest.mark.parametrize("part", ["..", ".", "ios-arm64/TensorFlowLiteC.framework"])
def test_each_command_reads_it(save, part):
    built, model = (xcframework(add()) / part).resolve(), save(add())
    other = save(chain("ABS"), "abs.tflite")
    assert "ios-arm64" in tool("inspect", built).stdout
    assert "Mach-O tables" in tool("size", built).stdout
    tool("check", model, "--resolver", built, "--strict")
    assert "ABS" in tool("check", other, "--resolver", built, expect=1).stdout
    if part == ".":
        assert "nothing ran on iOS" in tool("verify", built, model).stdout
        assert "ABS" in tool("verify", built, other, expect=1).stderr


@pytest.mark.ports
def test_a_mac_runs_the_same_code(save, tmp_path):
    model, on_a_mac = save(add()), ("--target-python", mac.python())
    report = tool_json(model, *FOR_IOS, *on_a_mac, cwd=tmp_path)["validation"]
    assert report["status"] == "passed"
    assert "nothing ran on iOS or in its simulator" in report["not_checked"]
    assert "bit-identical" in tool("verify", tmp_path, model, *on_a_mac).stdout
