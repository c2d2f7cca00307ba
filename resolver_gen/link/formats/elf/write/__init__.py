"""Writes shared libraries, static archives and debug files."""
