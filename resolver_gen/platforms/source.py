"""The official wheels that machine code comes from."""

from dataclasses import dataclass

# pip matches --platform literally, so every glibc that a wheel might ask for is named.
_MANYLINUX = ("manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 50)))


@dataclass(frozen=True)
class SourceWheel:
    """`name` is for messages, and `pip_platforms` are the tags that pip may download."""

    name: str
    machine: str
    pip_platforms: tuple[str, ...]


def linux_wheel(machine: str) -> SourceWheel:
    return SourceWheel(f"linux-{machine}", machine, tuple(f"{tag}_{machine}" for tag in _MANYLINUX))
