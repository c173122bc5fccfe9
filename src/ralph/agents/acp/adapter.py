"""The adapter for ACP agents, and the ones that Ralph knows by name."""

import sys
from pathlib import Path

from msgspec import Struct

from ralph.agents.acp.stream import Stream
from ralph.agents.adapter import EFFORTS, Adapter, Environment
from ralph.agents.model import Request
from ralph.config.agent import CommandLine
from ralph.system import template


class Entry(Struct, frozen=True):
    command: CommandLine
    state: tuple[str, ...] = ()  # below the home folder


READY = {
    "auggie": Entry("auggie --acp", (".augment",)),
    "copilot": Entry(
        "copilot --acp --stdio --model {model} --reasoning-effort {effort}", (".copilot", ".cache/copilot")
    ),
    "cursor": Entry("cursor-agent --model {model} acp", (".cursor", ".config/cursor")),
    "gemini-acp": Entry("gemini --acp --model {model}"),
    "goose": Entry("goose acp", (".config/goose", ".local/share/goose", ".local/state/goose")),
    "kimi": Entry("kimi acp", (".kimi",)),
    "kiro": Entry("kiro-cli acp --model {model}", (".kiro", ".local/share/kiro-cli")),
    "opencode-acp": Entry("opencode acp"),
    "qwen": Entry("qwen --acp --model {model}", (".qwen",)),
}


class Acp(Adapter):
    """An agent that speaks ACP.

    `like` is the adapter for the same program's own interface, which knows its settings and its logins.
    """

    has_version = False
    notice = 3.0

    def __init__(self, name: str, entry: Entry, like: Adapter | None) -> None:
        self.entry = entry
        self.like = like
        self.key = f"agents.{name}.acp"
        self.words = template.words(entry.command, self.key)
        self.program = self.words[0]
        self.install = like.install if like else f"Install it, name its command in `{self.key}`"
        self.login = like.login if like else f"Run `{self.program}` and log in, or set a valid API key."
        self.reports_cost = bool(like and like.reports_cost)
        self.efforts = EFFORTS if "{effort}" in str(entry.command) else ()

    def command(self, request: Request) -> list[str]:
        model = [request.model] if request.model else []
        effort = [request.effort] if request.effort else []
        return template.fill(self.words, self.key, model=model, effort=effort, folder=[str(request.folder.absolute())])

    def launcher(self, request: Request) -> list[str]:
        argv = [sys.executable, "-P", "-m", "ralph.agents.acp.client"]
        if request.model and not any("{model}" in word for word in self.words):
            argv.append(f"--model={request.model}")
        if request.read_only:
            argv.append("--read-only")
        return [*argv, "--"]

    def environment(self, request: Request, inherited: Environment) -> Environment:
        return self.like.environment(request, inherited) if self.like else {}

    def isolate(self, folder: Path) -> None:
        if self.like:
            self.like.isolate(folder)

    def reader(self) -> Stream:
        return Stream(self.like.reader() if self.like else None)

    def billing(self, env: Environment, model: str) -> str:
        return self.like.billing(env, model) if self.like else super().billing(env, model)

    def state(self, env: Environment) -> list[Path]:
        own = [Path.home() / path for path in self.entry.state]
        return own + self.like.state(env) if self.like else own
