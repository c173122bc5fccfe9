"""unittest and Django's runner, which a `sitecustomize` module watches."""

import re

from ralph.gates.runners import probing
from ralph.gates.runners.launch import Launch
from ralph.gates.runners.runner import Reader, Runner
from ralph.gates.runners.tools import python


class Unittest(Runner):
    program = re.compile(r"unittest|(?:manage\.py|django(?:-admin)?)\W+test\b|run_?tests\.py")
    manifests = ("manage.py",)

    def prepare(self, launch: Launch) -> Reader:
        probing.brief(launch, "unittest")
        python.add_module(launch, "sitecustomize")
        return probing.Records(launch, "unittest")

    def narrow(self, launch: Launch) -> None:
        probing.narrow(launch, "unittest", (".py",))
