"""The chain of pointers that a library fills by itself, in place of the loader."""

import struct

CHAIN_HEAD = struct.Struct("<4I")
"""Its own address, that of the chain's first link, and the range that the loader protects."""
CHAIN_LINK = struct.Struct("<2I")
"""A pointer before it is filled: its target, and the distance to the next link, or zero."""
