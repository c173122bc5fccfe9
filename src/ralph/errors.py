"""The one exception for failures that Ralph expects. Anything else is a bug."""


class RalphError(Exception):
    """A failure the user can act on: what went wrong, and what to do about it."""

    def __init__(self, cause: str, cure: str = "") -> None:
        super().__init__(cause, cure)
        self.cause = cause
        self.cure = cure

    def __str__(self) -> str:
        return f"{self.cause} {self.cure}".strip()
