"""Writes the example model's text files, for one fixed target so that every machine agrees."""

import shutil
import sys
import tempfile
from pathlib import Path

import resolver_gen
from resolver_gen.manifest import LITERT_RELEASES

GENERATED = Path(__file__).parents[1] / "generated"


def render(folder: Path) -> None:
    model, release = GENERATED / "example.tflite", LITERT_RELEASES[-1]
    target = resolver_gen.Target("linux-x86_64", litert_version=release)
    with tempfile.TemporaryDirectory() as scratch:
        resolver_gen.build(model, Path(scratch, "resolver.py"), target=target, validation=None)
        shutil.copy(Path(scratch, "resolver.py"), folder)
    resolver_gen.write_cpp(
        model, folder / "selected_ops.cc", litert_version=release, validation=None
    )
    resolver_gen.write_micro(model, folder / "resolver.h", validation=None)


if __name__ == "__main__":
    render(Path(sys.argv[1]) if sys.argv[1:] else GENERATED)
