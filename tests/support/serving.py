"""The web app in a thread of this process, which is quicker than starting `ralph ui`."""

import contextlib
import threading

from ralph.journal.store import Journal
from ralph.views.app import server


@contextlib.contextmanager
def served(folder):
    """Gives the app's address."""
    with server.listen(0) as listener, contextlib.closing(Journal.of(folder, create=True)) as journal:
        app = server.App(journal, listener)
        thread = threading.Thread(target=app.serve)
        thread.start()
        try:
            yield app.url
        finally:
            app.server.should_exit = True
            thread.join()
