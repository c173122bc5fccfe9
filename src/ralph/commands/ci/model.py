"""A CI job, whichever service runs it."""

import json
import re
from collections.abc import Iterable

from msgspec import Struct

from ralph.commands import shell
from ralph.commands.shell import Call
from ralph.commands.survey import Table, as_table

SECRET = "${SECRET}"
_CONDITIONS = (
    *("if", "continue-on-error", "continueOnError", "allow_failure", "when", "unless", "rules", "only", "except"),
    *("filters", "condition", "exclude", "files", "stages", "args", "skip"),
)
_NO_CONDITION = re.compile(r"(?i)(?:error|failure): false$|: (?:\$\{\{ )?(?:always|!cancelled)")
_TARGET_VERSION = re.compile(r"(?<=\bpy)3\d+")  # as in `--py39-plus`; a hook checks no less for a newer one


class Terms(Struct, frozen=True, kw_only=True):
    """The terms on which a job or a step runs."""

    env: dict[str, str] = {}  # its own variables
    conditions: frozenset[str] = frozenset()  # the settings that may keep it from running or failing, as `key: value`
    is_required: bool = True  # an ordinary change has to pass it


class Step(Terms, frozen=True, kw_only=True):
    """A shell script in a job, or a ready-made action."""

    script: str = ""
    action: str = ""
    place: str = ""  # the folder that it starts in


class CiJob(Terms, frozen=True, kw_only=True):
    """Steps that run in order on one machine. Each row of a matrix is a job."""

    file: str
    name: str = ""
    steps: list[Step] = []
    is_on_linux: bool = True
    services: tuple[str, ...] = ()  # the containers that run beside it, such as a database

    def calls(self, step: Step) -> list[Call]:
        """Read one of its steps. The settings of both are caveats, since most of them let an ordinary change run."""
        env = self.env | step.env
        known = {name: value for name, value in env.items() if "$" not in value}
        found = shell.calls(step.script, step.place, known, errexit=True)
        return [call.unless(*self.conditions, *step.conditions).given(env) for call in found]


def conditions(node: Table, keys: Iterable[str] = _CONDITIONS) -> frozenset[str]:
    """List the settings of a job or a step that may keep it from running or failing."""
    settings = [f"{key}: {json.dumps(node[key])}".replace('"', "") for key in keys if key in node]
    return frozenset(_TARGET_VERSION.sub("N", each) for each in settings if not _NO_CONDITION.search(each))


def variables(node: object, key: str) -> dict[str, str]:
    """Read the table of variables under a key. GitLab may give one as a table with a `value`."""
    return {name: str(as_table(value).get("value", value)) for name, value in as_table(node, key).items()}
