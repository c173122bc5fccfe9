"""The base of every table in `ralph.toml`. A setting's description becomes its line in the reference."""

from msgspec import Struct


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass
