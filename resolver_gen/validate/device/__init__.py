"""Runs an Android library on a phone or an emulator."""
