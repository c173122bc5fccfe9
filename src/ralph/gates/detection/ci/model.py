"""A CI job, whichever service runs it."""

from msgspec import Struct

from ralph.commands.survey import Table, as_list, as_table

UNKNOWN = "${UNKNOWN}"  # stands for a value that only the service has
SECRET = "${SECRET}"


class Step(Struct, frozen=True, kw_only=True):
    """A shell script in a job."""

    script: str
    place: str = ""  # the folder that it starts in
    env: dict[str, str] = {}  # its own variables
    is_conditional: bool = False


class Job(Struct, frozen=True, kw_only=True):
    """Steps that run in order on one machine. Each row of a matrix is a job."""

    file: str
    name: str
    steps: list[Step]
    env: dict[str, str] = {}
    services: tuple[str, ...] = ()  # the containers that run beside it, such as a database
    actions: tuple[str, ...] = ()  # the ready-made steps that it uses


def variables(node: object) -> dict[str, str]:
    """A table of variables. GitLab may give one as a table with a `value`."""
    table = merged(node)
    return {name: str(as_table(value).get("value", value)) for name, value in table.items()}


def merged(node: object, depth: int = 0) -> Table:
    """A table with the keys of those that YAML's `<<` merges into it."""
    table = as_table(node)
    inherited: Table = {}
    if depth < 4:
        for parent in as_list(table.get("<<"))[:10]:
            inherited = merged(parent, depth + 1) | inherited
    return inherited | {key: value for key, value in table.items() if key != "<<"}
