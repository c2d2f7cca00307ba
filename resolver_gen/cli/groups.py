"""Lets a command take a dataclass of related options as one parameter."""

from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any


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
    return regrouped
