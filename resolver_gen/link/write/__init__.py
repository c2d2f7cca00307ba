"""Turns the live atoms into a file."""
