"""Reads an Android app: its packages, their native libraries, and which of those are runtimes."""
