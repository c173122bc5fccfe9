"""unittest and Django's runner, which a `sitecustomize` module watches."""

import re

from ralph.verify.runners.launch import Launch
from ralph.verify.runners.readers import Records
from ralph.verify.runners.runner import Reader, Runner


class Unittest(Runner):
    program = re.compile(r"unittest|manage\.py test")

    def prepare(self, launch: Launch) -> Reader:
        launch.command = re.sub(r"\bPYTHONPATH=", "PYTHONPATH=$RALPH_SCRATCH/python:", launch.command)
        launch.add_to_path("PYTHONPATH", launch.probe("sitecustomize.py", "python").parent)
        return Records(launch, "unittest")

    def narrow(self, launch: Launch) -> None:
        """unittest runs whole."""
