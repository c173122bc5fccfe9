"""Services that serve the tree under test, from the folder in which its gates run."""

import contextlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from ralph.config import Config
from ralph.gates.place import Place, Site, Subject, Traces
from ralph.gates.services import hosting
from ralph.workspace.dependencies import SetupFailed


class ServedSite(contextlib.ExitStack):
    """A site whose environment also says where its services are. Closing it ends them."""

    def __init__(self, site: Site, config: Config, logs: Path, *, confined: bool) -> None:
        super().__init__()
        self.folder = site.folder
        self._site = site
        self._services = partial(hosting.started, config, site.folder, logs, site.env, confined=confined)

    def start(self) -> None:
        """Start the services. Raises `SetupFailed` if one does not come up."""
        self.hosted = self.enter_context(self._services())
        self.env: Mapping[str, str] = {**self._site.env, **hosting.variables(self.hosted)}
        for each in self.hosted:
            if each.problem:
                command = each.service.command
                cure = f"Make `{command}` serve on `$PORT`, or correct `[[quality.services]]` in ralph.toml."
                raise SetupFailed(command, each.output, each.log, cure, summary=each.problem)

    def tidy(self) -> Traces:
        """Put back the tree's files after a gate."""
        return self._site.tidy()

    def reset(self) -> None:
        """Start afresh, the services too: they may hold what the last gate did, or have died of it."""
        self.close()
        self._site.reset()
        self.start()


@contextlib.contextmanager
def visit(
    place: Place, subject: Subject, logs: Path, *, confined: bool = False, for_pages: bool = False
) -> Iterator[ServedSite]:
    """Hold a folder that is ready for the gates, with the services running in it. Raises `SetupFailed`.

    No gate can need a dev server that the user did not declare, so that one is started only `for_pages`.
    """
    config = subject.defined.config if for_pages or not subject.defined.has_detected_service else Config()
    with place.visit(subject) as site, ServedSite(site, config, logs, confined=confined) as served:
        served.start()
        yield served
