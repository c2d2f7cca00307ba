"""Reads the named builds of `resolver-gen.toml`, or of `[tool.resolver-gen]` in `pyproject.toml`.

A build's keys are the command's own options, so the two cannot drift apart.
"""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

from resolver_gen import backends
from resolver_gen.cli import config_paths
from resolver_gen.errors import InputError
from resolver_gen.text import listed, nearest, printable

FILE_NAME, _PYPROJECT, _TOOL = "resolver-gen.toml", "pyproject.toml", "resolver-gen"
MOST_BYTES = 1_000_000
_FLAG_NAMES = {"form": "format", "platform": "target"}
_OTHER_OUTPUTS = (
    "link-map",
    "symbols",
    *(
        name.replace("_", "-")
        for name, each in backends.all_options().items()
        if each.metadata["is_output"]
    ),
)
_KINDS = {bool: "true or false", float: "a number", list: "a list of strings"}


@dataclass(frozen=True)
class Build:
    """One build of a config file. `groups` has an instance of each group of options."""

    name: str
    models: list[Path]
    groups: dict[type, Any]


def find_config() -> Path | None:
    """Return the nearest config file, in this folder or above."""
    for depth in range(len(Path.cwd().parts)):
        folder = Path(*[os.pardir] * depth)
        if (folder / FILE_NAME).exists():
            return folder / FILE_NAME
        project = folder / _PYPROJECT
        # Another project's file is not ours to find fault with.
        mentions_us = project.is_file() and _TOOL.encode() in project.read_bytes()
        if mentions_us and _settings(project) is not None:
            return project
    return None


def _settings(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise _error(path, f"it is over the limit of {MOST_BYTES:,} bytes. Check the path")
        table = tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise _error(path, f"cannot read it: {error.strerror}. Check the path") from None
    except UnicodeDecodeError:
        raise _error(path, "it is not UTF-8, as TOML must be. Save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        at_fault = content.split(b"\n")[int(line[1]) - 1] if line else content.rpartition(b"\n")[2]
        advice = config_paths.BACKSLASH_ADVICE if b"\\" in at_fault else "Correct it"
        raise _error(path, f"it is not valid TOML: {printable(error)}. {advice}") from None
    tools = table.get("tool")
    if isinstance(tools, dict) and _TOOL in tools:
        return tools[_TOOL]
    return None if path.name == _PYPROJECT else table


def _error(path: Path, message: str) -> InputError:
    return InputError(f"{printable(path)}: {message}.")


def _unknown(key: str, known: Mapping[str, object] | list[str]) -> str:
    return f"the key '{printable(key)}' is unknown. The nearest is '{nearest(key, known)[0]}'"


def read_builds(path: Path, groups: tuple[type, ...]) -> list[Build]:
    settings = _settings(path)
    for key in settings if isinstance(settings, dict) else ():
        if key != "builds":
            raise _error(path, f"{_unknown(key, ['builds'])}, as in [builds.NAME]")
    builds = settings.get("builds") if isinstance(settings, dict) else None
    if not builds or not isinstance(builds, dict):
        table = f"tool.{_TOOL}.builds" if path.name == _PYPROJECT else "builds"
        raise _error(path, f"it names no build. Add [{table}.NAME], with models and an output")
    found = []
    for name, table in builds.items():
        try:
            found.append(_build(name, table, groups, path.parent))
        except ValueError as error:
            raise _error(path, f"build '{printable(name)}': {error}") from None
    return found


def _options(groups: tuple[type, ...]) -> Iterator[tuple[str, tuple[type, str, Any]]]:
    """Yield each flag's name, with its group, its field and its type."""
    for group in groups:
        for field, hint in get_type_hints(group).items():
            kinds = [kind for kind in get_args(hint) if kind is not NoneType] or [hint]
            yield _FLAG_NAMES.get(field, field).replace("_", "-"), (group, field, kinds[0])


def _build(name: str, table: object, groups: tuple[type, ...], folder: Path) -> Build:
    if not isinstance(table, dict):
        raise ValueError("it is not a table. Start it with [builds.NAME]")
    options = dict(_options(groups)) | {"models": (NoneType, "models", list[str])}
    values: dict[type, dict[str, Any]] = {group: {} for group in (*groups, NoneType)}
    for written, value in _upgraded(table).items():
        key = written.replace("_", "-")
        if f"no-{key}" in options:  # `xnnpack = false`, as the API has it.
            key, value = f"no-{key}", not value if isinstance(value, bool) else value
        if key == "device" and isinstance(value, bool):
            if not value:
                continue
            value = ""
        if key not in options:
            raise ValueError(_unknown(written, options))
        group, field, kind = options[key]
        if field in values[group]:
            raise ValueError(f"it gives '{key}' twice. Drop one")
        values[group][field] = _located(key, _typed(key, value, kind), kind, folder)
    if not (models := values.pop(NoneType).get("models")):
        raise ValueError('it has no models. Add models = ["model.tflite"]')
    if "output" not in table:
        raise ValueError('it has no output. Add output = "resolver.py"')
    return Build(name, models, {group: group(**given) for group, given in values.items()})


def _upgraded(table: dict[str, Any]) -> dict[str, Any]:
    """Bring a build of an earlier release up to date. Its `python-version` changed no file."""
    return {key: value for key, value in table.items() if key.replace("_", "-") != "python-version"}


def _typed(key: str, value: Any, kind: Any) -> Any:
    if get_origin(kind) is list:
        kind, value = list, [value] if isinstance(value, str) else value
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return value
    elif issubclass(kind, Enum):
        if value not in (choices := [choice.value for choice in kind]):
            raise ValueError(f"'{key}' must be one of {listed(choices)}")
        return kind(value)
    elif type(value) is {Path: str}.get(kind, kind) or (kind is float and type(value) is int):
        return value if kind is Path else kind(value)
    elif key == "max-bytes" and type(value) is int:
        return str(value)
    raise ValueError(f"'{key}' must be {_KINDS.get(kind, 'a string in quotes')}")


def _located(key: str, value: Any, kind: Any, folder: Path) -> Any:
    """Resolve the paths in a value against the config file's folder."""
    if "\0" in "".join(value if isinstance(value, list) else [str(value)]):
        raise ValueError(f"'{key}' holds a NUL character. Remove it")
    try:
        if key == "models":
            return [path for text in value for path in config_paths.model_paths(text, folder)]
        if key == "output":
            return config_paths.output_path(value, folder)
        if key in _OTHER_OUTPUTS:
            return Path(config_paths.output_path(value, folder))
        if key == "target-python":
            return config_paths.command_line(value, folder)
        return config_paths.input_path(value, folder) if kind is Path else value
    except config_paths.PathError as error:
        raise ValueError(f"'{key}' {error}") from None
