"""Finds the command with which a project serves its pages during development."""

import re

from ralph.commands.survey import Survey
from ralph.config.quality import Service
from ralph.ecosystems.javascript import gates as node
from ralph.ecosystems.python import gates as python
from ralph.gates.detection import packages
from ralph.gates.detection.model import in_folder

_TAKES_AN_OPTION = re.compile(
    r"\b(?:vite(?! build|st)|(?:next|nux[ti]|astro|remix) dev|(?:ng|webpack|vue-cli-service) serve|parcel)\b"
)
_READS_THE_VARIABLE = re.compile(r"\breact-scripts start\b")
_SERVER_LIBRARIES = ("express", "fastify", "koa", "hono")


def suggest(project: Survey) -> Service | None:
    """A service for the outermost package that has a dev server."""
    for place in sorted(packages.folders(project), key=lambda folder: folder.count("/") + bool(folder)):
        if command := _command(project.at(place)):
            return Service(name="web", command=in_folder(place, command), pages=("/",))
    return None


def _command(package: Survey) -> str:
    if "manage.py" in package.paths:
        return f"{python.start(package, 'python') or 'python'} manage.py runserver $PORT"
    if "bin/rails" in package.paths:
        return "bin/rails server -p $PORT --pid tmp/pids/$PORT.pid"
    if "artisan" in package.paths:
        return "php artisan serve --port $PORT"
    scripts = package.package("scripts")
    for name in "dev", "start", "serve":
        script, command = str(scripts.get(name, "")), node.run_script(package, name)
        if _TAKES_AN_OPTION.search(script):
            return f"{command} -- --port $PORT" if command.startswith("npm ") else f"{command} --port $PORT"
        has_server = any(node.depends_on(package, library) for library in _SERVER_LIBRARIES)
        if _READS_THE_VARIABLE.search(script) or (script and has_server):
            return command
    return ""
