"""RSpec, Minitest and test-unit, also under Rake and Rails, into which `RUBYOPT` loads a probe."""

import re

from ralph.ecosystems.runners import probing
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader, Runner


class RubyTests(Runner):
    program = re.compile(r"\b(?:rspec|rake|rails|ruby|minitest)\b")
    manifests = ("Gemfile", "Rakefile", ".rspec")

    def prepare(self, launch: Launch) -> ResultReader:
        probing.brief(launch, "ruby")
        probe = launch.probe("ralph_probe.rb", "ruby")
        if " " in str(probe):  # `RUBYOPT` knows no quotes
            launch.add_to_path("RUBYLIB", probe.parent)
            launch.add_options("RUBYOPT", f"-r{probe.stem}")
        else:
            launch.add_options("RUBYOPT", f"-r{probe}")
        launch.env["DISABLE_SPRING"] = "1"  # its server would outlive the gate, with this run's probe in it
        return probing.Records(launch, probe="ruby", has_namesakes=True)

    def narrow(self, launch: Launch) -> None:
        probing.narrow(launch, "ruby", (".rb",))


RUNNERS = (RubyTests(),)
