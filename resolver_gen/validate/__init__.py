"""Runs models on real runtimes, each in a process of its own, and compares their outputs."""
