"""One folder per file format. Each defines `FILE_FORMAT`, and is found by being here."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from resolver_gen.link.atoms import LinkError
from resolver_gen.link.file_format import FileFormat
from resolver_gen.link.library import Library


@cache
def file_formats() -> dict[str, FileFormat]:
    folders = (module.name for module in iter_modules(__path__) if module.ispkg)
    found = (import_module(f"{__name__}.{folder}").FILE_FORMAT for folder in folders)
    return {each.name: each for each in found}


def format_of(content: bytes) -> FileFormat | None:
    return next((each for each in file_formats().values() if each.recognises(content)), None)


def read_library(content: bytes, base: int = 0) -> Library:
    if not (found := format_of(content)):
        titles = " or ".join(each.title for each in file_formats().values())
        raise LinkError(f"it is not a well-formed {titles} library")
    return found.read(content, base)
