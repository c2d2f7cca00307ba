"""Writes dylibs, static archives and debug files."""
