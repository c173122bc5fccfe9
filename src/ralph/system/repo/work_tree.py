"""The user's files as a tree, for checking work that no run has followed."""

from ralph.system.repo.checkout import Checkout

LARGEST_FILE = 50 * 2**20  # a larger one that git does not track is data


def snapshot(checkout: Checkout) -> str:
    """Snapshot the files. New ones are part of the work, since an agent may not have added them."""
    checkout.reset(checkout.git.resolve("HEAD"))
    checkout.foreign.add(path for path in checkout.untracked() if (checkout.root / path).lstat().st_size > LARGEST_FILE)
    return checkout.snapshot()
