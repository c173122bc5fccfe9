"""Formats the documents that Ralph writes into a project, since its checks may hold Markdown and JSON to Prettier."""

from pathlib import Path

from ralph import config
from ralph.errors import RalphError
from ralph.system import process
from ralph.system.sandbox import Sandbox

_PROGRAM = "node_modules/.bin/prettier"
_SECONDS = 60


def formatted(folder: Path, path: Path, text: str) -> str:
    """Give a text as the project's own Prettier wants it in a file. Without a working one, it stays as it is."""
    if path.suffix not in (".md", ".json") or not (folder / _PROGRAM).exists():
        return text
    lines: list[bytes] = []
    try:
        sandbox = Sandbox(config.load(folder).sandbox, folder)  # Prettier's settings may be a program
        argv = sandbox.wrap([str(folder / _PROGRAM), "--stdin-filepath", str(path)])
        command = process.Command(
            argv=argv,
            folder=folder,
            env=sandbox.environment(),
            stdin=text.encode(),
            timeout=_SECONDS,
        )
        outcome = process.run(command, lines.append)
    except RalphError:
        return text
    return b"".join(line + b"\n" for line in lines).decode() if outcome.ok and lines else text
