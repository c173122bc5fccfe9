"""Third-party programs for the tests: pinned, and installed into .tools/ on first use."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOOLS = (Path(__file__).parents[2] / ".tools").resolve()
# Taken before any test swaps HOME: installers and rustup need the developer's own.
REAL_ENVIRONMENT = dict(os.environ)
are_allowed = True  # false during the tests of `make test-fast`


def npm(*packages):
    """The folder whose node_modules holds these packages, each given as `name@version`."""
    options = ["--no-package-lock", "--no-audit", "--no-fund"]
    return _installed(packages, "npm", lambda folder: ["install", *options, "--prefix", folder, *packages])


def conda(*packages):
    """The prefix whose bin/ holds these conda-forge packages, each given as `name=version`."""
    channel = ["--override-channels", "-c", "conda-forge"]
    return _installed(packages, "micromamba", lambda folder: ["create", "-y", "-p", folder, *channel, *packages])


def pip(*packages):
    """The folder from which these Python packages can be imported, each given as `name==version`."""
    install = ["-m", "pip", "install", "--no-compile", "--target"]  # a test imports few of their modules
    return _installed(packages, sys.executable, lambda folder: [*install, folder, *packages])


def go_cache(go):
    """A build cache in which this `go` has compiled and vetted what every test binary needs."""

    def arguments(folder):
        folder.mkdir()
        (folder / "empty_test.go").write_text('package empty\n\nimport _ "testing"\n')
        return [f"GOCACHE={folder}/cache", "CGO_ENABLED=0", go, "test", "-C", folder, "empty_test.go"]

    return _installed(("go-cache", str(go)), "env", arguments) / "cache"


def program(name, debian=None):
    """The path of a program on PATH. As root, a missing one is installed from the Debian package given."""
    _check_allowed()
    if debian:
        try_to_install(name, debian)
    return _which(name) or pytest.skip(f"{name} is not installed")


def try_to_install(name, debian):
    if not _which(name):
        _apt(debian)


def debian(path, package):
    """Make sure of a file that a Debian package brings. As root, the package is installed if the file is missing."""
    _check_allowed()
    if not Path(path).exists():
        _apt(package)
    if not Path(path).exists():
        pytest.skip(f"{package} is not installed")


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _check_allowed():
    assert are_allowed, "A test that needs an outside program needs a marker, such as `toolchain` or `slow`."


def _apt(package):
    if os.geteuid() == 0 and _which("apt-get"):
        with _turn("apt"):
            install = "install", "-y", "--no-install-recommends", package
            if _apt_get(*install):  # the lists of packages are missing or old
                _apt_get("update")
                _apt_get(*install)


def _apt_get(*arguments):
    return subprocess.run(["apt-get", *arguments], env=REAL_ENVIRONMENT, capture_output=True).returncode


def _which(name):
    return shutil.which(name, path=REAL_ENVIRONMENT["PATH"])


def _turn(name):
    TOOLS.mkdir(exist_ok=True)
    file = (TOOLS / f"{name}.lock").open("w")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def _installed(packages, installer, arguments):
    _check_allowed()
    name = re.sub(r"\W+", "-", packages[0]).strip("-") + "-" + hashlib.sha256(repr(packages).encode()).hexdigest()[:8]
    folder = TOOLS / name
    with _turn(name):
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            command = [program(installer), *arguments(folder)]
            done = subprocess.run(command, env=REAL_ENVIRONMENT, capture_output=True, text=True)
            if done.returncode:
                pytest.skip(f"{' '.join(packages)} could not be installed: {done.stderr[-500:]}")
            (folder / ".complete").touch()
    return folder
