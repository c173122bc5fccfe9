"""Regular expressions in data files."""


class Alternatives(str):
    """A regular expression, which a TOML file may give as a list of alternatives. They become one group."""

    @classmethod
    def decode(cls, kind: type, value: str | list[str]) -> "Alternatives":
        """Serve as msgspec's `dec_hook`."""
        return cls(value if isinstance(value, str) else f"(?:{'|'.join(value)})")


NEVER = Alternatives("(?!)")
