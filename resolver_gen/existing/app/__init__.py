"""Reads an app for Android or iOS: its native code, and which of that is a runtime."""
