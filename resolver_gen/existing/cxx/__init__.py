"""Reads C++ resolvers: preprocesses a file, parses it, and follows its code without running it."""
