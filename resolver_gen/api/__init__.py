"""One module per command: what each does, without any printing."""
