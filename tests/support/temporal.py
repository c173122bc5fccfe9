"""A real Temporal dev server on loopback, which can be killed and started again on its database."""

import asyncio
import base64
import json
import re
import socket
import subprocess
from pathlib import Path

from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from ralph.delivery.fleet.client import CONVERTER
from ralph.delivery.fleet.workflow import IssueWorkflow
from support import tools
from support.project import wait_for


class Temporal:
    def __init__(self, folder: Path) -> None:
        self.program = tools.conda("temporalio-cli=1.7.0") / "bin" / "temporal"
        self.folder = folder
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.env = {"TEMPORAL_ADDRESS": f"127.0.0.1:{self.port}", "TEMPORAL_NAMESPACE": "ralph"}
        self._env = {**self.env, "HOME": str(folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error) -> None:
        self.kill()

    def start(self) -> None:
        arguments = f"server start-dev --ip 127.0.0.1 --port {self.port} --headless --namespace ralph".split()
        arguments += ["--db-filename", self.folder / "temporal.db"]
        # The small history makes workflows continue as new within a test.
        for setting in "frontend.enableServerVersionCheck=false", "limit.historyCount.suggestContinueAsNew=150":
            arguments += ["--dynamic-config-value", setting]
        with (self.folder / "temporal.log").open("a") as log:
            self.process = subprocess.Popen([self.program, *arguments], env=self._env, stdout=log, stderr=log)
        if not wait_for(lambda: self.process.poll() is not None or self._answers()) or self.process.poll() is not None:
            self.kill()
            raise AssertionError(f"Temporal did not start:\n{(self.folder / 'temporal.log').read_text()}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, *arguments: str):
        done = self._run(*arguments, "--output", "json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def histories(self, repository: str) -> list[dict]:
        listed = (each["execution"] for each in self.ask("workflow", "list"))
        runs = [run for run in listed if f"{repository}#" in run["workflowId"]]
        return [self.ask("workflow", "show", "-w", run["workflowId"], "-r", run["runId"]) for run in runs]

    def _answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0 and self._run("workflow", "list").returncode == 0

    def _run(self, *arguments: str):
        return subprocess.run([self.program, *arguments], env=self._env, capture_output=True, text=True)


def readable(histories: list[dict]) -> str:
    """With the payloads decoded."""
    text = json.dumps(histories)
    return text + "".join(base64.b64decode(data).decode() for data in re.findall(r'"data": "([^"]*)"', text))


def keep(histories: list[dict], file: Path) -> None:
    """One history a line, fit to be committed: a worker's identity names its machine."""
    lines = "".join(json.dumps(history, separators=(",", ":")) + "\n" for history in histories)
    file.write_text(lines.replace(f"@{socket.gethostname()}", "@worker"))


def replay(histories: list[dict], workflow: type = IssueWorkflow) -> None:
    """Raises if the workflow's code would not have done what a history holds."""

    async def each() -> None:
        replayer = Replayer(workflows=[workflow], data_converter=CONVERTER)
        for history in histories:
            await replayer.replay_workflow(WorkflowHistory.from_json("replayed", history))

    asyncio.run(each())
