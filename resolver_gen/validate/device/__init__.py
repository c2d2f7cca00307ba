"""Runs a library on an attached device, and compares its outputs with stock's."""
