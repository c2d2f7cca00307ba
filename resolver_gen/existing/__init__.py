"""Reads existing resolvers as text, and checks models against them."""
