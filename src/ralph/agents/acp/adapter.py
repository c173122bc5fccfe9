"""The adapter for ACP agents, and the ones that Ralph knows by name."""

import sys
from pathlib import Path

from msgspec import Struct

from ralph.agents.acp.stream import AcpReader
from ralph.agents.adapter import Adapter, Environment
from ralph.agents.custom import TemplateAdapter
from ralph.agents.model import Request
from ralph.config.agent import CommandLine


class AcpProgram(Struct, frozen=True):
    """How to start an ACP agent, and where it departs from the protocol."""

    command: CommandLine
    state: tuple[str, ...] = ()  # below the home folder
    read_only: tuple[str, ...] = ()  # options that take away the tools that write
    mixes_notices: bool = False  # it sends its own notices and errors as if the model had said them


READY = {
    "antigravity": AcpProgram("agy_acp_server.par" + " --uid=" * (sys.platform == "linux"), (".gemini",)),
    "auggie": AcpProgram("auggie --acp", (".augment",)),
    "copilot": AcpProgram(
        "copilot --acp --stdio --model {model} --reasoning-effort {effort}",
        (".copilot", ".cache/copilot"),
        read_only=("--available-tools=view,grep,rg,glob",),
        mixes_notices=True,
    ),
    "cursor": AcpProgram("cursor-agent --model {model} acp", (".cursor", ".config/cursor"), mixes_notices=True),
    "gemini-acp": AcpProgram("gemini --acp --model {model}"),
    "goose": AcpProgram("goose acp", (".config/goose", ".local/share/goose", ".local/state/goose")),
    "kimi": AcpProgram("kimi acp", (".kimi-code",)),
    "kiro": AcpProgram("kiro-cli acp --model {model}", (".kiro", ".local/share/kiro-cli")),
    "opencode-acp": AcpProgram("opencode acp"),
    "qwen": AcpProgram("qwen --acp --model {model}", (".qwen",)),
}


class Acp(TemplateAdapter):
    """An agent that speaks ACP. `like` knows the settings and the logins of the same program's own interface."""

    notice = 3.0

    def __init__(self, name: str, known: AcpProgram, like: Adapter | None) -> None:
        super().__init__(f"agents.{name}.acp", known.command, like)
        self.known = known
        self.install = like.install if like else f"Install it, name its command in `{self.key}`"
        self.login = like.login if like else f"Run `{self.program}` and log in, or set a valid API key."

    def command(self, request: Request) -> list[str]:
        return [*self.fill(self.known.command, request), *(self.known.read_only if request.read_only else ())]

    def launcher(self, request: Request) -> list[str]:
        argv = [sys.executable, "-P", "-m", "ralph.agents.acp.client"]
        if request.model and "{model}" not in str(self.known.command):
            argv.append(f"--model={request.model}")
        if request.read_only:
            argv.append("--read-only")
        return [*argv, "--"]

    def reader(self) -> AcpReader:
        return AcpReader(super().reader(), mixes_notices=self.known.mixes_notices)

    def billing(self, env: Environment, model: str) -> str:
        return self.like.billing(env, model) if self.like else super().billing(env, model)

    def state(self, env: Environment) -> list[Path]:
        return [*(Path.home() / path for path in self.known.state), *super().state(env)]
