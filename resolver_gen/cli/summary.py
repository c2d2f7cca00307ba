"""The summary that a build prints."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

from resolver_gen.cli.console import field, print_json, table, wrapped
from resolver_gen.text import listed, printable

if TYPE_CHECKING:
    from resolver_gen.reports import Footprint, Report
    from resolver_gen.validate.verdict import ValidationReport

_VERDICTS = {"passed": "passed", "partial": "passed in part", "skipped": "NOT VALIDATED"}


def print_report(report: Report, *, as_json: bool) -> None:
    if as_json:
        print_json(**asdict(report))
        return
    field(
        "Wrote",
        table([(printable(f.path), f"{f.bytes:,} bytes") for f in report.files[::-1]], right=[1]),
    )
    kept = [op.name for op in report.ops if op.source in ("builtin", "custom")]
    field("Ops", wrapped(f"{len(kept)} of {report.available_ops} kept: {listed(kept) or 'none'}"))
    for source, label in (("xnnpack", "In XNNPACK"), ("application", "Your own")):
        field(label, wrapped(listed(op.name for op in report.ops if op.source == source)))
    if report.footprint:
        _print_footprint(report.footprint)
    if report.arena_bytes:
        field(
            "Arena", [f"{report.arena_bytes:,} bytes on this host; a device needs its own figure"]
        )
    print_validation(report.validation, report.warnings)


def _print_footprint(footprint: Footprint) -> None:
    mode = "with" if footprint.xnnpack else "without"
    before, after = footprint.stock_bytes, footprint.bytes
    ratio = f"{before / after:.0f} times smaller" if before > after else "no smaller"
    field("Size", [f"{before:,} -> {after:,} bytes {mode} XNNPACK, {ratio} (numpy is not counted)"])
    source = f"wheel sha256 {footprint.wheel_sha256}" if footprint.wheel_sha256 else "as installed"
    field("From", [f"ai-edge-litert {footprint.litert}, {source}"])
    field(
        "Needs", [f"Python {footprint.python} on {footprint.platform}, {listed(footprint.needs)}"]
    )


def print_validation(report: ValidationReport, warnings: tuple[str, ...] = ()) -> None:
    field("Validation", [_VERDICTS[report.status], *report.checked])
    field("Not checked", report.not_checked)
    field("Warning", (*report.warnings, *warnings))
