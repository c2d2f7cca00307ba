"""Works out the oldest chip that a build runs on, from the instructions that it keeps."""

import re
from collections.abc import Iterable, Sequence

from resolver_gen.link import Atom, Binary, Linked, LinkError
from resolver_gen.platforms.platform import Chip

# These kernels are chosen only where the chip has that extension, and so all older ones.
_GUARDED = {
    "sme": r"(xnn|kai)_\w+_(neon)?sme",
    "i8mm": r"(xnn|kai)_\w+_neon_?i8mm",
    "bf16": r"xnn_\w+_neonbf16",
    "dotprod": r"xnn_\w+_neondot|kai_\w+_neon_dotprod|_ZN3ruy\d+\w+NeonDotprod"
    r"|_ZN6tflite14optimized_4bit17NeonRunKernelSDot|_ZN6tflite12tensor_utilsL?\d+Dotprod",
}
# This asks whether there are dot products, and has such a kernel inlined. The rest needs no more.
_GUARDING_ITSELF = {"_ZN6tflite12tensor_utils45NeonSparseMatrixBatchVectorMultiplyAcc": "dotprod"}


def is_unguarded(names: Sequence[str]) -> bool:
    return not all(any(re.match(form, name) for form in _GUARDED.values()) for name in names)


def oldest_chip(binary: Binary, atoms: Iterable[Atom], chips: Sequence[Chip]) -> Chip:
    generations = {name: number for number, chip in enumerate(chips) for name in chip.extensions}
    oldest = 0
    for function in (atom for atom in atoms if atom.start in binary.functions):
        name, extensions = binary.name(function), binary.extensions(function)
        asked = {key for start, key in _GUARDING_ITSELF.items() if name.startswith(start)}
        needed = max(map(generations.__getitem__, extensions - asked), default=0)
        if needed > oldest and needed > _guarded_up_to(binary.names[function.start], generations):
            oldest = needed
    return chips[oldest]


def _guarded_up_to(names: Sequence[str], generations: dict[str, int]) -> int:
    """A function with several names is only as guarded as the least of them."""
    return min(
        max((generations[key] for key, form in _GUARDED.items() if re.match(form, name)), default=0)
        for name in names
    )


def check_chips(linked: Linked, stated: Chip, chips: Sequence[Chip]) -> None:
    """Check the result against the chip that it states, and that it can say so on any other.

    The shim asks about the chip before a guarded call. Constructors run without that, as do
    LiteRT's own C functions for tensors and arrays.
    """
    main = linked.program.main
    if chips.index(oldest_chip(main, linked.graph, chips)) > chips.index(stated):
        raise LinkError(f"it needs a newer chip than the {stated.name} that it would ask for")
    unguarded = {*linked.marks.constructors} | {
        atom
        for atom in linked.graph
        if atom.start in main.functions and re.match("TfLite(?!XNNPack)", main.name(atom))
    }
    unguarded |= {atom for atom in linked.exports.values() if atom.start in main.functions}
    pending = [*unguarded]
    while pending:
        callees = {ref.atom for ref in linked.graph[pending.pop()]} - unguarded
        unguarded |= callees
        pending += callees
    if oldest_chip(main, unguarded, chips) != chips[0]:
        raise LinkError("it could run an instruction that a chip lacks before it has asked")
