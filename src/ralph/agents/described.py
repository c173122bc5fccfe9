"""The adapter that follows a program's description."""

from collections.abc import Sequence

from ralph.agents.adapter import Adapter
from ralph.agents.model import Request
from ralph.agents.programs import Program
from ralph.system import template


class Described(Adapter):
    def __init__(self, known: Program, key: str) -> None:
        """`key` is the setting that messages name for the command."""
        self._known = known
        self._setting = key
        self.words = template.words(known.command, key)
        self.program = self.words[0]
        self.install = known.install or f"Install it, name its command in `{key}`"
        self.login = known.login or f"Run `{self.program}` and log in, or set a valid API key."
        self.reports_cost = known.reports_cost
        self.efforts = known.efforts if "{effort}" in str(known.command) else ()

    def command(self, request: Request) -> list[str]:
        words = [*self.words, *(self._known.read_only if request.read_only else self._known.working)]
        if request.independent:
            words += self._known.independent
        return self._filled(words, request)

    def _filled(self, command: Sequence[str], request: Request, **more: str) -> list[str]:
        return self._fill(
            command, model=request.model, effort=request.effort, folder=str(request.folder.absolute()), **more
        )


class Wrapper(Described):
    """An agent whose command line is a setting. `like` is the adapter of the program behind it, if Ralph has one."""

    has_version = False

    def __init__(self, known: Program, key: str, like: Adapter | None) -> None:
        super().__init__(known, key)
        self.like = like or Described(known, key)
        self.install = self.like.install
