"""Reads a Python resolver's syntax tree."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from resolver_gen.errors import InputError
from resolver_gen.existing.build_record import upgraded
from resolver_gen.existing.entries import (
    Build,
    Condition,
    Conditions,
    Entry,
    Gap,
    Place,
    Resolver,
    ResolverFile,
)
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
    found = [*_calls(functions[-1] if functions else module)]
    if not found and not functions:
        raise InputError(
            f"{printable(path)}: it has no RegisterSelectedOps, and no AddBuiltin or AddCustom "
            "call. Give the file that registers the ops."
        )
    build = upgraded(literal_table(module, "BUILD"))
    unlisted, dropped = build.get("custom_ops"), build.get("without_fallback")
    return ResolverFile(
        path,
        [
            Resolver(
                "python",
                sorted((e for e in found if isinstance(e, Entry)), key=lambda e: e.place.line),
                gaps=[gap for gap in found if isinstance(gap, Gap)],
            )
        ],
        left_out={
            op: set(str(traits).split(", "))
            for op, traits in literal_table(module, "LEFT_OUT").items()
        },
        unlisted_ops=unlisted if isinstance(unlisted, list) else None,
        without_fallback=dropped if isinstance(dropped, list) else [],
        build=_build(build, literal_table(module, "BUILT_FOR")),
    )


def _build(table: dict[str, Any], types: dict[str, Any]) -> Build | None:
    def names(key: str) -> list[str]:
        return [*map(str, value)] if isinstance(value := table.get(key), list) else []

    libraries = table.get("libraries")
    if not {"litert", "xnnpack", "trimmed"} <= table.keys() or not isinstance(libraries, dict):
        return None
    return Build(
        str(table["litert"]),
        {str(platform): str(name) for platform, name in libraries.items()},
        bool(table["xnnpack"]),
        bool(table["trimmed"]),
        {op: str(words).split(", ") for op, words in types.items()},
        names("spare_ops"),
        names("signatures"),
    )


def registered_lines(module: ast.Module, path: Path) -> list[Entry]:
    """Return the lines of a generated resolver, for a check that must know them all."""
    (resolver,) = read_python_resolver(module, path).resolvers
    unread: list[Gap | Entry] = [
        *resolver.gaps,
        *(entry for entry in resolver.entries if entry.versions is None),
    ]
    if unread:
        raise InputError(
            f"{printable(path)}: {unread[0].place}: its op or version is computed. "
            "Write it out, or generate the file again."
        )
    return resolver.entries


def _calls(root: ast.AST) -> Iterator[Entry | Gap]:
    pending: list[tuple[ast.AST, Conditions]] = [(root, ())]
    while pending:
        node, conditions = pending.pop()
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in _METHODS:
            yield _entry(node, conditions)
        if not isinstance(node, ast.If):
            pending += [(child, conditions) for child in ast.iter_child_nodes(node)]
            continue
        for answer, branch in ((True, node.body), (False, node.orelse)):
            said = f"if the test on line {node.lineno} is {str(answer).lower()}"
            if not isinstance(node.test, ast.Constant):
                side = Condition(str(node.lineno), answer, said)
                pending += [(child, (*conditions, side)) for child in branch]
            elif bool(node.test.value) == answer:
                pending += [(child, conditions) for child in branch]


def _entry(call: ast.Call, conditions: Conditions) -> Entry | Gap:
    place, is_builtin = Place(call.lineno), getattr(call.func, "attr", None) == "AddBuiltin"
    match call.args[:1]:
        case [ast.Constant(value=str() as name)]:
            op = name.removeprefix("BuiltinOperator_")
        case [ast.Constant(value=int() as code)]:
            op = Opcode(code, 1).name
        case [ast.Attribute(attr=name) | ast.Name(id=name)] if is_builtin and _is_op(name):
            op = name.removeprefix("BuiltinOperator_")
        case _:
            return Gap(place, "the op is computed", "a builtin" if is_builtin else "a custom op")
    given = dict(zip(("min_version", "max_version"), call.args[2:], strict=False))
    given |= {k.arg: k.value for k in call.keywords if k.arg and k.arg.endswith("version")}
    numbers = {key: getattr(node, "value", None) for key, node in given.items()}
    low = numbers.get("min_version", numbers.get("version", 1))
    high = numbers.get("max_version", low)
    versions = range(low, high + 1) if isinstance(low, int) and isinstance(high, int) else None
    return Entry(op, place, versions, conditions)


def _is_op(name: str) -> bool:
    return name.removeprefix("BuiltinOperator_").isupper()
