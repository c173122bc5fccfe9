"""Small files that are either whole or absent, whenever Ralph dies."""

import contextlib
import errno
import fcntl
import hashlib
import os
import re
import shutil
import stat
import sys
import tempfile
import threading
from abc import ABC
from collections.abc import Container, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Generic, TypeVar

import msgspec

from ralph.errors import RalphError

T = TypeVar("T")
_FICLONE = 0x40049409  # Linux's request for a reflink


def write(path: Path, data: bytes | str) -> None:
    """Replace a file in one step. It keeps its mode, and a symbolic link keeps pointing at it."""
    target = path.resolve() if path.is_symlink() else path
    draft = target.with_name(f".{target.name}.{threading.get_native_id()}.ralph-tmp")
    try:
        create(draft, data.encode(errors="surrogateescape") if isinstance(data, str) else data)
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def create(path: Path, data: bytes) -> None:
    """Write a file that nobody reads yet, with the folders that lead to it."""
    try:
        path.write_bytes(data)
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


@contextlib.contextmanager
def temporary(data: bytes) -> Iterator[IO[bytes]]:
    """Give a nameless file for a program to read. Unlike a pipe, it cannot block Ralph."""
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


def disk_full(folder: Path) -> OSError:
    """Make the error for a full disk that another program has met."""
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def make_private(folder: Path) -> Path:
    """Make a folder that only its owner can open, or close one that is there."""
    folder.mkdir(parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def read_text(path: Path) -> str:
    """Read a file so that `write` puts it back as it was, whatever its encoding. A missing one is empty."""
    return (read(path) or b"").decode(errors="surrogateescape")


def read_input(path: Path, megabytes: float, cure: str) -> str:
    """Read a text that the user has written, which may come through a pipe. `cure` is for one that is too large."""
    limit = int(megabytes * 2**20)
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError as error:
        raise RalphError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    if len(text) > limit:
        raise RalphError(f"{path} is larger than {megabytes} MB.", cure)
    return text


def copy(source: Path, target: Path) -> None:
    """Copy a file or a link with its mode and time. Where the disk can, that takes no room until one changes."""
    if sys.platform != "linux" or source.is_symlink():
        shutil.copy2(source, target, follow_symlinks=False)
        return
    # The target is opened only once, since ext4 hurries a file to the disk that is emptied and filled again.
    with source.open("rb", buffering=0) as reading, target.open("wb") as writing:
        try:
            fcntl.ioctl(writing, _FICLONE, reading.fileno())
        except OSError:
            shutil.copyfileobj(reading, writing)
    shutil.copystat(source, target)


def walk(path: str, left_out: Container[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """List the files, links and folders at a path, each folder first. `left_out` holds names and whole paths."""
    with contextlib.suppress(OSError):
        status = os.lstat(path)
        if stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR):
            yield path, status
        if stat.S_ISDIR(status.st_mode):
            for entry in list(os.scandir(path)):
                if entry.name not in left_out and entry.path not in left_out:
                    yield from walk(entry.path, left_out)


def size(folder: Path) -> int:
    """Add up the bytes in a file or a folder."""
    return sum(status.st_size for _, status in walk(str(folder)) if not stat.S_ISDIR(status.st_mode))


def stamp(file: Path) -> tuple[int, int] | None:
    """Give the size and time of a file or a link, and None for anything else."""
    try:
        status = file.lstat()
    except OSError:
        return None
    is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
    return (status.st_size, status.st_mtime_ns) if is_file else None


def set_aside(path: Path, label: str) -> Path:
    """Rename a file to a free name beside it."""
    number = 1
    while (aside := path.with_name(f"{path.name}.{label}-{number}")).exists():
        number += 1
    return path.rename(aside)


def remove_folder(path: Path) -> None:
    """Remove a folder with all that is in it, read-only folders too. What belongs to another user stays."""
    shutil.rmtree(path, ignore_errors=True)
    if is_folder(path):
        with contextlib.suppress(OSError):
            path.chmod(0o700)
            for child in filter(is_folder, path.iterdir()):
                remove_folder(child)
        shutil.rmtree(path, ignore_errors=True)


def remove(path: Path) -> None:
    """Remove a file, a link or a whole folder, if it is there."""
    if is_folder(path):
        remove_folder(path)
    else:
        path.unlink(missing_ok=True)


def is_folder(path: Path) -> bool:
    """Tell whether a path is a folder, and not a link to one."""
    return path.is_dir() and not path.is_symlink()


def slug(text: str) -> str:
    """Make a name for `text` that is safe in a path and in a git ref, and that no other text shares."""
    safe = re.sub(r"[^A-Za-z0-9-]", "_", text)
    if safe == text and 0 < len(text) <= 60 and text[0] != "-":
        return text
    return f"{safe[:40].strip('-_')}_{hashlib.sha256(os.fsencode(text)).hexdigest()[:10]}"


class _StoredName(ABC):  # noqa: B024
    """Marks the text in a `StateFile` that may have been stored as bytes."""


_StoredName.register(str)
if TYPE_CHECKING:
    FileName = str
else:
    FileName = _StoredName  # it need not be valid UTF-8


class StateFile(Generic[T]):
    """A typed value on disk, written before an operation so that whoever comes next can finish it."""

    def __init__(self, path: Path, kind: type[T]) -> None:
        self.path = path
        self.kind = kind

    def get(self) -> T | None:
        data = read(self.path)
        try:
            return None if data is None else self._decode(data)
        except msgspec.DecodeError:
            set_aside(self.path, "damaged")
            return None

    def put(self, value: T) -> None:
        try:
            data = msgspec.msgpack.encode(value)
        except UnicodeEncodeError:
            data = msgspec.msgpack.encode(_storable(msgspec.to_builtins(value, builtin_types=[bytes])))
            self._decode(data)  # only a `FileName` can be read back from bytes
        write(self.path, data)

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)

    def _decode(self, data: bytes) -> T:
        return msgspec.msgpack.decode(data, type=self.kind, dec_hook=lambda _, name: os.fsdecode(name))


def _storable(value: object) -> object:
    """Turn the file names in a value that are not valid UTF-8 into bytes."""
    if isinstance(value, dict):
        return {_storable(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(each) for each in value]
    return os.fsencode(value) if isinstance(value, str) and re.search("[\udc80-\udcff]", value) else value


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Take turns with other processes and threads."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    """Lock an open file if nobody else has, and tell whether that worked."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
