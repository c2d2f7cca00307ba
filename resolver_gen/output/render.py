"""Renders the Jinja templates. Each name from a model or a path passes through a filter."""

import json
import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from resolver_gen.assets import ROOT


def _python(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_python, value))}]"
    # JSON's escapes are Python's too, except that it splits large characters into surrogates.
    return json.dumps(value) if isinstance(value, str) and value.isascii() else ascii(value)


def _plain(text: str) -> str:
    """Make text safe in any comment or docstring: no quote, backslash, line break or `*/`."""
    return re.sub(r"[^\w .,:+=@()\[\]-]", "_", text)


def _c_string(text: str) -> str:
    # Octal escapes end after three digits, where hexadecimal ones would swallow what follows.
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda byte: b"\\%03o" % byte[0][0], text.encode())
    return f'"{escaped.decode()}"'


def shipped(name: str) -> str:
    """The whole text of a file in `shipped/`."""
    return files("resolver_gen.shipped").joinpath(name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(ROOT / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"python": _python, "plain": _plain, "c_string": _c_string}
    environment.globals["shipped"] = shipped
    return environment


def render(template: str, **context: object) -> bytes:
    return _environment().get_template(f"{template}.j2").render(context).encode()
