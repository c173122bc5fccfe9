"""Takes a CMake project's own switches from its CI, whose build folders and compilers suit only its machines."""

import re

from ralph.commands.scripts import EcosystemScripts

_SWITCH = re.compile(r"-D ?(\w+)=(?i:on|true|1)\b")
_SPECIAL_BUILD = re.compile(r"(?i)^CMAKE_|sani|[atm]san|valgrind|cover|fuzz|bench|cuda|werror|stack|static|shared|doc")


def _with_switches(command: str, ci_script: str) -> str:
    if not command.startswith("cmake "):
        return command
    names = dict.fromkeys(_SWITCH.findall(ci_script))
    wanted = [name for name in names if not _SPECIAL_BUILD.search(name) and f"-D{name}=" not in command]
    return command.replace(" && ", "".join(f" -D{name}=ON" for name in wanted) + " && ", 1)


SCRIPTS = EcosystemScripts(adapt=_with_switches)
