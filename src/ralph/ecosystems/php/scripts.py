"""Reads the scripts of composer.json."""

import re

from ralph.commands import shell
from ralph.commands.scripts import EcosystemScripts, Script, operands
from ralph.commands.shell import Call
from ralph.commands.survey import Survey, as_list


def _read(here: Survey, call: Call) -> Script | None:
    scripts = here.table("composer.json", "scripts")
    names = [word for word in operands(call.words) if word not in ("run", "run-script")]
    if not names or names[0] not in scripts:
        return None
    lines = []
    for entry in as_list(scripts[names[0]]):
        line = re.sub(r"^@(?=php |composer )|^Composer\\Config::.*", "", str(entry)).replace("@putenv ", "export ")
        lines.append(re.sub(r"^@", "composer ", line))
    return Script(names[0], shell.calls("\n".join(lines), here.place, errexit=True), brings_tools=True)


SCRIPTS = EcosystemScripts(
    readers={"composer": _read},
    dev_server=lambda package: "php artisan serve --port $PORT" if "artisan" in package.paths else "",
)
