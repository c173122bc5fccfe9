"""The journal: an append-only table of events in SQLite, shared by every process that works on a repository."""

import contextlib
import json
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from ralph.errors import RalphError
from ralph.journal.events import KINDS, Event, RunStarted
from ralph.system import files, state
from ralph.system.repo.git import Git
from ralph.text import redact

E = TypeVar("E", bound=Event, covariant=True)

# The schema's version is the number of these that have been applied.
MIGRATIONS = (
    "CREATE TABLE events (seq INTEGER PRIMARY KEY, at REAL NOT NULL, run TEXT NOT NULL,"
    " task TEXT NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL);"
    "CREATE INDEX events_by_run ON events (run, kind);"
    "CREATE INDEX events_by_kind ON events (kind, task);",
)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# Each kind's fields whose texts recur in a journal. A copy in each record would be a third of its memory.
_NAMES = {"task", "role", "agent", "model", "name", "plan", "title", "summary"}
_REPEATED = {name: _NAMES.intersection(kind.__struct_fields__) for name, kind in KINDS.items()}


class Record(msgspec.Struct, Generic[E], frozen=True, gc=False):
    seq: int
    at: float
    run: str
    event: E


class Journal:
    """The events of a repository's runs, opened from one of its folders.

    Safe to use from several threads. `warning` is set when a damaged file was moved aside.
    """

    def __init__(self, folder: Path, git: Git | None, *, create: bool = True) -> None:
        self.folder = folder
        self.git = git
        self.home = state.project_folder(folder, git)
        self.path = self.home / "journal.db"
        self.warning = ""
        self._lock = threading.Lock()
        if create:
            files.make_private(self.home)
        with self._access():
            try:
                self._db = self._connect(str(self.path) if create or self.path.exists() else ":memory:", check=create)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in _DAMAGE:
                    raise
                aside = files.set_aside(self.path, "damaged")
                for suffix in "-wal", "-shm":
                    with contextlib.suppress(FileNotFoundError):
                        Path(f"{self.path}{suffix}").rename(f"{aside}{suffix}")
                self.warning = f"The journal was damaged and is now {aside}. The plan and the commits are intact."
                self._db = self._connect(str(self.path), check=False)

    @classmethod
    def of(cls, folder: Path, *, create: bool = False) -> "Journal":
        """Open a project's journal. Without `create`, a project that has none reads as empty and gets no file."""
        return cls(folder, Git.find(folder), create=create)

    def append(self, run: str, event: Event, at: float | None = None) -> int:
        """Store an event, unless it is of a kind that is only shown, and return its sequence number."""
        if not event.stored:
            return 0
        row = (time.time() if at is None else at, run, event.task, type(event).__name__, redact(_encode(event)))
        with self._access():
            cursor = self._db.execute("INSERT INTO events (at, run, task, kind, data) VALUES (?, ?, ?, ?, ?)", row)
        return cursor.lastrowid or 0

    def record(self, *events: Event) -> None:
        """Store events that come from outside a run, where this folder's living or next run finds them."""
        last = self.last_run()
        for event in events:
            self.append(last.run if last else "", event)

    def read(
        self, *kinds: type[E], run: str | None = None, task: str | None = None, after: int = 0, last: int = -1
    ) -> list[Record[E]]:
        """Read events in order, of all kinds if none is given. `last` keeps only that many from the end."""
        terms = {"seq > ?": after, "run = ?": run, "task = ?": task}
        given = {term: value for term, value in terms.items() if value is not None}
        where = " AND ".join(given)
        if kinds:
            where += f" AND kind IN ({', '.join('?' * len(kinds))})"
        sql = f"SELECT seq, at, run, kind, data FROM events WHERE {where} ORDER BY seq DESC LIMIT ?"
        records: list[Record[Any]] = []
        with self._access():
            rows = self._db.execute(sql, (*given.values(), *(kind.__name__ for kind in kinds), last))
            for seq, at, its_run, kind, data in rows:
                try:
                    event = msgspec.json.decode(data, type=KINDS[kind])
                except (KeyError, msgspec.DecodeError):  # an event that this version does not know
                    continue
                for field in _REPEATED[kind]:
                    msgspec.structs.force_setattr(event, field, sys.intern(getattr(event, field)))
                records.append(Record(seq, at, sys.intern(its_run), event))
        records.reverse()
        return records

    def latest(self, kind: type[E], *, run: str | None = None, task: str | None = None) -> Record[E] | None:
        return next(iter(self.read(kind, run=run, task=task, last=1)), None)

    def last_run(self) -> Record[RunStarted] | None:
        """Find the newest start of a run in this folder, as opposed to the repository's other worktrees."""
        return self.last_runs().get(str(self.folder))

    def last_runs(self) -> dict[str, Record[RunStarted]]:
        """Find the newest start of a run in each folder."""
        return {start.event.folder: start for start in self.read(RunStarted)}

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._access():
            return self._db.execute(sql, values).fetchall()

    def close(self) -> None:
        self._db.close()

    def _connect(self, path: str, *, check: bool) -> sqlite3.Connection:
        db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        try:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise RalphError(f"{self.path} was written by a newer Ralph (format {version}).", "Upgrade Ralph.")
            if check and db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                damage = sqlite3.DatabaseError("damaged")
                damage.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
                raise damage
            db.execute("PRAGMA synchronous = NORMAL")
            if version < len(MIGRATIONS):
                _migrate(db, path)
        except BaseException:
            db.close()
            raise
        return db

    @contextlib.contextmanager
    def _access(self) -> Iterator[None]:
        """Take the database for this thread, and explain its errors."""
        try:
            with self._lock:
                yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL:
                raise files.disk_full(self.path) from error
            raise RalphError(
                f"The journal {self.path} cannot be used: {error}.",
                "Check the disk's free space and permissions. The next run moves a damaged journal aside.",
            ) from error


def _migrate(db: sqlite3.Connection, path: str) -> None:
    # SQLite does not wait its turn to change the journal mode, so processes that start together take a lock.
    with files.locked(Path(f"{path}.lock")) if path != ":memory:" else contextlib.nullcontext():
        db.execute("PRAGMA journal_mode = WAL")
        missing = "".join(MIGRATIONS[db.execute("PRAGMA user_version").fetchone()[0] :])
        db.executescript(f"BEGIN IMMEDIATE; {missing} PRAGMA user_version = {len(MIGRATIONS)}; COMMIT;")


def _encode(event: Event) -> str:
    try:
        return msgspec.json.encode(event).decode()
    except UnicodeEncodeError:  # a file name that is not UTF-8
        return json.dumps(msgspec.to_builtins(event), ensure_ascii=False).encode(errors="replace").decode()
