"""Rewrites Flex ops as builtin ones, and says why a model has them."""
