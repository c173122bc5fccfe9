"""Any other CLI, from a command template under `[agents]`."""

from ralph.agents.adapter import Adapter, Reader
from ralph.agents.described import Wrapper
from ralph.agents.model import Request
from ralph.agents.programs import Program
from ralph.config.agent import CommandLine, CustomAgent
from ralph.errors import RalphError
from ralph.system import files

_ARGUMENT_LIMIT = 120_000  # Linux takes no single argument of more than 128 KiB


class Custom(Wrapper):
    """An agent that is a command line, and prints plain text or the events of `like`."""

    def __init__(self, name: str, settings: CustomAgent, like: Adapter | None) -> None:
        super().__init__(Program(command=settings.command), f"agents.{name}.command", like)
        self.settings = settings
        self.install = f"Install it, correct `{self._setting}`"

    def command(self, request: Request) -> list[str]:
        command = self._template(request)
        prompt = request.prompt.replace("\0", "")
        prompt_file = request.transcript.with_suffix(".prompt.md").absolute()
        if "{prompt_file}" in str(command):
            files.write(prompt_file, request.prompt)
        if "{prompt}" in str(command) and len(prompt.encode()) > _ARGUMENT_LIMIT:
            raise RalphError(
                f"The prompt is too long for `{{prompt}}` in `{self._setting}`.",
                "Use `{prompt_file}`, or neither: the prompt then arrives on stdin.",
            )
        return self._filled(command, request, prompt=prompt, prompt_file=str(prompt_file))

    def stdin(self, request: Request) -> str:
        command = str(self._template(request))
        return "" if "{prompt}" in command or "{prompt_file}" in command else super().stdin(request)

    def reader(self) -> Reader:
        return self.like.reader()

    def _template(self, request: Request) -> CommandLine:
        return (request.read_only and self.settings.read_only_command) or self.settings.command
