"""Decides what goes into the output. Each pass takes values and returns a new one."""
