"""Reads existing resolvers as text, and holds models against them."""
