"""The checks and the dev servers that the packages would have by the conventions of their toolchains."""

from collections.abc import Iterator

from msgspec.structs import replace

from ralph.commands import hooks, make
from ralph.commands.shell import Call, in_folder
from ralph.commands.survey import Survey
from ralph.commands.trace import CHECKS, Tracer
from ralph.config.quality import Service
from ralph.ecosystems import catalog, vocabulary
from ralph.ecosystems.toolchain import DefaultGate, Toolchain
from ralph.gates.detection import packages
from ralph.gates.detection.coverage import Coverage
from ralph.gates.detection.model import FoundCheck, Refusal
from ralph.gates.detection.picking import Picker, splits

_TASK_RUNNERS = {"make": "[Mm]akefile|GNUmakefile", "just": make.JUSTFILES}
_PAGES = r"(?!docs?/|coverage/|tests?/).*\.(?:html|[jt]sx|vue|svelte|astro|erb|ejs|pug|hbs|njk|jinja2?|blade\.php)"


class Conventions:
    """The conventional checks of one project. Those that call a script are followed, like the commands of CI."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self.refused: list[Refusal] = []  # the parts of their scripts that must not run
        self.shallow: set[tuple[str, str]] = set()  # as `Coverage` takes it
        # Every check on offer, whether the project has set it up or not.
        self.candidates = [each for toolchain in catalog.toolchains() for each in self._of_toolchain(toolchain)]
        if not any(each.family == "tests" and each.in_use and not each.missing for each in self.candidates):
            self._add_task_runner()

    def of_hooked_tasks(self) -> list[FoundCheck]:
        """List the linters that a hook runs through a task of the project, such as `make lint`."""
        project, picker = self._tracer.project, Picker(self._tracer)
        for call in hooks.pre_commit_hooks(project).values():
            trace = self._tracer.trace(Call(call.words))
            is_task = trace.script and trace.script.name not in project.paths  # a script file expects the files' names
            if is_task and trace.family in CHECKS:
                picker.add(trace)
        return [pick for pick in picker.picks if not pick.missing and pick.family not in ("tests", "build")]

    def of_pre_commit(self) -> Iterator[FoundCheck]:
        """Yield a check through pre-commit for each known tool that a hook runs. Its label is the tool."""
        missing = self._tracer.project.lacks("pre-commit")
        for name, call in hooks.pre_commit_hooks(self._tracer.project).items():
            hook, command = self._tracer.trace(call), f"pre-commit run {name} --all-files"
            if hook.family in CHECKS and hook.tool:
                trace = self._tracer.follow(command)[-1]
                yield FoundCheck(
                    family=hook.family,
                    command=command,
                    trace=trace,
                    label=hook.tool,
                    missing=missing,
                )

    def _of_toolchain(self, toolchain: Toolchain) -> Iterator[FoundCheck]:
        """A package gets no check that one further out already runs for it."""
        project, outer = self._tracer.project, Coverage(self._tracer, shallow=self.shallow)
        for place in dict.fromkeys(["", *packages.of_toolchain(project, toolchain)]):
            found = []
            for offer in toolchain.offers(project.at(place)):
                found += [each for each in self._vetted(offer, place, toolchain.name) if not outer.has(each.trace)]
                if not offer.covers_nested:
                    self.shallow.add((place, offer.family))
            outer.add(each.trace for each in found if each.in_use)
            yield from found

    def _add_task_runner(self) -> None:
        for program, file in _TASK_RUNNERS.items():
            if self._tracer.project.says(file, r"^test\s*:"):
                offer = DefaultGate("tests", f"{program} test", missing=self._tracer.project.lacks(program))
                if task := self._vetted(offer, "", program):
                    others = [each for each in self.candidates if each.family != "tests" or each.place]
                    self.candidates = others + task
                return

    def _vetted(self, offer: DefaultGate, place: str, label: str) -> list[FoundCheck]:
        """Give the offer itself, or what remains of its script without the parts that must not run."""
        trace = self._tracer.follow(offer.command, place)[-1]  # of a chain, the last command is the check
        if not trace.script or not (trace.objection or splits(trace)):
            whole = FoundCheck(
                family=offer.family,
                command=offer.command,
                trace=trace if trace.family in CHECKS else replace(trace, family=offer.family),
                label=label,
                in_use=bool(offer.in_use),
                missing=offer.missing,
            )
            return [whole]
        picker = Picker(self._tracer)
        picker.add(trace)
        if offer.in_use:
            self.refused += picker.refused
        return [
            replace(pick, label=label, in_use=bool(offer.in_use)) for pick in picker.picks if pick.family != "build"
        ]


def dev_servers(project: Survey) -> list[Service]:
    """List the dev servers of the packages, if the project has any page for them to serve."""
    if not project.find(_PAGES):
        return []
    return [
        Service(name="web", command=in_folder(place, command), pages=("/",))
        for place in dict.fromkeys(["", *packages.folders(project)])
        for each in vocabulary.scripts()
        if (command := each.dev_server(project.at(place)))
    ]
