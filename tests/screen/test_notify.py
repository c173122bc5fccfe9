import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from ralph.config.loop import Notify
from ralph.journal import events as e
from ralph.views import notify
from ralph.views.notify import Notifier
from support import night
from support.project import alive, wait_for

DONE = e.RunStopped("complete", "All done.", iterations=1, done=("US-001",), usage=night.CALL)
RECORD = 'printf "%s|%s|%s\\n" "$RALPH_EVENT" "$RALPH_TITLE" "$RALPH_MESSAGE" >> sent'


def test_the_command_hears_of_what_matters_once(project):
    quiet = [
        e.Waiting("limit", "the same limit, met by another worker", 2e9 + 1),
        e.Waiting("outage", "overloaded", 3e9),
        e.RunStopped("interrupted", "Ctrl-C", iterations=1),
        e.RunStopped("complete", "A spec was written."),
    ]
    with Notifier(Notify(command=RECORD), project.dir) as notifier:
        for event in *night.night(project.dir), e.Waiting("limit", "$(touch x) limit", 2e9), *quiet, DONE:
            notifier(event)
    blocked, done, limit, stopped = sorted(project.read("sent").splitlines())
    assert blocked == "blocked|US-002 is blocked in project|Feature 2: The payment sandbox is down."
    assert done == "done|Ralph is done in project|All done. 1 task done · 0 left · $0.25 · 4,400 tokens"
    assert limit.startswith("limit|Ralph waits until") and limit.endswith("|$(touch x) limit")
    assert stopped.startswith("stopped|")


def test_a_failure_is_a_warning_that_keeps_the_url_secret(project, capsys):
    with Notifier(Notify(command="echo no route >&2; exit 3", urls=("nothing://hunter2",)), project.dir) as notifier:
        notifier(DONE)
    warnings = capsys.readouterr().err
    assert "exited with 3. no route" in warnings and "number 1 of `[notify] urls`" in warnings
    assert "hunter2" not in warnings


def test_a_command_that_hangs_is_ended_with_the_run(project, capsys, monkeypatch):
    monkeypatch.setattr(notify, "GRACE", 0.1)
    with Notifier(Notify(command="echo $$ > p; mv p pid; exec sleep 900"), project.dir) as notifier:
        notifier(DONE)
        assert wait_for((project.dir / "pid").exists)
    assert wait_for(lambda: not alive(int(project.read("pid"))))
    assert "still not sent" in capsys.readouterr().err


def test_apprise_reaches_a_webhook(project, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with Notifier(Notify(urls=(f"json://127.0.0.1:{server.server_port}/",)), project.dir) as notifier:
            notifier(DONE)
            assert wait_for(lambda: received)
    assert received[0]["title"] == "Ralph is done in project" and "All done." in received[0]["message"]
