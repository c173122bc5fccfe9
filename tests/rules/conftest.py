import pytest
from msgspec.structs import replace

from ralph.config import Config
from ralph.config.load import parse
from ralph.system.repo import diff
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.verify import rules


class Trees:
    """Git trees made from dictionaries of files, with no work tree behind them."""

    def __init__(self, folder):
        self.checkout = Checkout(Git.create(folder))
        self.empty = self.checkout.git("mktree")
        self.blobs = {}

    def make(self, files):
        data = {
            path: text if isinstance(text, bytes) else text.encode() for path, text in files.items() if text is not None
        }
        for text in set(data.values()) - self.blobs.keys():
            self.blobs[text] = self.checkout.store("blob", text)
        return self.checkout.overlay(self.empty, {path: self.blobs[text] for path, text in data.items()})

    def pair(self, before, change):
        """A change is a new text, None to delete the file, or pairs of old and new text to replace in it."""
        after = dict(before)
        for path, edit in change.items():
            if isinstance(edit, tuple):
                for old, new in zip(edit[::2], edit[1::2], strict=True):
                    assert old in after[path], f"{old!r} is not in {path}"
                    after[path] = after[path].replace(old, new)
            else:
                after[path] = edit
        return self.checkout, self.make(before), self.make(after)

    def check(self, before, change, settings="", named=()):
        config = parse(settings.encode()) if settings else Config()
        if named:
            config = replace(config, quality=replace(config.quality, gates=tuple(named)))
        return rules.check(*self.pair(before, change), config)

    def edits(self, before, change):
        return diff.edits(*self.pair(before, change))

    def said(self, *args, **more):
        return "\n".join(f"{each.message}\n{each.detail}".strip() for each in self.check(*args, **more))


@pytest.fixture(scope="session")
def trees(tmp_path_factory):
    return Trees(tmp_path_factory.mktemp("trees"))
