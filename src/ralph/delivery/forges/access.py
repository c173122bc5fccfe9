"""Trying a token's permissions before anything is spent."""

from collections.abc import Iterable

from ralph.delivery.forges.http import Refused
from ralph.delivery.forges.model import Permission
from ralph.errors import RalphError


def probe(permissions: Iterable[Permission]) -> list[str]:
    """Try each permission. Raises one error for all that are needed and lacking, and returns warnings for the rest."""
    needed: list[tuple[Permission, Refused]] = []
    warnings = []
    for permission in permissions:
        try:
            permission.attempt()
        except Refused as refusal:
            if refusal.status not in (403, 404, 410):
                raise
            if permission.loss:
                warnings.append(f"The token may not {permission.purpose}, so {permission.loss}. {_cure([permission])}")
            else:
                needed.append((permission, refusal))
    if needed:
        purposes = ", nor ".join(permission.purpose for permission, _ in needed)
        cure = _cure([permission for permission, _ in needed])
        if needed[0][1].status == 404:
            cure = f"Check the repository's name, and that the token can see it. {cure}"
        raise RalphError(f"The token may not {purposes}. {needed[0][1].cause}", cure)
    return warnings


def _cure(permissions: list[Permission]) -> str:
    return f"It needs {'; '.join(dict.fromkeys(permission.grant for permission in permissions))}."
