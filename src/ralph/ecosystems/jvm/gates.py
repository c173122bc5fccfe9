"""Maven and Gradle, through the project's wrapper if it has one."""

import os
import re

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchain import Toolchain


class JvmToolchain(Toolchain, frozen=True):
    def localise(self, package: Survey, command: str) -> str:
        """Start Maven or Gradle through the wrapper, even if that was committed without its executable bit."""
        found = re.match(r"(?:\./)?(mvn|gradle)w?(?= |$)", command)
        if not found:
            return command
        # `install` would put unverified work into the user's local repository, and `clean` makes every build cold.
        arguments = re.sub(r" clean(?!\S)", "", re.sub(r" install(?!\S)", " verify", command[found.end() :]))
        wrapper = f"{found[1]}w"
        if wrapper not in package.paths:
            return found[0] + arguments
        shell = "" if os.access(package.folder / wrapper, os.X_OK) else "sh "
        return f"{shell}./{wrapper}{arguments}"

    def missing(self, package: Survey, tool: str) -> str:
        """Name what is missing. A wrapper fetches its tool, and needs only Java."""
        if tool in ("mvn", "gradle"):
            return package.lacks(tool)
        return "" if os.environ.get("JAVA_HOME") else package.lacks("java")
