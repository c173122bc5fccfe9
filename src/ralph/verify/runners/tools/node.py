"""Jest, Vitest, Mocha and `node --test`, to which `NODE_OPTIONS` adds a reporter."""

import re

from ralph.verify.runners.launch import Launch
from ralph.verify.runners.readers import Records
from ralph.verify.runners.runner import Reader, Runner

_NODE_TEST = r"\b(?:node|tsx)\b[^;&|\n]* --test(?![\w-])"


class Node(Runner):
    program = re.compile(rf"\b(?:jest|vitest|mocha)\b|{_NODE_TEST}")

    def is_used(self, launch: Launch) -> bool:
        return launch.has("package.json") or launch.mentions(r"\b(?:node|npm|npx|pnpm|yarn|jest|vitest|mocha)\b")

    def prepare(self, launch: Launch) -> Reader:
        words = [f'--require="{launch.probe("node.cjs", "node")}"']
        if launch.mentions(_NODE_TEST):
            reporter = launch.probe("node-test.cjs", "node")
            words += [f'--test-reporter="{reporter}"', "--test-reporter-destination=stdout"]
            if not launch.mentions("--test-reporter"):
                words.append("--test-reporter=spec")
            if not launch.mentions("--test-reporter-destination"):
                words.append("--test-reporter-destination=stdout")
        launch.add_options("NODE_OPTIONS", *words)
        return Records(launch, "node")

    def narrow(self, launch: Launch) -> None:
        launch.env["RALPH_ONLY"] = "\n".join(launch.only.all_files)
