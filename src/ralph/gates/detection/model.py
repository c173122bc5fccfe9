"""What detection finds."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from ralph.commands.shell import UNKNOWN
from ralph.commands.trace import Trace
from ralph.config.quality import Service
from ralph.gates.gate import Gate
from ralph.text import listing, one_line

FAMILIES = ("format", "lint", "clippy", "types", "docs", "security", "tests")  # the built-in gates, cheapest first
_MOST_NAMED = 12

Refusal = tuple[Trace, str]  # a command that is no gate, and the reason


class FoundCheck(Struct, frozen=True, kw_only=True):
    """A command that is safe to run as a gate."""

    family: str
    command: str  # as it runs in the user's checkout, in `place`
    trace: Trace
    label: str  # tells it from others of its family in that folder
    name: str = ""
    in_use: bool = True
    missing: str = ""  # the tool that must be installed first
    prepare: tuple[str, ...] = ()  # the steps before it that build or generate something

    @property
    def place(self) -> str:
        return self.trace.call.place

    @property
    def key(self) -> tuple[str, str, str]:
        """What all the ways to run one check share."""
        return self.place, self.family, self.trace.tool


class LeftOut(Struct, frozen=True):
    """A check of the project that is no gate."""

    command: str
    reason: str  # completes "it ..."
    cure: str = "If tasks should be held to that, add a command for it to the checks in CLAUDE.md."


def needs(tool: str) -> str:
    """Give the reason against a check whose tool is missing."""
    return f"needs `{tool}`, which is not installed"


def sentences(left_out: Iterable[LeftOut]) -> list[str]:
    """Name the checks that are left out, with why and the cure. Those with one reason share a sentence."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in left_out:
        groups[each.reason, each.cure].append(f"`{one_line(each.command.replace(UNKNOWN, '…'), 80)}`")
    return [
        f"Ralph does not run {listing(commands, _MOST_NAMED)}: {'each' if commands[1:] else 'it'} {reason}. {cure}"
        for (reason, cure), commands in groups.items()
    ]


class Detected(Struct, frozen=True, kw_only=True):
    """How a project is checked, beyond the gates that it declares."""

    gates: tuple[Gate, ...] = ()
    prepare: tuple[str, ...] = ()  # commands to run before the gates
    left_out: tuple[LeftOut, ...] = ()
    containers: tuple[str, ...] = ()  # those that CI starts beside the tests
    dev_servers: tuple[Service, ...] = ()
