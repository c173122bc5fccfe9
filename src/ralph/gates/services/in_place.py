"""Services that serve the tree under test, from the folder in which its gates run."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph.config import Config
from ralph.gates.place import Place, Site, Subject, Traces
from ralph.gates.services import hosting
from ralph.gates.services.hosting import Hosted
from ralph.workspace.dependencies import SetupFailed


class ServedSite:
    """A site whose environment also says where its services are."""

    def __init__(
        self, site: Site, config: Config, logs: Path, running: contextlib.ExitStack, *, confined: bool
    ) -> None:
        self.folder = site.folder
        self.env: Mapping[str, str] = site.env
        self.hosted: list[Hosted] = []
        self._site = site
        self._config = config
        self._logs = logs
        self._running = running
        self._confined = confined

    def start(self) -> None:
        """Start the services. Raises `SetupFailed` if one does not come up."""
        self.hosted = self._running.enter_context(
            hosting.started(self._config, self.folder, self._logs, self._site.env, confined=self._confined)
        )
        self.env = {**self._site.env, **hosting.variables(self.hosted)}
        for each in self.hosted:
            if each.problem:
                cure = (
                    f"Make `{each.service.command}` serve on `$PORT`, or correct `[[quality.services]]` in ralph.toml."
                )
                raise SetupFailed(each.service.command, each.output, each.log, cure, summary=each.problem)

    def tidy(self) -> Traces:
        """Put back the tree's files after a gate."""
        return self._site.tidy()

    def reset(self) -> None:
        """Start afresh, the services too: they may hold what the last gate did, or have died of it."""
        self._running.close()
        self._site.reset()
        self.start()


@contextlib.contextmanager
def visit(
    place: Place, subject: Subject, logs: Path, *, confined: bool = False, for_pages: bool = False
) -> Iterator[ServedSite]:
    """Hold a folder that is ready for the gates, with the services running in it. Raises `SetupFailed`.

    No gate can need a dev server that the user did not declare, so that one is started only `for_pages`.
    """
    is_served = for_pages or not subject.defined.has_detected_service
    with place.visit(subject) as site, contextlib.ExitStack() as running:
        served = ServedSite(site, subject.defined.config if is_served else Config(), logs, running, confined=confined)
        served.start()
        yield served
