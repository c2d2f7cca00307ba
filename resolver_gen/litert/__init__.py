"""What resolver-gen knows about LiteRT: where to get it, what to keep of it, and what to cut."""
