"""Turns a selection into files, and puts them in place."""
