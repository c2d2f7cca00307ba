"""LEB128: the numbers of varying length that unwind tables and Mach-O's loader tables hold."""

from resolver_gen.link.atoms import signed

_MORE, _BITS = 0x80, 7


class Cursor:
    """Reads bytes, numbers and names, and moves past each."""

    def __init__(self, image: bytes, position: int = 0) -> None:
        self.image, self.position = image, position

    def byte(self) -> int:
        self.position += 1
        return self.image[self.position - 1]

    def leb128(self, *, sign: bool = False) -> int:
        value = shift = 0
        while True:
            byte = self.byte()
            value |= (byte & ~_MORE) << shift
            shift += _BITS
            if byte < _MORE:
                return signed(value, shift) if sign else value

    def name(self) -> str:
        start, self.position = self.position, self.image.index(0, self.position) + 1
        return self.image[start : self.position - 1].decode("latin-1")


def leb128(value: int, *, sign: bool = False) -> bytes:
    bits = (~value if value < 0 else value).bit_length() + sign
    groups = [value >> shift & (_MORE - 1) for shift in range(0, bits or 1, _BITS)]
    return bytes([*(group | _MORE for group in groups[:-1]), groups[-1]])
