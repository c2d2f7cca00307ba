"""Writes a DLL, and its import library."""
