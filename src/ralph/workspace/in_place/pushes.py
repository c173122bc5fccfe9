"""Keeping an agent that works in the user's checkout from pushing, with no change to the user's settings."""

import glob
import os

from ralph.system import files
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.submodules import NO_PUSH


def forbidding(checkout: Checkout) -> dict[str, str]:
    """Give the variables under which `git push` fails in a checkout and its submodules.

    Other repositories, such as those that tests make, are not affected.
    """
    git = checkout.host or checkout.git
    file = checkout.state / "no-push"
    files.write(file, NO_PUSH)
    # Some agents keep GIT_CONFIG_KEY_0 from their shell, for its name. This is the variable behind `git -c`.
    given = os.environ.get("GIT_CONFIG_PARAMETERS", "")
    for below in "", "/**":
        setting = f"includeIf.gitdir:{glob.escape(str(git.common))}{below}.path"
        given += f" {_word(setting)}={_word(str(file))}"
    return {"GIT_CONFIG_PARAMETERS": given.lstrip()}


def _word(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"
