"""A helper process that runs one command on Linux, and keeps it from the network and, with Landlock, from writing.

Neither bubblewrap nor Landlock can tell a test's own server from the user's database on the next port. So seccomp
hands each `connect` to this process, which allows only the given ports and the sockets on which the command listens.
That stops wrong code. It would not stop code that is written to escape.

This file runs as a script and imports nothing of Ralph: `confined.py RULES COMMAND...`, with the rules as JSON.
"""

import contextlib
import ctypes
import errno
import fcntl
import ipaddress
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

# The number of each architecture, and those of its system calls. The later calls have the same on all.
_ARCHITECTURE, _CALLS = {
    "x86_64": (
        0xC000003E,
        {"socket": 41, "connect": 42, "listen": 50, "chmod": 90, "fchmod": 91, "fchmodat": 268, "seccomp": 317},
    ),
    "aarch64": (
        0xC00000B7,
        {"socket": 198, "connect": 203, "listen": 201, "fchmod": 52, "fchmodat": 53, "seccomp": 277},
    ),
}[os.uname().machine]
_CALLS |= {"io_uring_setup": 425, "create_ruleset": 444, "add_rule": 445, "restrict_self": 446, "fchmodat2": 452}
_NETWORK_CALLS = ("socket", "connect", "listen", "io_uring_setup")
_MODE_CALLS = ("chmod", "fchmod", "fchmodat", "fchmodat2")  # Landlock does not cover them

# From linux/prctl.h, linux/landlock.h, linux/filter.h and linux/seccomp.h.
_NO_NEW_PRIVILEGES = 38
_WRITE_FILE, _ALL_WRITES, _SIGNALS = 0x4002, 0x7FF2, 2
_FIRST_WITH_SIGNALS = 6
_LOAD, _JUMP_IF, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_SET_FILTER, _NEW_LISTENER = 1, 8
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_QUESTION, _ANSWER = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_CURRENT_FOLDER = -100

_libc = ctypes.CDLL(None, use_errno=True)


class Referee:
    """Decides the system calls that seccomp hands over. Each answer is an error number, or 0 to let the call go on."""

    def __init__(self, writable: list[str], ports: list[int]) -> None:
        self._writable = writable
        self._ports = ports
        self._listening: set[str] = set()  # the inodes of the command's own sockets

    def serve(self, listener: int) -> None:
        names = {number: name for name, number in _CALLS.items()}
        while True:
            try:
                id, pid, _, number, _, _, *args = _QUESTION.unpack(
                    fcntl.ioctl(listener, _RECEIVE, bytes(_QUESTION.size))
                )
                error = self._answer(Path(f"/proc/{pid}"), names[number], args)
                fcntl.ioctl(listener, _SEND, _ANSWER.pack(id, 0, -error, not error))
            except (FileNotFoundError, InterruptedError):  # a signal ended the call
                continue

    def _answer(self, caller: Path, call: str, args: list[int]) -> int:
        first = ctypes.c_int(args[0]).value
        try:
            match call:
                case "socket":  # a datagram needs no `connect`
                    is_stream = args[1] & 0xF in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
                    return 0 if is_stream or first == socket.AF_NETLINK else errno.EACCES
                case "listen":
                    self._listening.add(str((caller / f"fd/{first}").stat().st_ino))
                    return 0
                case "connect":
                    return 0 if self._may_reach(caller, _read(caller, args[1], args[2] & 0xFF)) else errno.ECONNREFUSED
                case "chmod":
                    path = caller / "cwd" / _text(_read(caller, args[0]))
                case "fchmod":
                    path = caller / f"fd/{first}"
                case "fchmodat" | "fchmodat2":
                    start = "cwd" if first == _CURRENT_FOLDER else f"fd/{first}"
                    path = caller / start / _text(_read(caller, args[1])).replace("/proc/self", str(caller))
                case _:
                    return errno.ENOSYS
            return 0 if self._is_writable(path) else errno.EACCES
        except (OSError, ValueError, OverflowError):
            return errno.EACCES

    def _may_reach(self, caller: Path, address: bytes) -> bool:
        family = int.from_bytes(address[:2], sys.byteorder)
        if family == socket.AF_UNIX:
            name = _text(address[2:]) or os.fsdecode(address[2:]).replace("\0", "@")
            is_own = any(row[7:] == [name] and row[6] in self._listening for row in _table("unix"))
            return is_own or (not name.startswith("@") and self._is_writable(caller / "cwd" / name))
        if family not in (socket.AF_INET, socket.AF_INET6):
            return family == socket.AF_NETLINK
        host = ipaddress.ip_address(address[4:8] if family == socket.AF_INET else address[8:24])
        host = getattr(host, "ipv4_mapped", None) or host
        port = int.from_bytes(address[2:4], "big")
        return (host.is_loopback or host.is_unspecified) and (port in self._ports or self._is_own(port))

    def _is_own(self, port: int) -> bool:
        """Tell whether the command, and nobody else, listens on a port."""
        listeners = set()
        for name in "tcp", "tcp6":
            for row in _table(name):
                if row[3] != "0A":  # the listeners come first
                    break
                if row[1].endswith(f":{port:04X}"):
                    listeners.add(row[9])
        return bool(listeners) and listeners <= self._listening

    def _is_writable(self, path: Path) -> bool:
        return any(map(Path(os.path.realpath(path)).is_relative_to, self._writable))


