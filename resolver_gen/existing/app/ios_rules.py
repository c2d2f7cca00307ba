"""Judges the inventory of an iOS app."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from resolver_gen.errors import Problem
from resolver_gen.existing.app.inventory import Inventory
from resolver_gen.existing.app.library import NativeLibrary
from resolver_gen.existing.compare import Findings
from resolver_gen.model.exclusions import flag_for
from resolver_gen.platforms.ios.chips import A12_CAPABILITY, CAPABILITIES, CHIPS
from resolver_gen.platforms.libc import numbers
from resolver_gen.shim.record import MARK
from resolver_gen.text import printable

# The first versions that no older chip than an A11 runs.
_ON_IPHONES, _ON_IPADS, _IPAD = (16,), (26,), 2


def judge_ios_app(app: Inventory) -> Findings:
    found = Findings()
    for runtime in app.runtimes:
        if runtime.fault:
            reason, advice = f"iOS cannot run it, since {runtime.fault}", "Build the app again."
            found.problems.append(Problem(runtime.label, None, None, "", "", reason, advice))
        elif runtime.kind == "slim":
            found.warnings += _about_older_chips(app, runtime)
        else:
            found.not_checked.append(f"{printable(runtime.label)}: {_doubt_about(runtime)}")
    if app.lookups_fail and any(runtime.kind == "slim" for runtime in app.runtimes):
        reason = "its Dart code looks TFLite's functions up by name, but those names were stripped"
        advice = "Build the xcframework without --strippable, and let the app export its symbols."
        found.problems.append(Problem(str(app.path), None, None, "", "", reason, advice))
    return found


def _doubt_about(runtime: NativeLibrary) -> str:
    if runtime.is_encrypted:
        return "the App Store has encrypted it. Check the app as you upload it"
    return (
        "it holds a stock runtime, whose ops and versions are not known. Put a slim framework in "
        f"its place. If your models do not run on it, leave it out with {flag_for(runtime.inner)}"
    )


def _about_older_chips(app: Inventory, runtime: NativeLibrary) -> Iterator[str]:
    with suppress(ValueError, TypeError, AttributeError, RecursionError):  # Others report those.
        name = json.loads(runtime.record.removeprefix(MARK).rstrip(b"\0")).get("chip")
        for number, chip in enumerate(CHIPS):
            if chip.name == name and number > _oldest_admitted(app.info):
                yield (
                    f"{printable(app.path)}: it can be installed on devices that get an error "
                    f"from its runtime, which needs {chip.needs}"
                )


def _oldest_admitted(info: dict[str, Any]) -> int:
    """Return the place in `CHIPS` of the oldest chip on which the app can be installed."""
    names, capabilities = [chip.name for chip in CHIPS], info.get(CAPABILITIES, ())
    if isinstance(capabilities, dict):
        capabilities = [name for name, is_required in capabilities.items() if is_required]
    if A12_CAPABILITY in capabilities:
        return names.index("A12")
    first = _ON_IPADS if _IPAD in info.get("UIDeviceFamily", [_IPAD]) else _ON_IPHONES
    return names.index("A11") if numbers(info.get("MinimumOSVersion", "")) >= first else 0
