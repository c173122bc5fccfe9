"""`mix test`, to which a wrapper adds a formatter."""

import os
import re

from ralph.ecosystems.runners import probing
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader, Runner
from ralph.ecosystems.runners.wrapping import wrap

_FORMATTERS = ("--formatter", "ExUnit.CLIFormatter", "--formatter", "RalphProbe")
_VALUED_OPTIONS = r"--(?:only|include|exclude|seed|max-\w+|timeout|partitions|formatter|slowest)"


class MixTest(Runner):
    program = re.compile(r"\bmix test\b")
    manifests = ("mix.exs",)

    def prepare(self, launch: Launch) -> ResultReader:
        probing.brief(launch, "elixir")
        launch.probe("ralph_probe.exs")
        wrap(launch, "mix test", add=[*_FORMATTERS, "--max-failures", "1000000"], start="mix.sh")
        return probing.Records(launch, probe="elixir")

    def narrow(self, launch: Launch) -> None:
        selected = {*launch.selected_sources("_test.exs"), *(case.file for case in launch.only.cases)}
        paths = [os.path.relpath(path, launch.place or ".") for path in sorted(selected & launch.survey.paths)]
        own = [path for path in paths if path.endswith("_test.exs") and not path.startswith("../")]
        if own and not launch.passes_operands("mix test", _VALUED_OPTIONS):
            launch.is_partial = True
            wrap(launch, "mix test", add=own, drop=["--cover"])


RUNNERS = (MixTest(),)
