"""Seeded damage to files."""

_TROUBLE = [
    b"\0",
    b"\xff\xff\xff\x7f",
    b"\xff\xff\xff\xff",
    b'"',
    b"'",
    b"/*",
    b"\\",
    b"(",
    b"}",
    b"\n#endif\n",
]


def mutated(rng, content):
    """Flip a bit, overwrite a few bytes, drop a few, or cut the file short, up to three times."""
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at, kind = rng.randrange(len(content)), rng.random()
        if kind < 0.5:
            content[at] ^= 1 << rng.randrange(8)
        elif kind < 0.85:
            piece = rng.choice(_TROUBLE)
            content[at : at + len(piece)] = piece
        else:
            del content[at + 1 : at + rng.choice([2, 9, len(content)])]
    return bytes(content)
