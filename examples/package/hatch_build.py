"""Puts one system's slim library into the wheel: that of the environment variable TARGET.

Without TARGET, the wheel has no library, and serves every other system through the stock runtime.
"""

import ast
import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WHEEL_TAGS = {
    "linux-x86_64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux-aarch64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "macos-arm64": "macosx_11_0_arm64",
    "windows-x86_64": "win_amd64",
}


class SlimLibraryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if target := os.environ.get("TARGET"):
            library = f"classifier/{libraries(Path(self.root, 'classifier/_resolver.py'))[target]}"
            build_data["force_include"][library] = library
            build_data.update(pure_python=False, tag=f"py3-none-{WHEEL_TAGS[target]}")


def libraries(resolver: Path) -> dict[str, str]:
    """Read the name of each system's library, without importing the resolver."""
    statements = ast.parse(resolver.read_bytes()).body
    tables = {ast.unparse(s.targets[0]): s.value for s in statements if isinstance(s, ast.Assign)}
    return ast.literal_eval(tables["BUILD"])["libraries"]
