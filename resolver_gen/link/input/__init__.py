"""Reads a library, and answers questions about it. Nothing here changes what it has read."""
