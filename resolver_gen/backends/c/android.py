"""Validates libraries for Android, which cannot run on this machine.

The same kernels are linked for this machine and compared with stock's, if it runs Linux. Only a
device runs a file that ships, so without one the status is never "passed".
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from resolver_gen.backends.c.client import CLIENT, with_client
from resolver_gen.backends.workload import Workload
from resolver_gen.errors import InputError
from resolver_gen.litert.package import installed, package_here
from resolver_gen.litert.target import Target
from resolver_gen.platforms import host_platform
from resolver_gen.platforms.android import Android
from resolver_gen.shim.api import c_api
from resolver_gen.text import listed
from resolver_gen.validate.device.adb import find_device
from resolver_gen.validate.device.check import DeviceCheck, platform_of
from resolver_gen.validate.options import Validation
from resolver_gen.validate.slim import SlimCheck, limits_of_stock
from resolver_gen.validate.stock import Stock
from resolver_gen.validate.verdict import Evidence


def validate_android(
    libraries: Mapping[Android, bytes],
    workload: Workload,
    options: Validation,
    scratch: Path,
    *,
    link_here: bool = True,
) -> Evidence:
    """The libraries have met the loader's rules. Without `link_here`, only they are run."""
    device = find_device(options.device) if options.device else None
    ran = platform_of(device, libraries) if device else None
    host, evidence = host_platform(), Evidence(workload.models)
    package = package_here(workload.package.version, scratch) or installed()
    if device and not package:
        raise InputError("--device needs stock LiteRT for reference. Install ai-edge-litert.")
    twin = host and package and link_here and replace(workload, package=package, platform=host)
    if package and (device or link_here):
        with replace(workload, package=package).stock(options, Target(), scratch) as stock:
            evidence = _compare_here(twin, stock) if twin else _run_stock(stock)
            if device and ran:
                DeviceCheck(device, stock, scratch).run(ran, libraries[ran], evidence)
    rules = f"the rules of Android's loader, for {listed(each.abi for each in libraries)}"
    evidence.checked.insert(0, rules)
    others = listed(each.abi for each in libraries if each != ran)
    gap = f"the library for {others} was not run" if ran else "nothing ran on Android (--device)"
    evidence.gaps += [(model, gap) for model in workload.models if others]
    return evidence


def _compare_here(twin: Workload, stock: Stock) -> Evidence:
    with SlimCheck(stock, CLIENT) as check:
        evidence = check.run(with_client(twin.link(c_api(None)).content))
    start = f"the same kernels, linked for {twin.platform.name}: "
    evidence.checked = [start + line for line in evidence.checked]
    return evidence


def _run_stock(stock: Stock) -> Evidence:
    evidence = limits_of_stock(stock)
    for model, ops in stock.blocked.items():
        gap = f"{model} was not run, since only your application has {listed(ops)}"
        evidence.gaps.append((model, gap))
    if stock.options.tensorflow:
        evidence.limits.append("TensorFlow is a reference only for a build that is made on Linux")
    if any(record.baselines for record in stock.records()):
        evidence.checked.append(f"{stock.reference.name} runs the models here")
    return evidence
