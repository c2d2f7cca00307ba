"""Runs resolver-gen as if the toy folders lay in its package."""

from importlib import import_module
from pathlib import Path

for package, folder in (
    ("platforms", "platforms"),
    ("link.formats", "file_formats"),
    ("backends", "backends"),
):
    import_module(f"resolver_gen.{package}").__path__.append(str(Path(__file__).with_name(folder)))
import_module("resolver_gen.cli").main()