def _read(caller: Path, address: int, size: int = 4096) -> bytes:
    with (caller / "mem").open("rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def _text(data: bytes) -> str:
    return os.fsdecode(data.partition(b"\0")[0])


def _table(name: str) -> Iterable[list[str]]:
    """Read the kernel's list of one kind of socket. There is none for a protocol that is switched off."""
    if (path := Path("/proc/net", name)).exists():
        with path.open(errors="surrogateescape") as table:
            next(table)
            yield from map(str.split, table)


def _call(name: str, *args: int | bytes | None) -> int:
    result: int = _libc.syscall(_CALLS[name], *(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name} failed")
    return result


def _forbid_writes_outside(writable: Sequence[str]) -> None:
    version = _call("create_ruleset", None, 0, 1)
    handled = struct.pack("QQQ", _ALL_WRITES, 0, _SIGNALS if version >= _FIRST_WITH_SIGNALS else 0)
    ruleset = _call("create_ruleset", handled, len(handled), 0)
    for path in *writable, "/dev/null", "/dev/zero":
        with contextlib.suppress(FileNotFoundError):
            access = _ALL_WRITES if Path(path).is_dir() else _WRITE_FILE
            handle = os.open(path, os.O_PATH)
            _call("add_rule", ruleset, 1, struct.pack("=Qi", access, handle), 0)
            os.close(handle)
    _call("restrict_self", ruleset, 0)


def _hand_over(calls: Iterable[str]) -> int:
    """Have seccomp ask about these calls, and return the descriptor on which it does."""
    steps = [(_LOAD, 0, 0, 4), (_JUMP_IF, 1, 0, _ARCHITECTURE), (_RETURN, 0, 0, _FAIL | errno.ENOSYS), (_LOAD, 0, 0, 0)]
    for name in _CALLS.keys() & calls:
        steps += [(_JUMP_IF, 0, 1, _CALLS[name]), (_RETURN, 0, 0, _ASK)]
    steps.append((_RETURN, 0, 0, _ALLOW))
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    return _call("seccomp", _SET_FILTER, _NEW_LISTENER, struct.pack("HP", len(steps), ctypes.addressof(program)))


def main(argv: Sequence[str], writable: list[str], ports: list[int] | None, landlock: bool) -> int:
    """Run the command, and return its exit code as a shell would. With None for `ports`, the network stays open."""
    _libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if landlock:
        _forbid_writes_outside(writable)
    if ports is not None:
        listener = _hand_over(_NETWORK_CALLS + _MODE_CALLS if landlock else _NETWORK_CALLS)
        threading.Thread(target=Referee(writable, ports).serve, args=(listener,), daemon=True).start()
    code = subprocess.call(argv)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[2:], **json.loads(sys.argv[1])))
