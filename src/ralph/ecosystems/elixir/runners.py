"""`mix test`, to which a wrapper adds a formatter."""

import os

from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.probing import ProbedRunner


class MixTest(ProbedRunner, frozen=True):
    def narrow(self, launch: Launch) -> None:
        selected = {*launch.selected_sources(self.suffixes), *(case.file for case in launch.only.cases)}
        paths = [os.path.relpath(path, launch.place or ".") for path in sorted(selected & launch.survey.paths)]
        own = [path for path in paths if path.endswith(self.suffixes) and not path.startswith("../")]
        launch.is_partial |= self.filter(launch, own)
