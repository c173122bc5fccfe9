"""Jest, Vitest, Mocha and `node --test`, to which `NODE_OPTIONS` adds a reporter."""

import re

from ralph.gates.runners import probing
from ralph.gates.runners.launch import Launch
from ralph.gates.runners.runner import Reader, Runner

SUFFIXES = (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts")
_NODE_TEST = r"\b(?:node|tsx)\b[^;&|\n]* --test(?![\w-])"


class Node(Runner):
    program = re.compile(rf"\b(?:jest|vitest|mocha)\b|{_NODE_TEST}")

    def is_used(self, launch: Launch) -> bool:
        return launch.has("package.json") or launch.mentions(r"\b(?:node|npm|npx|pnpm|yarn|jest|vitest|mocha)\b")

    def prepare(self, launch: Launch) -> Reader:
        probing.brief(launch, "node")
        launch.probe("node-probe.cjs", "node-probe.cjs")
        launch.probe("vitest.mjs", "vitest.mjs")
        words = [f'--require="{launch.probe("node.cjs", "node.cjs")}"']
        if launch.mentions(_NODE_TEST):
            reporter = launch.probe("node-test.cjs", "node-test.cjs")
            words += [f'--test-reporter="{reporter}"', "--test-reporter-destination=stdout"]
            if not launch.mentions("--test-reporter"):
                words.append("--test-reporter=spec")
            if not launch.mentions("--test-reporter-destination"):
                words.append("--test-reporter-destination=stdout")
        launch.add_options("NODE_OPTIONS", *words)
        return probing.Records(launch, "node")

    def narrow(self, launch: Launch) -> None:
        probing.narrow(launch, "node", SUFFIXES)
