"""Settings for what makes a task done."""

from typing import Annotated, Literal

from msgspec import Meta

from ralph.config.section import Section

BuiltIn = Literal["tests", "lint", "clippy", "format", "types", "docs", "security", "no_allow", "no_todo", "tdd"]
Required = Literal["nothing", "checked", "proven"]
Words = Annotated[str, Meta(pattern=r"\S")]


class Check(Section, frozen=True):
    name: Annotated[Words, Meta(description="What the gate is called in output and in the baseline.")]
    command: Annotated[Words, Meta(description="A shell command, run in the project's folder.")]
    required: Annotated[bool, Meta(description="If false, the gate is reported and stops nothing.")] = True
    paths: Annotated[
        tuple[str, ...], Meta(description="Run it only when one of these changed; patterns as in .gitignore.")
    ] = ()
    report: Annotated[str, Meta(description="The JUnit XML files that the command writes, as a glob.")] = ""
    timeout: Annotated[
        Annotated[float, Meta(gt=0)] | None, Meta(description="Seconds that it may take; by default `timeout`.")
    ] = None


class Service(Section, frozen=True):
    name: Annotated[
        str,
        Meta(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", description="For `web`, gates and agents get WEB_PORT and WEB_URL."),
    ]
    command: Annotated[Words, Meta(description="A shell command that serves on `$PORT`, and stays in the foreground.")]
    ready: Annotated[
        str,
        Meta(pattern=r"^(/[!-~]*)?$", description="A path that answers once it is up; by default the port is tried."),
    ] = ""
    pages: Annotated[
        tuple[Annotated[str, Meta(pattern=r"^/\S*$")], ...],
        Meta(description="Paths to open in Chromium, at desktop and phone width."),
    ] = ()
    timeout: Annotated[float, Meta(gt=0, description="Seconds that it may take to come up.")] = 60

    @property
    def variable(self) -> str:
        """The start of the names of its variables."""
        return self.name.upper().replace("-", "_")


class Quality(Section, frozen=True):
    gates: Annotated[tuple[BuiltIn, ...], Meta(description="Built-in gates, by name.")] = ()
    checks: Annotated[tuple[Check, ...], Meta(description="Your own gates, each a `[[quality.checks]]` table.")] = ()
    prepare: Annotated[
        tuple[Words, ...], Meta(description="Shell commands to run before the gates, such as a code generator.")
    ] = ()
    where: Annotated[
        Literal["auto", "clean", "checkout"],
        Meta(description="Where gates run. `auto` is the clean room, unless the project passes only in its checkout."),
    ] = "auto"
    services: Annotated[
        tuple[Service, ...], Meta(description="Servers for gates and agents, each a `[[quality.services]]` table.")
    ] = ()
    require: Annotated[Required, Meta(description="Refuse a task in which a criterion has less evidence.")] = "nothing"
    mutant_seconds: Annotated[
        float, Meta(ge=0, description="Seconds after which no further mutant of a change is tried; 0 tries none.")
    ] = 120
    holdout: Annotated[
        str, Meta(description="A folder of tests, outside the project, of which agents learn only the names.")
    ] = ""
    optional: Annotated[tuple[str, ...], Meta(description="Gates that are reported and stop nothing, by name.")] = ()
    detect: Annotated[bool, Meta(description="Where no gate is defined, use the checks that the project has.")] = True
    skip_tests: Annotated[bool, Meta(description="Leave out the gates that run tests.")] = False
    skip_security: Annotated[bool, Meta(description="Leave out the gates that look for vulnerabilities.")] = False
    incremental: Annotated[bool, Meta(description="Honour each gate's `paths`; if false, every gate runs.")] = True
    parallel: Annotated[bool, Meta(description="Run one tree's gates side by side, and not in order.")] = False
    quick_seconds: Annotated[
        float, Meta(ge=0, description="A gate that took less runs whole while the agent waits; of others, new tests.")
    ] = 5
    timeout: Annotated[float, Meta(gt=0, description="Seconds that a gate may take.")] = 1800
    jobs: Annotated[int, Meta(ge=1, description="How many workers may run gates at the same time.")] = 4

    def __post_init__(self) -> None:
        variables = [service.variable for service in self.services]
        for variable in variables:
            if variables.count(variable) > 1:
                raise ValueError(f"Two services would get {variable}_PORT; give each a name of its own")


class Judge(Section, frozen=True):
    when: Annotated[
        Literal["always", "unproven", "never"],
        Meta(description="Which claims a second agent reads. A declaration is always judged."),
    ] = "always"
    agent: Annotated[str, Meta(description="The judge's agent; by default `[agent] name`.")] = ""
    model: Annotated[str, Meta(description="The judge's model.")] = ""
