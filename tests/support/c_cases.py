"""The models that the programs of cases in `tests/c/` expect in their folder."""

from functools import cache

from zoo import APPS, Graph

from support.c_programs import new_folder
from support.models import add


def scale():
    g = Graph()
    doubled = g.custom("Scale", [g.input("float32", [1, 4], name="x")], raw=b"\2", name="doubled")
    return g.build(g.custom("Scale", [doubled], raw=b"\3", name="y"), signature="scale")


def signatures():
    g = Graph()
    second = g.subgraph()
    x = second.input("float32", [1, 4], name="x", dynamic=(0,))
    second.finish(second.op("MUL", [x, x], name="y"), signature="square")
    x = g.input("float32", [1, 4], name="x", dynamic=(0,))
    return g.build(g.op("ADD", [x, x], name="y"), signature="double")


MODELS = {
    "add": add(),
    "integers": add("int64"),
    "scale": scale(),
    "signatures": signatures(),
    "quantized": APPS["cnn_int8"](),
    "lstm": APPS["lstm_stateful"](),
    "strings": APPS["strings"](),
}


@cache
def models_folder():
    folder = new_folder()
    for name, content in MODELS.items():
        (folder / name).write_bytes(content)
    return folder


def lines_by_case(done):
    """What each case of a program printed. None may have died."""
    cases = [part.splitlines() for part in f"\n{done.stdout}".split("\n== ")[1:]]
    assert [case for case in cases if case[-1].startswith("DIED")] == [], done.stderr
    return {title: lines for title, *lines in cases}
