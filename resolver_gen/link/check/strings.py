"""Works out the only changes to constants that a request allows: those of its unique strings."""

from collections.abc import Iterator, Mapping

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.input.program import Program
from resolver_gen.link.input.shared_object import SharedObject
from resolver_gen.link.request import Request, unique_name


def expected_image(
    program: Program,
    request: Request,
    output: SharedObject,
    content: bytes,
    copies: Mapping[Atom, int],
) -> bytes:
    """The original's image, with each string's name wherever the output holds all of the string."""
    if not request.unique_strings:
        return program.image
    constants = {atom: address for atom, address in copies.items() if atom.area is Area.CONST}
    found = [
        (string, *place)
        for string in request.unique_strings
        for place in _occurrences(program.library.image, string, constants)
    ]
    # The names are hashes of the file without them.
    unnamed = bytearray(content)
    for string, _, address in found:
        segment = next(segment for segment in output.segments if address < segment.end)
        offset = address - segment.start + segment.offset
        unnamed[offset : offset + len(string)] = string
    names = {string: unique_name(string, bytes(unnamed)) for string in request.unique_strings}
    image = bytearray(program.image)
    for string, start, _ in found:
        image[start : start + len(string)] = names[string]
    return bytes(image)


def _occurrences(
    image: bytes, string: bytes, constants: Mapping[Atom, int]
) -> Iterator[tuple[int, int]]:
    """The old and the new address of each occurrence whose every byte was kept."""
    start = image.find(string)
    while start >= 0:
        end = start + len(string)
        holders = [atom for atom in constants if atom.start < end and start < atom.end]
        if all(any(atom.start <= at < atom.end for atom in holders) for at in range(start, end)):
            yield start, start + constants[holders[0]] - holders[0].start
        start = image.find(string, end)
