"""RSpec, Minitest and test-unit, also under Rake and Rails, into which `RUBYOPT` loads a probe."""

from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.probing import ProbedRunner


class RubyTests(ProbedRunner, frozen=True):
    def adjust(self, launch: Launch) -> None:
        super().adjust(launch)
        probe = launch.probe("ruby/ralph_probe.rb")
        if " " in str(probe):  # `RUBYOPT` knows no quotes
            launch.add_to_path("RUBYLIB", probe.parent)
            launch.add_options("RUBYOPT", "-rralph_probe")
        else:
            launch.add_options("RUBYOPT", f"-r{probe}")
