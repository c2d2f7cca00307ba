"""Tells from a library's imports which systems it loads on."""

from collections.abc import Collection
from dataclasses import dataclass

from resolver_gen.link import Import
from resolver_gen.litert.system import CXX_LIBRARIES, numbers, system_policy, system_sources


@dataclass(frozen=True)
class Requirements:
    imports: Collection[Import]
    machine: str

    @property
    def _floors(self) -> dict[str, str]:
        """The highest version of each family, such as GLIBC or CXXABI."""
        versions = sorted({symbol.version for symbol in self.imports} - {""}, key=numbers)
        return {family: number for family, _, number in (v.rpartition("_") for v in versions)}

    @property
    def glibc(self) -> str:
        oldest: str = system_policy()["oldest_glibc"]
        return max(oldest, self._floors.get("GLIBC", oldest), key=numbers)

    @property
    def loads_on_musl(self) -> bool:
        """Only if each import is known to be there, or is an optional one of no library."""
        known = system_sources(self.machine)
        return all(
            symbol.library == known[symbol.name].library
            if symbol.name in known
            else symbol.is_weak and not symbol.version
            for symbol in self.imports
        )

    @property
    def needs(self) -> tuple[str, ...]:
        needs = [f"glibc {self.glibc}" + (" or musl" if self.loads_on_musl else "")]
        for library in CXX_LIBRARIES:
            own = Requirements([s for s in self.imports if s.library == library], self.machine)
            versions = [f"{family}_{number}" for family, number in own._floors.items()]
            if versions:
                needs.append(f"{library.partition('.')[0]} ({', '.join(sorted(versions))})")
        return tuple(needs)

    @property
    def platform_tags(self) -> tuple[str, ...]:
        wheels = system_policy()["wheels"]
        tags = [self._manylinux or "linux"]
        if tags[0] in wheels["aliases"]:
            tags.append(wheels["aliases"][tags[0]])
        if self.loads_on_musl:
            tags.append(wheels["musllinux"])
        return tuple(f"{tag}_{self.machine}" for tag in tags)

    @property
    def _manylinux(self) -> str | None:
        others = {family: floor for family, floor in self._floors.items() if family != "GLIBC"}
        for glibc, promised in system_policy()["wheels"]["manylinux"].items():
            if all(
                family in promised and numbers(floor) <= numbers(promised[family])
                for family, floor in others.items()
            ):
                return "manylinux_" + max(self.glibc, str(glibc), key=numbers).replace(".", "_")
        return None
