"""Services start on free ports, and always end."""

import socket
import sys
import tracemalloc
import urllib.request

import pytest

from ralph.commands.survey import Survey
from ralph.config import Config
from ralph.config.load import parse
from ralph.config.quality import Quality, Service
from ralph.errors import RalphError
from ralph.gates.detection.conventions import dev_servers
from ralph.gates.services import hosting

SERVE = f"{sys.executable} -m http.server $PORT -b 127.0.0.1"


def config(*services):
    return Config(quality=Quality(services=services))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_services_find_each_other_and_end_when_the_block_fails(tmp_path):
    api = Service(name="my-api", command=f"setsid {SERVE} & wait")
    web = Service(name="web", command=f"echo $MY_API_PORT > peer; {SERVE}", ready="/peer")
    with pytest.raises(ZeroDivisionError), hosting.started(config(api, web), tmp_path, tmp_path / "logs") as hosted:
        env = hosting.variables(hosted)
        with urllib.request.urlopen(env["WEB_URL"] + "/peer") as answer:
            assert answer.read().decode().strip() == env["MY_API_PORT"] != env["WEB_PORT"]
        assert all(is_listening(each.port) for each in hosted)
        raise ZeroDivisionError
    assert not any(is_listening(each.port) for each in hosted)


def test_one_that_does_not_come_up_gives_its_log(tmp_path):
    with hosting.started(config(Service(name="web", command="echo no database; exit 3")), tmp_path, tmp_path) as (
        hosted,
    ):
        assert (hosted.problem, hosted.output) == (
            "The service `web` exited with 3 before it was ready.",
            "no database",
        )


@pytest.mark.parametrize(
    ("service", "said"),
    [
        (Service(name="web", command="sleep 900", timeout=0.3), "did not listen on `$PORT` within 0.3 s"),
        (Service(name="web", command=SERVE, ready="/up", timeout=1), "did not answer `/up`"),
    ],
)
def test_one_that_is_never_ready_is_ended(tmp_path, service, said):
    with hosting.started(config(service), tmp_path, tmp_path / "logs") as (hosted,):
        assert said in hosted.problem
        assert not is_listening(hosted.port)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ('name = "web"\ncommand = "x"\npages = ["cart"]', "pages"),
        ('name = "2 web"\ncommand = "x"', "name"),
        ('name = "a-b"\ncommand = "x"\n[[quality.services]]\nname = "A_b"\ncommand = "y"', "A_B_PORT"),
    ],
)
def test_wrong_settings_are_explained(settings, said):
    with pytest.raises(RalphError, match=said):
        parse(f"[[quality.services]]\n{settings}".encode())


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": '{"scripts": {"dev": "vite"}}'}, "npm run dev -- --port $PORT"),
        (
            {"web/package.json": '{"scripts": {"dev": "next dev"}}', "yarn.lock": ""},
            "cd web && yarn run dev --port $PORT",
        ),
        ({"manage.py": ""}, "python3 manage.py runserver $PORT"),
        ({"package.json": '{"scripts": {"dev": "vitest"}}'}, None),
    ],
)
def test_the_dev_server_is_found(tmp_path, files, command):
    files = files | {"index.html": ""}
    found = dev_servers(Survey(tmp_path, files.keys, lambda path: files.get(path, "").encode()))
    assert [service.command for service in found] == ([command] if command else [])


def test_only_the_end_of_a_long_log_is_read(tmp_path):
    flood = Service(name="web", command="yes filler | head -c 30000000; echo the cause; exit 1")
    tracemalloc.start()
    with hosting.started(config(flood), tmp_path, tmp_path / "logs") as [hosted]:
        _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert hosted.output.endswith("the cause")
    assert peak < 10_000_000
