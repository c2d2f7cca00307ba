"""A garbage collector for linked ELF shared libraries. It knows nothing about LiteRT."""
