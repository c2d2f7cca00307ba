"""Helpers over tree-sitter's C++ syntax trees."""

import operator
import re
from collections.abc import Callable, Iterator
from functools import cache

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from resolver_gen.text import unescape_c

_INTEGER = re.compile(
    r"(-?)(0[xX][\da-fA-F]{1,16}|0[bB][01]{1,64}|[1-9]\d{0,19}|0[0-7]{0,22})[uUlLzZ]*"
)
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_,
    "^": operator.xor, "==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt,
    "<=": operator.le, ">=": operator.ge, ">>": operator.rshift,
    "<<": lambda left, right: left << min(right, 64),
    "/": lambda left, right: int(left / right),
    "%": lambda left, right: left - right * int(left / right),
}  # fmt: skip
_SPELLED_OUT = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "bitor": "|", "bitand": "&"}
_SHOWN = 60


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cpp.language()))


def parse(source: str) -> Node:
    return _parser().parse(source.encode()).root_node


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def shown(node: Node | None) -> str:
    """Return a node's text, short enough for a message."""
    words = " ".join(text(node)[: 10 * _SHOWN].split())
    return words if len(words) <= _SHOWN else f"{words[:_SHOWN]}..."


def part(node: Node | None, *fields: str) -> Node | None:
    for field in fields:
        node = node.child_by_field_name(field) if node else None
    return node


def parts(node: Node | None) -> list[Node]:
    return node.named_children if node else []


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def operator_of(node: Node) -> str:
    symbol = text(part(node, "operator"))
    return _SPELLED_OUT.get(symbol, symbol)


def integer(node: Node) -> int | None:
    if not (found := _INTEGER.fullmatch(text(node).replace("'", ""))):
        return None
    sign, digits = found.groups()
    return int(sign + digits, 8 if digits.isdigit() and digits[0] == "0" else 0)


def string(node: Node) -> str:
    literals = [text(n) for n in descendants(node) if n.type == "string_literal"]
    content = b"".join(unescape_c(literal.partition('"')[2][:-1]) for literal in literals)
    return content.decode(errors="replace")


def binary(symbol: str, left: int, right: int) -> int | None:
    try:
        result = int(_OPERATORS[symbol](left, right))
    except (KeyError, ArithmeticError, ValueError):
        return None
    return result if abs(result) < 2**64 else None


def unary(symbol: str, value: int) -> int | None:
    return {"!": int(not value), "-": -value, "+": value, "~": ~value}.get(symbol)


def constant(node: Node | None) -> int | None:
    """Return the value of an expression of literals.

    A name is unknown, but `0 && NAME` is still 0.
    """
    match node and node.type, node:
        case "number_literal", Node() as literal:
            return integer(literal)
        case "true" | "false" as word, _:
            return int(word == "true")
        case "translation_unit" | "expression_statement" | "parenthesized_expression", _:
            return constant(parts(node)[0]) if len(parts(node)) == 1 else None
        case "unary_expression", Node() as whole:
            value = constant(part(whole, "argument"))
            return None if value is None else unary(operator_of(whole), value)
        case "conditional_expression", _:
            if (choice := constant(part(node, "condition"))) is not None:
                return constant(part(node, "consequence" if choice else "alternative"))
        case "binary_expression", Node() as whole:
            left, right = constant(part(whole, "left")), constant(part(whole, "right"))
            if (symbol := operator_of(whole)) in ("&&", "||"):
                decisive = symbol == "||"
                if any(side is not None and bool(side) == decisive for side in (left, right)):
                    return int(decisive)
                return None if None in (left, right) else int(not decisive)
            if left is not None and right is not None:
                return binary(symbol, left, right)
    return None


def name_parts(node: Node | None) -> tuple[list[str], list[Node]]:
    """Split `a::b<3>` into its names, and the last one's template arguments."""
    match node and node.type:
        case "qualified_identifier":
            names, arguments = name_parts(part(node, "name"))
            return [*name_parts(part(node, "scope"))[0], *names], arguments
        case "template_type" | "template_function" | "template_method":
            return [text(part(node, "name"))], parts(part(node, "arguments"))
        case "type_descriptor":
            return name_parts(part(node, "type"))
        case "class_specifier" | "struct_specifier":
            return name_parts(part(node, "name"))
        case "dependent_name" | "dependent_type":
            return name_parts(parts(node)[-1] if parts(node) else None)
    return [text(node)] if node else [], []


def unwrapped(declarator: Node | None) -> tuple[Node | None, dict[str, Node]]:
    """Return the name that a declarator declares, and the declarators around it, by their kinds."""
    around: dict[str, Node] = {}
    while declarator and declarator.type.endswith("_declarator"):
        around[declarator.type.removeprefix("abstract_").removesuffix("_declarator")] = declarator
        inner = part(declarator, "declarator")
        if not inner and declarator.type.startswith(("reference", "parenthesized", "attributed")):
            inner = next(iter(parts(declarator)), None)
        declarator = inner
    return declarator, around


def specifiers(declaration: Node) -> set[str]:
    kinds = ("storage_class_specifier", "type_qualifier")
    return {text(child) for child in parts(declaration) if child.type in kinds}
