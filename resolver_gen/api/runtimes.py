"""Describes the runtimes that apps hold."""

from collections.abc import Iterable
from dataclasses import dataclass

from resolver_gen.existing.app.inventory import Inventory, take_inventory
from resolver_gen.model.sources import Found


@dataclass(frozen=True)
class RuntimeInfo:
    """One runtime of an app.

    `kind` is `slim`, `stock`, `other` for one inside another product, or `broken`.
    """

    runtime: str
    abi: str
    kind: str
    bytes: int


def runtimes_of(apps: Iterable[Inventory]) -> list[RuntimeInfo]:
    return [
        RuntimeInfo(each.label, each.abi, "broken" if each.fault else str(each.kind), each.size)
        for app in apps
        for each in app.runtimes
    ]


def runtimes_in(found: Found) -> list[RuntimeInfo]:
    return runtimes_of(take_inventory(path, found.exclusions) for path in found.apps)
