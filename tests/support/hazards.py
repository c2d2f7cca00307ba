"""Models whose tensors move, and a heap on which a stale pointer shows."""

from zoo import Graph, Spec

# Freed memory is overwritten at once or, if it is large, unmapped.
PERTURBED_HEAP = {
    "MALLOC_PERTURB_": "165",
    "MALLOC_MMAP_THRESHOLD_": "32768",
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
    "PYTHONMALLOC": "debug",
    "PYTHONFAULTHANDLER": "1",
}


def where():
    """The size of its output follows from the values of its input."""
    g = Graph()
    mask = g.input("bool", [1], name="mask", dynamic=(0,))
    found = g.op("WHERE", mask, Spec("int64", [1, 1], dynamic=(0,)), name="found")
    return g.build(found, signature="where")


def filler():
    """Its shapes stay, but a larger `size` makes invoking grow the arena, and so move the input."""
    g = Graph()
    size = g.input("int32", [1], name="size")
    ones = g.op("FILL", [size, g.constant(1.0)], Spec("float32", [1], dynamic=(0,)))
    return g.build(g.op("NEG", ones, name="y"), signature="fill")


def fan(outputs=1):
    """Output n is its input plus n. Tensor 1 is the first of those constants."""
    g = Graph()
    x = g.input("float32", [1], name="x", dynamic=(0,))
    sums = [g.op("ADD", [x, g.constant([float(n)])], name=f"y{n}") for n in range(outputs)]
    return g.build(sums, signature="fan")


def tally():
    """Adds each input to a resource variable."""
    g = Graph()
    total = Spec("float32", [4])

    def handle(graph):
        return graph.op("VAR_HANDLE", [], Spec("resource"), container="", shared_name="total")

    init = g.subgraph()
    init.op("ASSIGN_VARIABLE", [handle(init), init.constant(total)], [])
    step = g.input(total.like(name="step"))
    g.op("CALL_ONCE", [], [], init_subgraph_index=init.finish([]))
    variable = handle(g)
    updated = g.op("ADD", [g.op("READ_VARIABLE", variable, total), step], name="total")
    g.op("ASSIGN_VARIABLE", [variable, updated], [])
    return g.build(updated, signature="tally")
