"""Builds static programs, and runs them with nothing around them."""

import shutil
from functools import cache
from pathlib import Path

from support.c_programs import ARCHIVE_IN_SDK, OUR_HEADERS, installed, new_folder, program
from support.machines import HOST
from support.needs import require
from support.tool import run

SYSTEM_LIBRARIES = ("-lm", "-lpthread", "-ldl")


def static_program(name, sdk, machine=HOST, flags=("-static",)):
    return program(name, OUR_HEADERS, (*flags, sdk / ARCHIVE_IN_SDK, *SYSTEM_LIBRARIES), machine)


@cache
def _confiner():
    """Root may change its root, and anyone else needs a user namespace for that."""
    for command in (["unshare"], ["unshare", "--map-root-user"]):
        if not run(installed(command[0]), *command[1:], "--root=/", "true", expect=None).returncode:
            return command
    return require(False, "the right to change its root folder")


def in_empty_root(executable, *files):
    """The command that runs a program in a root with only it and the files, and that root."""
    root = new_folder()
    for path in (executable, *files):
        shutil.copy(path, root)
    return [*_confiner(), f"--root={root}", Path("/", executable.name)], root
