"""What the headings above a line say about it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct

# work: lists things to do. criteria: says when the whole is done. checks: may be either. prose: explains.
Role = Literal["work", "criteria", "checks", "prose", ""]

_SPRINT = re.compile(r"\W*sprint\s+0*(\d{1,9})", re.IGNORECASE)
_PHASE = re.compile(r"\W*phase\s", re.IGNORECASE)
_OPTIONAL = re.compile(r"\W*(?:optional|future|future enhancements|nice[ -]to[ -]have)\W*", re.IGNORECASE)
_NOT_A_WORD = re.compile(r"\([^()]*\)|[\W\d_]+")
_PROSE = (
    "overview|context|background|(?:executive )?summary|introduction|motivation|goals?|objectives?|problem"
    "|problem statement|root cause|current state|scope|assumptions|constraints|requirements|architecture|design"
    "|(?:key |design |technical )*(?:decisions|considerations)|alternatives(?: considered)?|trade offs|edge cases"
    "|notes|references|appendix|glossary|conclusion|timeline|rollback(?: plan)?|dependencies|table of contents"
)
_ROLES: dict[Role, re.Pattern[str]] = {
    "work": re.compile(r"(?:phase|step|sprint|milestone|stage|iteration)s?\b.*"),
    "criteria": re.compile(
        r"(?:\w+ )?(?:definition of done|dod|(?:success|acceptance|exit|completion|done) (?:criteria|metrics))"
        r"|post completion|out of scope|non goals|open questions|risks?(?: and)?(?: mitigations?| assessment)?"
    ),
    "checks": re.compile(
        r".*\b(?:checklist|verification|validation|testing|test plan|prerequisites|progress tracking|review)\b.*"
        r"|progress|status"
    ),
    "prose": re.compile(rf"(?:{_PROSE})(?: (?:and )?(?:{_PROSE}))?"),
}
_WORK = re.compile(
    r"\b(?:open|to ?dos?|tasks?|backlog|remaining|next|bugs|priority|in progress|implementation|steps|plan|changes"
    r"|approach|work)\b"
)


class Section(Struct, frozen=True):
    """A heading and what lies under it. The default is the top of the file."""

    start: int = -1
    level: int = 0
    title: str = ""
    sprint: str = ""
    phase: str = ""
    optional: bool = False
    role: Role = "work"
    parent: "Section | None" = None

    def above(self, level: int) -> "Section":
        """Return the section that a heading of this level would lie in."""
        section = self
        while section.parent and section.level >= level:
            section = section.parent
        return section

    def child(self, start: int, level: int, title: str) -> "Section":
        """Return the section that a heading opens in this one."""
        sprint = _SPRINT.match(title)
        if level == 1 and self.start < 0 and role_of(title) != "criteria":
            role: Role = "work"
        elif self.level > 1 and self.role == "criteria":
            role = "criteria"
        else:
            role = role_of(title) or (self.role if self.level > 1 else "")
        return Section(
            start,
            level,
            title,
            sprint=sprint[1] if sprint else self.sprint,
            phase=title if _PHASE.match(title) else self.phase,
            optional=self.optional or is_optional(title),
            role=role,
            parent=self,
        )

    def lineage(self) -> Iterator["Section"]:
        """Yield this section and those around it, innermost first."""
        section: Section | None = self
        while section:
            yield section
            section = section.parent


@lru_cache(maxsize=1024)
def role_of(title: str) -> Role:
    words = " ".join(_NOT_A_WORD.sub(" ", title[:200].lower()).split())
    for role, pattern in _ROLES.items():
        if pattern.fullmatch(words):
            return role
    return "work" if _WORK.search(words) else ""


def is_optional(title: str) -> bool:
    return bool(_OPTIONAL.fullmatch(title))
