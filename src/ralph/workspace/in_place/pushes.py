"""Keeping an agent that works in the user's checkout from pushing, with no change to the user's settings."""

import glob
import os

from ralph.system import files
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.submodules import NO_PUSH
from ralph.workspace.repository import quoted


def forbidding(checkout: Checkout) -> dict[str, str]:
    """Give the variables under which no `git push` from a checkout or its submodules finds a remote.

    Other repositories, such as those that tests make, are not affected.
    """
    git = checkout.host or checkout.git
    rules = NO_PUSH
    for key, address in git.settings("--get-regexp", r"^remote\..*\.(push)?url$"):
        # A whole address wins over the user's own rules. To a `pushurl`, git applies only `insteadOf`.
        rules += f"\t{'insteadOf' if key.endswith('.pushurl') else 'pushInsteadOf'} = {quoted(address)}\n"
    file = files.make_private(checkout.state) / "no-push"  # an address may hold a password
    files.write(file, rules)
    # Some agents keep GIT_CONFIG_KEY_0 from their shell, for its name. This is the variable behind `git -c`.
    given = os.environ.get("GIT_CONFIG_PARAMETERS", "")
    for below in "", "/**":
        setting = f"includeIf.gitdir:{glob.escape(str(git.common))}{below}.path"
        given += f" {_word(setting)}={_word(str(file))}"
    return {"GIT_CONFIG_PARAMETERS": given.lstrip()}


def _word(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"
