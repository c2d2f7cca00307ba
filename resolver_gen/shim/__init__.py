"""The host's side of the shim in `shipped/shim/`: what it exports, needs, overrides and is told."""
