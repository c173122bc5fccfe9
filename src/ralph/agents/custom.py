"""Any other CLI, from a command template under `[agents]`."""

from pathlib import Path

from ralph.agents.adapter import EFFORTS, Adapter, Environment, Reader
from ralph.agents.model import Request
from ralph.config.agent import CommandLine, CustomAgent
from ralph.errors import RalphError
from ralph.system import files, template

_ARGUMENT_LIMIT = 120_000  # Linux takes no single argument of more than 128 KiB


class TemplateAdapter(Adapter):
    """An agent whose command line is a setting. `like` is the adapter of the program behind it, if Ralph has one."""

    has_version = False

    def __init__(self, key: str, command: CommandLine, like: Adapter | None) -> None:
        self.key = key
        self.like = like
        self.words = template.words(command, key)
        self.program = self.words[0]
        self.efforts = EFFORTS if "{effort}" in str(command) else ()
        self.reports_cost = bool(like and like.reports_cost)

    def fill(self, command: CommandLine, request: Request, **more: list[str]) -> list[str]:
        """Fill in a command's placeholders for a call."""
        model = [request.model] if request.model else []
        effort = [request.effort] if request.effort else []
        folder = [str(request.folder.absolute())]
        return template.fill(command, self.key, model=model, effort=effort, folder=folder, **more)

    def environment(self, request: Request, inherited: Environment) -> Environment:
        return self.like.environment(request, inherited) if self.like else {}

    def isolate(self, folder: Path) -> None:
        if self.like:
            self.like.isolate(folder)

    def reader(self) -> Reader:
        return self.like.reader() if self.like else Reader()

    def state(self, env: Environment) -> list[Path]:
        return self.like.state(env) if self.like else []


class Custom(TemplateAdapter):
    """An agent that is a command line, and prints plain text or the events of `like`."""

    def __init__(self, name: str, settings: CustomAgent, like: Adapter | None) -> None:
        super().__init__(f"agents.{name}.command", settings.command, like)
        self.settings = settings
        self.install = f"Install it, correct `{self.key}`"

    def command(self, request: Request) -> list[str]:
        command = self._template(request)
        prompt_file = request.transcript.with_suffix(".prompt.md").absolute()
        if "{prompt_file}" in str(command):
            files.write(prompt_file, request.prompt)
        if "{prompt}" in str(command) and len(request.prompt.encode()) > _ARGUMENT_LIMIT:
            raise RalphError(
                f"The prompt is too long for `{{prompt}}` in `{self.key}`.",
                "Use `{prompt_file}`, or neither: the prompt then arrives on stdin.",
            )
        return self.fill(command, request, prompt=[request.prompt.replace("\0", "")], prompt_file=[str(prompt_file)])

    def stdin(self, request: Request) -> str:
        command = str(self._template(request))
        return "" if "{prompt}" in command or "{prompt_file}" in command else super().stdin(request)

    def _template(self, request: Request) -> CommandLine:
        return (request.read_only and self.settings.read_only_command) or self.settings.command
