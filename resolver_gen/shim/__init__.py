"""The host's side of the shim in `shipped/shim/`: its exports, needs, overrides and table."""
