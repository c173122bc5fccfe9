"""Installing skills for Claude Code. A manifest says which folders there are Ralph's; it touches no other."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from ralph import skills
from ralph.errors import RalphError
from ralph.system import files, state

MANIFEST = ".ralph-manifest.json"
VERSION = 3
SIZE_LIMIT = 100 * 2**20
_CLUTTER = (".git", "__pycache__", ".DS_Store")


class Manifest(msgspec.Struct, rename="camel"):
    version: int = 1
    installed: list[str] = []
    synced_at: str = ""
    digests: dict[str, str] = {}  # of each folder as it was installed, to notice the user's edits


@dataclass
class Installer:
    """The folder of installed skills, and its manifest."""

    folder: Path  # with no link in it
    say: Callable[[str], None]
    warn: Callable[[str], None]

    def install(self, source: Path) -> None:
        found, problems = skills.scan(source)
        for problem in problems:
            self.warn(f"Skipped: {problem}")
        if not found:
            cause = "holds no usable skill" if source.is_dir() else "is not a folder"
            self.warn(f"{source} {cause}, so nothing was installed. A skill is a folder with a SKILL.md.")
            return
        self.say(f"Syncing {'the bundled skills' if source == skills.BUNDLED else source} to {self.folder}")
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._opened():
            if self.manifest.version < VERSION:  # those were laid out in a way that Claude Code does not read
                self._clear()
            for skill in found:
                try:
                    self.say(f"  {self._put(skill, source):<9}  {skill.name}")
                except RalphError as error:
                    self.warn(f"Skipped: {error}")

    def remove(self) -> None:
        path = self.folder / MANIFEST
        if not path.exists():
            self.say(f"Ralph has installed no skill in {self.folder}.")
            return
        with self._opened():
            self._clear()
            path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[None]:
        with files.locked(state.user_folder() / "skills.lock"):
            self.manifest = self._load()
            yield

    def _put(self, skill: skills.Skill, source: Path) -> str:
        place = self.folder / skill.name
        existed = os.path.lexists(place)
        if existed and not self._owns(skill.name):
            raise RalphError(f"{place} was not installed by Ralph.", "Move it away to get this one.")
        contents = _contents(skill.folder, source)
        digest = _digest(contents)
        if existed and digest == _digest(_contents(place, place)):
            self._save(skill.name, digest)
            return "unchanged"
        with tempfile.TemporaryDirectory(prefix=".ralph-", dir=self.folder) as staging:
            draft = Path(staging, skill.name)
            for name, file in contents.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, draft / name)
            if existed:
                self._discard(skill.name)
            self._save(skill.name, digest)  # first, so that a crash leaves no folder that Ralph would not own
            draft.rename(place)
        return "updated" if existed else "installed"

    def _clear(self) -> None:
        for name in self.manifest.installed:
            if self._owns(name):
                self._discard(name)
                self.say(f"  removed    {name}")
                for parent in Path(name).parents[:-1]:
                    with contextlib.suppress(OSError):
                        (self.folder / parent).rmdir()
        self.manifest = Manifest(VERSION)

    def _owns(self, name: str) -> bool:
        """An entry that leads anywhere else, through `..` or a link, is not one that Ralph made."""
        place = self.folder / name
        listed = name in self.manifest.installed and self.folder in place.parents
        return listed and place.is_dir() and place.resolve() == place

    def _discard(self, name: str) -> None:
        place = self.folder / name
        if self.manifest.digests.get(name) == _digest(_contents(place, place)):
            shutil.rmtree(place)
            return
        backups = state.user_folder() / "replaced-skills"
        backups.mkdir(exist_ok=True)
        kept = shutil.move(place, tempfile.mkdtemp(prefix=f"{datetime.now():%Y%m%d}-", dir=backups))
        self.warn(f"{name} may hold edits of yours, so it is kept in {kept}.")

    def _load(self) -> Manifest:
        path = self.folder / MANIFEST
        try:
            manifest = msgspec.json.decode(path.read_text("utf-8-sig"), type=Manifest)
        except FileNotFoundError:
            return Manifest(VERSION)
        except (msgspec.DecodeError, UnicodeDecodeError):
            aside = files.set_aside(path, "damaged")
            self.warn(f"The manifest was damaged and is now {aside}. Skills already there stay.")
            return Manifest(VERSION)
        if manifest.version > VERSION:
            raise RalphError(f"{path} was written by a newer Ralph.", "Upgrade Ralph.")
        return manifest

    def _save(self, name: str, digest: str) -> None:
        installed = sorted({*self.manifest.installed, name})
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self.manifest = Manifest(VERSION, installed, now, self.manifest.digests | {name: digest})
        files.write(self.folder / MANIFEST, msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n")


def _contents(folder: Path, source: Path) -> dict[Path, Path]:
    """A skill's files, by their path inside it. A link is followed if it stays in the skill or in `source`."""
    bounds = folder.resolve(), source.resolve()

    def walk(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        real = Path(os.path.realpath(path))
        if path.name in _CLUTTER or real in above or not any(map(real.is_relative_to, bounds)):
            return
        if path.is_file():
            yield path
        elif path.is_dir():
            for child in sorted(path.iterdir()):
                yield from walk(child, (*above, real))

    contents = {file.relative_to(folder): file for file in walk(folder, ())}
    if sum(file.stat().st_size for file in contents.values()) > SIZE_LIMIT:
        raise RalphError(f"{folder} is larger than 100 MB.", "Keep only the skill's own files in its folder.")
    return contents


def _digest(contents: dict[Path, Path]) -> str:
    parts = [
        (os.fsencode(name), os.access(file, os.X_OK), hashlib.sha256(file.read_bytes()).digest())
        for name, file in contents.items()
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
