"""The summary that a build prints."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING

from resolver_gen.cli.console import field, print_json, table, wrapped
from resolver_gen.text import listed, printable

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from resolver_gen.api.runtimes import RuntimeInfo
    from resolver_gen.reports import Footprint, Report
    from resolver_gen.validate.verdict import ValidationReport

_VERDICTS = {"passed": "passed", "partial": "passed in part", "skipped": "NOT VALIDATED"}
_MOST_EXCLUDED = 10


def print_reports(reports: dict[str, Report], *, as_json: bool) -> None:
    """Print the report of each build. A build from the command line has no name."""
    if "" in reports:
        print_report(reports[""], as_json=as_json)
    elif as_json:
        print_json(builds={name: asdict(report) for name, report in reports.items()})
    else:
        for number, (name, report) in enumerate(reports.items()):
            print(end="\n" * bool(number))
            field("Build", [printable(name)])
            print_report(report, as_json=False)


def print_stale(stale: dict[str, list[Path]], *, as_json: bool) -> None:
    files = [
        {"build": name, "path": str(path), "state": "stale" if path.exists() else "missing"}
        for name, paths in stale.items()
        for path in paths
    ]
    if as_json:
        print_json(ok=not files, stale=files)
        return
    for file in files:
        build = f" (build '{file['build']}')" if file["build"] else ""
        print(printable(f"{file['path']}{build} is {file['state']}"))
    print("Run it again without --check." if files else "Everything is up to date.")


def print_report(report: Report, *, as_json: bool) -> None:
    if as_json:
        print_json(**asdict(report))
        return
    field("Wrote", table(_file_rows(report), right=[1]))
    print_excluded(report.excluded)
    kept = [op.name for op in report.ops if op.source in ("builtin", "custom")]
    field("Ops", wrapped(f"{len(kept)} of {report.available_ops} kept: {listed(kept) or 'none'}"))
    for source, label in (("xnnpack", "In XNNPACK"), ("application", "Your own")):
        field(label, wrapped(listed(op.name for op in report.ops if op.source == source)))
    field("Spare", wrapped(listed(report.spare_ops)))
    for footprint in report.footprints[:1]:
        field("No fallback", wrapped(listed(footprint.without_fallback)))
    print_sizes(report.footprints)
    field("From", dict.fromkeys(map(_source, report.footprints)))
    field("Needs", [*map(_needs, report.footprints)])
    if report.arena_bytes:
        field(
            "Arena", [f"{report.arena_bytes:,} bytes on this host; a device needs its own figure"]
        )
    print_validation(report.validation, report.warnings)


def print_excluded(labels: Sequence[str]) -> None:
    more = [f"and {len(labels) - _MOST_EXCLUDED:,} more, which --json lists"] * (
        len(labels) > _MOST_EXCLUDED
    )
    field("Excluded", [*map(printable, labels[:_MOST_EXCLUDED]), *more])


def print_runtimes(runtimes: Sequence[RuntimeInfo]) -> None:
    rows = [
        (printable(r.abi), r.kind, f"{r.bytes:,} bytes", printable(r.runtime)) for r in runtimes
    ]
    field("Runtimes", table(rows, right=[2]) or ["none"])


def _file_rows(report: Report) -> list[tuple[str, str]]:
    """Return each written file with its size. An SDK's headers count as one, as does a bundle."""
    sizes: Counter[str] = Counter()
    for file in reversed(report.files):
        is_sdk_header = report.format == "c" and file.path.endswith(".h")
        ending = f"include{os.sep}" if is_sdk_header else f".xcframework{os.sep}"
        folder, found, _ = file.path.rpartition(ending)
        sizes[folder + found or file.path] += file.bytes
    return [(printable(path), f"{size:,} bytes") for path, size in sizes.items()]


def print_sizes(footprints: Sequence[Footprint]) -> None:
    """Print each library's size.

    A line starts with its platform if there are several, or if the library goes into an app.
    """
    named = [bool(footprints[1:]) or each.zipped_bytes is not None for each in footprints]
    lines = (
        f"{each.platform}: " * is_named + _size(each)
        for each, is_named in zip(footprints, named, strict=True)
    )
    field("Size", [*lines])


def _size(footprint: Footprint) -> str:
    mode = f"{'with' if footprint.xnnpack else 'without'} XNNPACK"
    before, after = footprint.stock_bytes, footprint.bytes
    if footprint.stock_zipped_bytes and footprint.zipped_bytes:
        zipped = f"{footprint.stock_zipped_bytes:,} -> {footprint.zipped_bytes:,} zipped"
        return (
            f"{before:,} -> {after:,} bytes {mode}, {zipped}, against {printable(footprint.stock)}"
        )
    if footprint.zipped_bytes is not None:  # A library for Linux is not what an app would ship.
        return f"{after:,} bytes {mode}, {footprint.zipped_bytes:,} zipped"
    ratio = f"{before / after:.0f} times smaller" if before > after else "no smaller"
    stock = printable(footprint.stock or "the ai-edge-litert package")
    return f"{before:,} -> {after:,} bytes {mode}, {ratio} than {stock}"


def _source(footprint: Footprint) -> str:
    source = f"wheel sha256 {footprint.wheel_sha256}" if footprint.wheel_sha256 else "as installed"
    return f"ai-edge-litert {footprint.litert}, {source}"


def _needs(footprint: Footprint) -> str:
    python = f"Python {footprint.python} or later on " if footprint.python else ""
    needs = listed(footprint.needs).replace("ml_dtypes", "ml_dtypes if numpy is installed")
    return f"{python}{footprint.platform}, {needs}"


def print_validation(report: ValidationReport, warnings: tuple[str, ...] = ()) -> None:
    status = ": ".join(filter(None, [_VERDICTS[report.status], report.coverage]))
    field("Validation", [status, *report.checked])
    field("Not checked", [text for text in report.not_checked if text != report.coverage])
    field("Warning", (*report.warnings, *warnings))
