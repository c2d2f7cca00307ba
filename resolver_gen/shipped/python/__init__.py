"""The parts of `resolver.py`. They run on Python 3.9 and later, with or without numpy."""
