"""Reads a Python resolver's syntax tree."""

import ast
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.entries import Entry, ResolverFile, unreadable
from resolver_gen.existing.source import literal_table
from resolver_gen.model.records import Opcode
from resolver_gen.text import printable

_METHODS = ("AddBuiltin", "AddCustom")


def read_python_resolver(module: ast.Module, path: Path) -> ResolverFile:
    functions = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef) and node.name == "RegisterSelectedOps"
    ]
    entries = [
        _entry(node, path)
        for node in ast.walk(functions[-1] if functions else module)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in _METHODS
    ]
    if not entries and not functions:
        raise InputError(
            f"{printable(path)}: it has no RegisterSelectedOps, and no AddBuiltin or AddCustom "
            "call. "
            "Give the file that registers the ops."
        )
    build = literal_table(module, "BUILD")
    unlisted, dropped = build.get("custom_ops"), build.get("without_fallback")
    return ResolverFile(
        path,
        "python",
        sorted(entries, key=lambda entry: entry.line),
        left_out={
            op: set(str(traits).split(", "))
            for op, traits in literal_table(module, "LEFT_OUT").items()
        },
        unlisted_ops=unlisted if isinstance(unlisted, list) else None,
        without_fallback=dropped if isinstance(dropped, list) else [],
    )


def _entry(call: ast.Call, path: Path) -> Entry:
    match call.args[:1]:
        case [ast.Attribute(attr=name) | ast.Name(id=name) | ast.Constant(value=str() as name)]:
            op = name.removeprefix("BuiltinOperator_")
        case [ast.Constant(value=int() as code)]:
            op = Opcode(code, 1).name
        case _:
            raise unreadable(path, call.lineno, "the op is computed", "Name it directly")

    def version(node: ast.expr) -> int:
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return node.value
        raise unreadable(path, node.lineno, "the version is computed", "Write it as a number")

    versions = dict(zip(("min_version", "max_version"), map(version, call.args[2:]), strict=False))
    versions |= {
        k.arg: version(k.value) for k in call.keywords if k.arg and k.arg.endswith("version")
    }
    low = versions.get("min_version", versions.get("version", 1))
    return Entry(op, call.lineno, low, versions.get("max_version", low))
