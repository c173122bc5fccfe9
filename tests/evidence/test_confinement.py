"""What a mutant can and cannot do, under each way to confine it. Every target is made by the test."""

import socket
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from ralph.config import Config
from ralph.config.agent import SandboxSettings
from ralph.config.quality import Quality, Service
from ralph.gates.services import hosting
from ralph.system import confinement, process
from ralph.system.sandbox import Sandbox
from support import tools

pytestmark = pytest.mark.slow


@pytest.fixture(params=[confinement.bubblewrap, confinement.landlock], ids=["bubblewrap", "landlock"])
def method(request, monkeypatch):
    tools.program("bwrap", debian="bubblewrap")
    monkeypatch.setattr(confinement, "_proven_method", lambda: request.param)
    return request.param


@pytest.fixture
def outside():
    """A folder of the user's, with a path that is short enough for a socket, and not hidden with /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        Path(name, "mine").write_text("mine")
        yield Path(name)


@pytest.fixture
def run(method, tmp_path):
    def run(code, ports=(), argv=None):
        for name in "work", "scratch":
            (tmp_path / name).mkdir(exist_ok=True)
        limits = confinement.Limits(Sandbox(SandboxSettings(), tmp_path / "work"), tmp_path / "scratch", ports)
        argv = argv or [sys.executable, "-S", "-c", f"import os, socket\n{code}"]
        return process.run(process.Command(confinement.wrap(argv, limits), tmp_path / "work"))

    return run


def test_the_probe_passes(method):
    assert confinement.confines(method)


def test_a_trial_in_a_checkout_writes_all_but_the_users_files(method, outside):
    (outside / "build").mkdir()
    script = "echo new > mine; rm -f mine; echo made > build/out"
    with confinement.read_only([outside / "mine"]):
        argv = Sandbox(SandboxSettings(), outside).wrap(process.shell(script))
    assert process.run(process.Command(argv, outside)).ok
    assert (outside / "mine").read_text() == "mine"
    assert (outside / "build/out").read_text() == "made\n"


def test_the_probe_fails_a_method_that_confines_nothing():
    assert not confinement.confines(lambda argv, _: list(argv))


@pytest.mark.parametrize("act", ["open({}, 'w')", "os.remove({})", "os.truncate({}, 0)", "os.chmod({}, 0)"])
def test_a_file_outside_stays_as_it_is_even_through_a_link(run, outside, act):
    mode = (outside / "mine").stat().st_mode
    outcome = run(f"os.symlink({str(outside)!r}, 'link'); print('ran'); {act.format(repr('link/mine'))}")
    assert (outcome.stdout, outcome.code) == ("ran\n", 1)
    assert (outside / "mine").read_text() == "mine"
    assert (outside / "mine").stat().st_mode == mode


def test_the_workspace_the_temporary_folder_and_the_caches_can_be_written(run, tmp_path):
    code = """
for folder in ".", os.environ["TMPDIR"], os.environ["GOCACHE"]:
    open(folder + "/made", "w").close()
    os.chmod(folder + "/made", 0o700)
open(os.devnull, "w").write("x")
"""
    assert run(code).stderr == ""
    assert stat.S_IMODE((tmp_path / "work/made").stat().st_mode) == 0o700


@pytest.mark.parametrize("is_service", [True, False])
def test_a_port_is_reached_only_if_it_is_a_service_of_ralphs(run, is_service):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        outcome = run(f"socket.create_connection(('localhost', {port}))", [port] if is_service else [])
    assert outcome.ok == is_service


@pytest.mark.parametrize("prefix", ["", "\0"], ids=["file", "abstract"])
def test_a_unix_socket_of_the_users_is_not_reached(run, outside, prefix):
    with socket.socket(socket.AF_UNIX) as server:
        address = f"{prefix}{outside}/socket"
        server.bind(address)
        server.listen()
        assert "ConnectionRefusedError" in run(f"socket.socket(socket.AF_UNIX).connect({address!r})").stderr


def test_no_datagram_can_be_sent(run):
    assert "PermissionError" in run("socket.socket(type=socket.SOCK_DGRAM)").stderr


def test_its_own_listeners_are_reached(run, tmp_path):
    code = f"""
for address in ("127.0.0.1", 0), "own", "\\0{tmp_path.name}":
    family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
    server = socket.socket(family)
    server.bind(address)
    server.listen()
    socket.socket(family).connect(server.getsockname())
print("reached")
"""
    assert run(code).stdout == "reached\n"


def test_a_service_that_serves_a_mutant_is_confined_too(method, tmp_path, outside):
    command = f"echo lost > {outside}/mine; exec {sys.executable} -m http.server $PORT --bind 127.0.0.1"
    config = Config(quality=Quality(services=(Service(name="web", command=command),)))
    with hosting.started(config, tmp_path, tmp_path / "logs", confined=True) as (hosted,):
        assert hosted.url
    assert (outside / "mine").read_text() == "mine"


@pytest.mark.toolchain
def test_node_tests_a_server_of_its_own(run):
    script = """
const server = require("http").createServer((_, reply) => reply.end("hello")).listen(0, async () => {
  console.log(await (await fetch(`http://localhost:${server.address().port}`)).text());
  process.exit();
});
"""
    assert run("", argv=[tools.program("node"), "-e", script]).stdout == "hello\n"
