"""How the check fails."""

from resolver_gen.link.atoms import LinkError


class Mismatch(LinkError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the relinked library differs from the original: {what}")
        self.what = what
