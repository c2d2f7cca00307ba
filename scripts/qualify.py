"""Qualifies a release of ai-edge-litert, and adds it to the tested ones.

    python scripts/qualify.py 2.5.0 [--no-tests] [--no-macos]

It records the release's op versions and layouts, lists the cuts that no longer match, and runs
every kernel and the C API on it. The kernels of its macOS wheel run under emulation. If anything
fails, it puts the files back as they were.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import record_versions
import tomlkit

from resolver_gen import ResolverGenError, Target
from resolver_gen.link import Binary, LinkError
from resolver_gen.litert.cuts import Rule, rules, short_name
from resolver_gen.litert.linker import Linker
from resolver_gen.litert.package import find_package
from resolver_gen.litert.release import manifest_key
from resolver_gen.manifest import RELEASES, RELEASES_FILE
from resolver_gen.platforms import source_wheels
from resolver_gen.platforms.source import MACOS_WHEEL
from resolver_gen.shim.layouts import needs, spelling, witness_digest

ROOT = Path(__file__).resolve().parents[1]
TESTS = ("tests/integration/test_kernels.py", "tests/c/test_differential.py")
REQUIRE_SET_UP = {"REQUIRE_SET_UP": "1"}
MACOS_TESTS = (
    "tests/integration/test_kernels.py",
    "--target-python",
    str(ROOT / "build/mac/python"),
)


def programs_of(version: str, scratch: Path, sources: Iterable[str]) -> dict[str, Binary]:
    targets = {source: Target(source, litert_version=version) for source in sources}
    return {
        source: Linker(find_package(target, scratch / version / source).release).binary
        for source, target in targets.items()
    }


def unmatched_cuts(programs: Iterable[Binary]) -> set[Rule]:
    names = {short_name(name) for program in programs for name in program.addresses}
    return {rule for rule in rules() if not any(map(rule.target.match, names))}


def record(version: str, programs: dict[str, Binary], scratch: Path) -> None:
    digests = tomlkit.inline_table()
    for source, program in programs.items():
        for symbol in needs()["functions"].values():
            program.address(spelling(program, symbol))
        digests[source] = witness_digest(program)
    releases = tomlkit.parse(RELEASES_FILE.read_text(encoding="utf-8"))
    releases[version] = digests
    heading, _, rows = releases.as_string().rpartition("\n\n")
    in_order = sorted(rows.splitlines(), key=lambda row: [*map(int, re.findall(r"\d+", row)[:3])])
    RELEASES_FILE.write_text("\n".join([heading, "", *in_order, ""]), encoding="utf-8")
    oldest, newest = (row.split('"')[1] for row in (in_order[0], in_order[-1]))
    project, bound = ROOT / "pyproject.toml", f"ai-edge-litert>={oldest},<={newest};"
    text = re.sub("ai-edge-litert>=.*?;", bound, project.read_text(encoding="utf-8"))
    project.write_text(text, encoding="utf-8")
    package = find_package(Target(litert_version=version), scratch / "here")
    record_versions.main(version, sys.executable, os.environ | {"PYTHONPATH": str(package.root)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("version")
    parser.add_argument("--no-tests", action="store_true", help="only record and compare")
    parser.add_argument("--no-macos", action="store_true", help="leave the macOS wheel out")
    arguments = parser.parse_args()
    sources = [
        each.name for each in source_wheels() if each != MACOS_WHEEL or not arguments.no_macos
    ]
    version, nearest = arguments.version, manifest_key(arguments.version)
    written = (RELEASES_FILE, record_versions.MANIFEST, ROOT / "pyproject.toml")
    before = {path: path.read_bytes() for path in written}
    try:
        with tempfile.TemporaryDirectory() as folder:
            programs = programs_of(version, Path(folder), sources)
            before_it = programs_of(nearest, Path(folder, "nearest"), RELEASES[nearest])
            lost, lost_before = (unmatched_cuts(each.values()) for each in (programs, before_it))
            print(f"{len(lost)} of {len(rules())} cuts match no function of {version}:")
            for pattern, is_new in sorted({(r.pattern, r not in lost_before) for r in lost}):
                print(f"  {pattern}" + f"  (it matches in {nearest})" * is_new)
            record(version, programs, Path(folder))
        if not arguments.no_tests:
            pytest = sys.executable, "-m", "pytest", "-q", "-n", "auto", "--whole-matrix"
            for tests in [TESTS] + [MACOS_TESTS] * (not arguments.no_macos):
                command = *pytest, *tests, "--litert-version", version
                subprocess.run(command, cwd=ROOT, env=os.environ | REQUIRE_SET_UP, check=True)
    except BaseException as error:
        for path, content in before.items():
            path.write_bytes(content)
        if isinstance(error, ResolverGenError | LinkError | subprocess.CalledProcessError):
            sys.exit(f"{version} is not qualified: {error}")
        raise
    print(f"{version} is recorded" + ", but no test was run on it" * arguments.no_tests)


if __name__ == "__main__":
    main()
