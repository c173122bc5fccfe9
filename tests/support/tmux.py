"""A real terminal to type into and read from, on a tmux server of its own."""

import shlex
import subprocess
import tempfile
import time

from support.project import PATIENCE
from support.tools import program


class Tmux:
    def __init__(self, project, *argv, width=110, height=36):
        self._sockets = tempfile.TemporaryDirectory()  # pytest's own folders are too deep for a socket's name
        self._argv = [program("tmux", "tmux"), "-u", "-S", f"{self._sockets.name}/tmux", "-f", "/dev/null"]
        self._env = {name: value for name, value in project.env.items() if name not in ("COLUMNS", "NO_COLOR")}
        script = f'trap : INT; {shlex.join(map(str, argv))}; echo "exit code $?"; exec cat'
        size = "-x", str(width), "-y", str(height)
        self("new-session", "-d", *size, "-c", project.dir, "/bin/sh", "-c", script)

    def __call__(self, *args):
        return subprocess.run([*self._argv, *args], env=self._env, check=True, text=True, capture_output=True).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        subprocess.run([*self._argv, "kill-server"], env=self._env, capture_output=True)
        self._sockets.cleanup()

    def text(self):
        return self("capture-pane", "-p", "-J")

    def shows(self, *texts):
        """Wait until all of these are on the screen, and return the screen."""
        return self._until(lambda screen: all(text in screen for text in texts), f"{texts} did not appear")

    def hides(self, text):
        return self._until(lambda screen: text not in screen, f"{text!r} stayed")

    def press(self, *keys):
        self("send-keys", *keys)

    def enter(self, *lines):
        for line in lines:
            self("send-keys", "-l", "--", f"{line}\r")

    def _until(self, condition, failure):
        deadline = time.monotonic() + PATIENCE
        while not condition(screen := self.text()):
            assert time.monotonic() < deadline, f"{failure}:\n{screen}"
            time.sleep(0.1)
        return screen
