"""What comes back from an agent's call, wherever it worked."""

from msgspec import Struct

from ralph.system.files import FileName

Edits = dict[str, tuple[bytes | None, bytes | None]]  # pinned files, before and after
Pinned = dict[str, bytes | None]  # their content, or None for one that is missing


class CallResult(Struct):
    """A folder as an agent left it."""

    purpose: str
    tree: str = ""
    edits: Edits = {}  # they are in no tree
    restored: list[str] = []  # the user's files that the agent had removed
    overwritten: dict[str, str] = {}  # the untracked ones that it changed, with the place of the old version
    orphans: list[str] = []  # refs that keep the branches and stashes that were deleted or rewritten
    unmerged: list[str] = []
    hooks: list[str] = []  # that were put back
    untracked: list[FileName] = []  # files that the attempt has stopped tracking
    moved: dict[FileName, FileName] = {}  # the user's files, from where the agent has put them to where they were
    pulled: list[FileName] = []  # files that a pull changed
    notices: list[str] = []
    warnings: list[str] = []
