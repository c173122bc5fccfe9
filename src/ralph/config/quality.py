"""Settings for what makes a task done."""

from typing import Annotated, Literal

from msgspec import Meta

from ralph.config.section import Amount, AmountOrZero, Count, Section, Texts

BuiltIn = Literal["tests", "lint", "clippy", "format", "types", "docs", "security", "no_allow", "no_todo", "tdd"]
Required = Literal["nothing", "checked", "proven"]
Words = Annotated[str, Meta(pattern=r"\S")]


class Check(Section):
    name: Words
    """What the gate is called in output and in the baseline."""
    command: Words
    """A shell command, run in the project's folder."""
    required: bool = True
    """If false, the gate is reported and stops nothing."""
    paths: Texts = ()
    """Run it only when one of these changed; patterns as in .gitignore."""
    report: str = ""
    """The JUnit XML files that the command writes, as a glob."""
    timeout: Amount | None = None
    """Seconds that it may take; by default `timeout`."""


class Service(Section):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
    """For `web`, gates and agents get WEB_PORT and WEB_URL."""
    command: Words
    """A shell command that serves on `$PORT`, and stays in the foreground."""
    ready: Annotated[str, Meta(pattern=r"^(/[!-~]*)?$")] = ""
    """A path that answers once it is up; by default the port is tried."""
    pages: tuple[Annotated[str, Meta(pattern=r"^/\S*$")], ...] = ()
    """Paths to open in Chromium, at desktop and phone width."""
    timeout: Amount = 60
    """Seconds that it may take to come up."""

    @property
    def variable(self) -> str:
        """The start of the names of its variables."""
        return self.name.upper().replace("-", "_")


class Quality(Section):
    gates: tuple[BuiltIn, ...] = ()
    """Built-in gates, by name."""
    checks: tuple[Check, ...] = ()
    """Your own gates, each a `[[quality.checks]]` table."""
    prepare: tuple[Words, ...] = ()
    """Shell commands to run before the gates, such as a code generator."""
    where: Literal["auto", "clean", "checkout"] = "auto"
    """Where gates run. `auto` is the clean room, unless the project passes only in its checkout."""
    services: tuple[Service, ...] = ()
    """Servers for gates and agents, each a `[[quality.services]]` table."""
    require: Required = "nothing"
    """Refuse a task in which a criterion has less evidence."""
    mutant_seconds: AmountOrZero = 120
    """Seconds after which no further mutant of a change is tried; 0 tries none."""
    holdout: str = ""
    """A folder of tests, outside the project, of which agents learn only the names."""
    optional: Texts = ()
    """Gates that are reported and stop nothing, by name."""
    detect: bool = True
    """Where no gate is defined, use the checks that the project has."""
    skip_tests: bool = False
    """Leave out the gates that run tests."""
    skip_security: bool = False
    """Leave out the gates that look for vulnerabilities."""
    incremental: bool = True
    """Honour each gate's `paths`; if false, every gate runs."""
    parallel: bool = False
    """Run one tree's gates side by side, and not in order."""
    quick_seconds: AmountOrZero = 5
    """A gate that took less runs whole while the agent waits; of others, new tests."""
    timeout: Amount = 1800
    """Seconds that a gate may take."""
    jobs: Count = 4
    """How many workers may run gates at the same time."""

    def __post_init__(self) -> None:
        variables = [service.variable for service in self.services]
        for variable in variables:
            if variables.count(variable) > 1:
                raise ValueError(f"Two services would get {variable}_PORT; give each a name of its own")


class Judge(Section):
    when: Literal["always", "unproven", "never"] = "always"
    """Which claims a second agent reads. A declaration is always judged."""
    agent: str = ""
    """The judge's agent; by default `[agent] name`."""
    model: str = ""
    """The judge's model."""
