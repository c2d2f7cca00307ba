"""Models of great size."""

import os
import sys

from ai_edge_litert import schema_py_generated as schema
from zoo import Graph, Spec

from support.tool import COMMAND, run

# A child's peak starts at its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def cost(*arguments, cwd):
    """The seconds and the peak bytes of memory that a run of the tool takes."""
    return [
        *map(
            float, run(sys.executable, "-c", _MEASURE, *COMMAND, *arguments, cwd=cwd).stdout.split()
        )
    ]


def long_chain(count):
    g = Graph()
    x = g.input("float32", [4])
    for _ in range(count):
        x = g.op("NEG", [x])
    return g.build(x)


def write_with_weights(path, size):
    """A sparse file whose weights follow the flatbuffer, as in models over 2 GB."""
    g = Graph()
    g.model.buffers.append(schema.BufferT(offset=4096, size=size))
    table = g.tensor(Spec("float32", [size // 4000, 1000]), buffer=1)
    path.write_bytes(
        g.build(g.op("GATHER", [table, g.input("int32", [1])], Spec("float32", [1, 1000])))
    )
    os.truncate(path, 4096 + size)
