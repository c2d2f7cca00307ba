"""Lets a command take a dataclass of related options as one parameter and one part of its help."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any

from typer.core import TyperCommand

_COMMON = "Common options"
_MOST_USED = ("output", "platform", "no_fallback", "no_xnnpack", "inputs", "resolver", "strict")
_FIRST = ("Arguments", _COMMON)


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of such a parameter as an option of the command itself."""
    groups, parameters = {}, list[Parameter]()
    for name, parameter in signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[name] = group
            parameters += signature(group).parameters.values()
        else:
            parameters.append(parameter)

    def regrouped(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in signature(group).parameters})
        command(**values)

    regrouped.__doc__ = command.__doc__
    regrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    flat = Signature([parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters])
    vars(regrouped)["__signature__"] = flat
    vars(regrouped)["headings"] = {
        field: group.__doc__ for group in groups.values() for field in signature(group).parameters
    }
    return regrouped


class GroupedHelp(TyperCommand):
    """Lists the most used options first, and then each group's under its docstring."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [param for param in self.params if param.param_type_name == "argument"]
        return ["[OPTIONS]", *(_shown(p) if p.required else f"[{_shown(p)}]" for p in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        headings, sections = getattr(self.callback, "headings", {}), defaultdict(list)
        for param in self.get_params(ctx):
            if param.param_type_name == "argument":
                sections["Arguments"].append((_shown(param), getattr(param, "help", "")))
            elif record := param.get_help_record(ctx):
                heading = (
                    _COMMON if param.name in _MOST_USED else headings.get(param.name, "Options")
                )
                sections[heading].append(record)
        for heading in sorted(
            sections, key=lambda each: _FIRST.index(each) if each in _FIRST else len(_FIRST)
        ):
            with formatter.section(heading):
                formatter.write_dl(sections[heading])


def _shown(argument: Any) -> str:
    return str(argument.metavar or argument.name.upper())
