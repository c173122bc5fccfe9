"""What the tables of `ralph.toml` are made of. A setting's docstring becomes its line in the reference."""

from typing import Annotated, dataclass_transform

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]
Natural = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(gt=0)]
AmountOrZero = Annotated[float, Meta(ge=0)]
Texts = tuple[str, ...]


@dataclass_transform(frozen_default=True)  # msgspec hands `frozen` down, which type checkers must be told
class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass
