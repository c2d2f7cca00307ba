"""One folder per output format. Each describes itself in a `FORMAT`, and is found by being here."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import Field, dataclass, field, fields
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules, resolve_name
from typing import Any

from resolver_gen.errors import InputError
from resolver_gen.platforms.platform import Platform
from resolver_gen.text import listed, printable


def option(help: str, metavar: str | None = None, *, is_output: bool = False) -> Any:
    """Declare an option of one format. It becomes a flag, and a key of the config file.

    One with no `metavar` is a switch. The path of one that `is_output` need not exist.
    """
    metadata = {"help": help, "metavar": metavar, "is_output": is_output}
    return field(default=None if metavar else False, metadata=metadata)


def flag_of(option_name: str) -> str:
    return "--" + option_name.replace("_", "-")


@dataclass(frozen=True)
class NoOptions:
    pass


@dataclass(frozen=True)
class Format:
    """One output format.

    `backend` is `module:class`, so that only the format in use is imported.

    An output whose name has one of `endings` selects the format. With no output, so does the option
    that it is `selected_by`. `options` is a dataclass whose fields come from `option`. Of the flags
    that `BuildSpec.library_flags` lists, it takes only its `library_flags`, if it has those.
    """

    name: str
    backend: str
    default_output: str | Callable[[Platform], str]
    endings: tuple[str, ...] = ()
    options: type = NoOptions
    library_flags: tuple[str, ...] | None = None
    selected_by: str | None = None

    def load(self) -> Any:
        return resolve_name(self.backend)

    def output_for(self, platform: Platform) -> Path:
        given = self.default_output
        return Path(given if isinstance(given, str) else given(platform))

    def takes(self, option_name: str) -> bool:
        return any(each.name == option_name for each in fields(self.options))

    def refuse_other_flags(self, library_flags: Iterable[str], options: Iterable[str]) -> None:
        taken = self.library_flags
        others = [flag for flag in library_flags if taken is not None and flag not in taken]
        for flag in others + [flag_of(name) for name in options if not self.takes(name)]:
            raise InputError(f"{flag} has no meaning with --format {self.name}. Drop one of them.")


def formats() -> dict[str, Format]:
    folders = (module.name for module in iter_modules(__path__) if module.ispkg)
    found = (import_module(f"{__name__}.{folder}").FORMAT for folder in folders)
    return {each.name: each for each in found}


def all_options() -> dict[str, Field[Any]]:
    return {each.name: each for form in formats().values() for each in fields(form.options)}


def given_options(**values: object) -> dict[str, Any]:
    """Keep those of some formats' options that are set."""
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def named(name: str) -> Format:
    if name not in (known := formats()):
        raise InputError(f"--format {printable(name)} is unknown. Use one of {listed(known)}.")
    return known[name]


def choose_format(
    name: str | None, output: str | None, platform: Platform, options: Collection[str] = ()
) -> Format:
    """Choose a build's format, in the same way for the command, the config file and the API."""
    if name is not None:
        return named(name)
    if output is None:
        selected = (each for each in formats().values() if each.selected_by in options)
        return next(selected, None) or named(platform.default_format)
    by_ending = {ending: each for each in formats().values() for ending in each.endings}
    ending = Path(output).suffix.lower()
    if ending in by_ending and not output.endswith(("/", os.sep)):
        return by_ending[ending]
    if (
        output.endswith(("/", os.sep))
        or os.path.isdir(output)
        or (platform.ships_in_apps and not ending)
    ):
        return named(platform.folder_format)
    usual = listed(sorted({ending for each in formats().values() for ending in each.endings[:4]}))
    raise InputError(
        f"{printable(output)}: its name suggests no format. End it in one of {usual}, or in / for "
        "a folder, or give --format."
    )
