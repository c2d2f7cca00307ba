"""Attributes each byte of a slim library to the core, a kernel or a part of XNNPACK."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

from resolver_gen.link import Area, Atom, Graph, Linked
from resolver_gen.litert.cuts import short_name

CORE, XNNPACK, SHARED = "core", "XNNPACK", "shared by kernels"
_ENTRY = re.compile("_ZN6tflite26MaybeCreateXNNPACKDelegate|TfLiteXNNPackDelegate")
_GRAPH = "delegate and graph"
# In both tables, the first pattern that a function's name holds decides.
_OPERATORS = {
    _GRAPH: "^xnnpack::(?!Subgraph::Visit(?!Node))|^xnn_subgraph|_runtime|^TfLite",
    "threads": "pthreadpool|thread_",
    "depthwise convolution": "dwconv|epthwise|vmulcaddc",
    "transposed convolution": "(?i:deconv)|TransposeConv",
    "convolution": "igemm|imatmul|conv(?!ert)|Conv2D|spmm",
    "matrix product": "gemm|matmul|MatMul|matrix_multiply|fully_conn|FullyConn|pack",
    "pooling": "[pP]ool",
    "softmax": "(?i:softmax)|expminusmax",
    "resize": "(?i:bilinear)",
    "reduction": "(?i:reduce)|_rd?(sum|max|min)",
    "conversion": "cvt|convert",
    "binary elementwise": "(?i:binary)|_vr?(add|sub|mul|div|min|max|prelu|sqrdiff|copysign)c?_",
    "unary elementwise": r"(?i:unary)|^init_op$|_lut|_v[a-z0-9]+_ukernel",
    "copy and layout": "(?i:transpose|copy|slice|pad|concat|split|fill|reshapenode|_to_(sp|de))",
}
_FAMILIES = {
    "hybrid": r"q(d|du|p)8|f32_q[bc]\dw|qdu?int8",
    "bfloat16": "bf16|bfloat16",
    "float16": "f16|float16|x16_",
    "int8": "qs8|_s8_|qai8|quantizedIa",
    "uint8": "qu8|_u8_|quantizedIh",
    "8-bit": "_x8_",
    "float32": "f32|_x32_",
}


def owners_of(linked: Linked, kernels: Mapping[str, Atom], *, xnnpack: bool) -> dict[Atom, str]:
    roots = {
        atom for atom, why_live in linked.marks.why_live.items() if not why_live
    } & linked.graph.keys()
    entries = (atom for atom in linked.graph if _ENTRY.match(linked.program.name(atom)))
    delegate = {*entries} if xnnpack else set()  # Without it, the shim's entries only refuse.
    owners = dict.fromkeys(_reach(linked.graph, roots, {*delegate, *kernels.values()}), CORE)
    core = set(owners)
    for name, root in kernels.items():
        for atom in _reach(linked.graph, [root], core):
            owners[atom] = SHARED if atom in owners else name
    return dict.fromkeys(linked.addresses, XNNPACK) | owners


def xnnpack_part(linked: Linked, atom: Atom) -> str:
    """Name the part of XNNPACK that an atom belongs to: an operator and its type family.

    Data and helpers go with the function that keeps them.
    """
    why_live: Atom | None = atom
    while why_live:
        name = short_name(linked.program.name(why_live))
        if why_live.area is Area.CODE and (operator := _first(_OPERATORS, name)):
            family = None if operator in (_GRAPH, "threads") else _first(_FAMILIES, name)
            return f"{operator}, {family}" if family else operator
        why_live = linked.marks.why_live.get(why_live)
    return _GRAPH


def count_bytes(linked: Linked, label: Callable[[Atom], str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    counted_to = 0
    for atom, address in sorted(linked.addresses.items(), key=lambda item: item[1]):
        if atom.area is not Area.BSS:  # Atoms of data may overlap, and each byte counts once.
            counts[label(atom)] += max(0, address + atom.size - max(address, counted_to))
            counted_to = max(counted_to, address + atom.size)
    return counts


def _first(patterns: Mapping[str, str], name: str) -> str | None:
    return next((label for label, pattern in patterns.items() if re.search(pattern, name)), None)


def _reach(graph: Graph, roots: Iterable[Atom], barrier: Collection[Atom]) -> set[Atom]:
    found, pending = set(), list(roots)
    while pending:
        atom = pending.pop()
        if atom not in found and atom not in barrier:
            found.add(atom)
            pending += [ref.atom for ref in graph[atom]]
    return found
