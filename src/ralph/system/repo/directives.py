"""Words in a commit's message that a forge or a CI service would take for an order."""

import re

_SERVICE = r"(?:ci|cd|actions|build|checks?|azp|azurepipelines|travis\w*|appveyor|netlify|vercel)"
_SKIP_MARK = re.compile(rf"\[(\s*(?:(?:skip|no)[\s_-]*{_SERVICE}|{_SERVICE}[\s_-]*skip)\s*)\]", re.IGNORECASE)
_SKIP_TRAILER = re.compile(r"(skip-checks|request-checks)\s*:", re.IGNORECASE)
_AZURE_MARK = re.compile(r"\*{3,}(NO_CI)\*{3,}", re.IGNORECASE)
_VERB = r"(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?)"
_REFERENCE = r"(?:[\w./-]*[#!]\d+|GH-\d+|https?://\S+?/(?:issues|pulls?|merge_requests|work_items)/\d+|GL-\d+)"
_CLOSING = re.compile(rf"\b({_VERB}(?::\s*|\s+)(?:issues?\s+)?)({_REFERENCE})", re.IGNORECASE)


def disarm(text: str) -> str:
    """Reword text so that, in a commit, it neither skips CI nor closes an issue. It still reads the same."""
    text = _SKIP_MARK.sub(r"(\1)", text)
    text = _SKIP_TRAILER.sub(r"\1 =", text)
    text = _AZURE_MARK.sub(r"\1", text)
    return _CLOSING.sub(r"\1(see \2)", text)
