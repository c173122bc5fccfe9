"""Any other CLI, from a command template under `[agents]`."""

from pathlib import Path

from ralph.agents.adapter import EFFORTS, Adapter, Environment, Reader
from ralph.agents.model import Request
from ralph.config.agent import CommandLine, CustomAgent
from ralph.errors import RalphError
from ralph.system import files, template

_ARGUMENT_LIMIT = 120_000  # Linux takes no single argument of more than 128 KiB


class Custom(Adapter):
    """An agent that is a command line. `like` is the adapter whose output the command speaks."""

    has_version = False

    def __init__(self, name: str, settings: CustomAgent, like: Adapter | None) -> None:
        self.settings = settings
        self.like = like
        self.key = f"agents.{name}"
        self.program = template.words(settings.command, f"{self.key}.command")[0]
        self.install = f"Install it, correct `{self.key}.command`"
        self.reports_cost = bool(like and like.reports_cost)
        self.efforts = EFFORTS if "{effort}" in str(settings.command) else ()

    def command(self, request: Request) -> list[str]:
        prompt_file = request.transcript.with_suffix(".prompt.md")
        if self._uses("{prompt_file}", request):
            files.write(prompt_file, request.prompt)
        if self._uses("{prompt}", request) and len(request.prompt.encode()) > _ARGUMENT_LIMIT:
            raise RalphError(
                f"The prompt is too long for `{{prompt}}` in `{self.key}.command`.",
                "Use `{prompt_file}`, or neither: the prompt then arrives on stdin.",
            )
        return template.fill(
            self._template(request),
            f"{self.key}.command",
            model=[request.model] if request.model else [],
            effort=[request.effort] if request.effort else [],
            folder=[str(request.folder.absolute())],
            prompt=[request.prompt.replace("\0", "")],
            prompt_file=[str(prompt_file.absolute())],
        )

    def stdin(self, request: Request) -> str:
        if self._uses("{prompt}", request) or self._uses("{prompt_file}", request):
            return ""
        return super().stdin(request)

    def environment(self, request: Request, inherited: Environment) -> Environment:
        return self.like.environment(request, inherited) if self.like else {}

    def isolate(self, folder: Path) -> None:
        if self.like:
            self.like.isolate(folder)

    def reader(self) -> Reader:
        return self.like.reader() if self.like else Reader()

    def state(self, env: Environment) -> list[Path]:
        return self.like.state(env) if self.like else []

    def _template(self, request: Request) -> CommandLine:
        return (request.read_only and self.settings.read_only_command) or self.settings.command

    def _uses(self, placeholder: str, request: Request) -> bool:
        return any(placeholder in word for word in template.words(self._template(request), f"{self.key}.command"))
