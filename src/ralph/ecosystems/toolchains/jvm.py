"""Maven and Gradle, through the project's wrapper if it has one."""

import os
import re
import shutil
from collections.abc import Iterator

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchains.model import Offer, Toolchain

_GRADLE_FILES = r"(?:build|settings)\.gradle(?:\.kts)?"
_WRAPPERS = {"mvn": "mvnw", "gradle": "gradlew"}


def offers(survey: Survey) -> Iterator[Offer]:
    """The checks of a build. A project that has both kinds is tested once, with Maven."""
    if "pom.xml" in survey.paths:
        yield _offer(survey, "types", "mvn -B test-compile", in_use=False)
        if survey.says(r"pom\.xml", "spotless-maven-plugin"):
            yield _offer(survey, "format", "mvn -B spotless:check")
        yield _offer(survey, "tests", "mvn -B test")
    elif survey.find(_GRADLE_FILES):
        yield _offer(survey, "types", "gradle testClasses", in_use=False)
        if survey.says(_GRADLE_FILES, r"\bspotless\b"):
            yield _offer(survey, "format", "gradle spotlessCheck")
        is_multiplatform = survey.says(r"(?:[^/]*/)?build\.gradle\.kts", r"(?i)kotlin.{1,3}multiplatform")
        yield _offer(survey, "tests", "gradle allTests" if is_multiplatform else "gradle test")


def localise(survey: Survey, command: str) -> str:
    """Start Maven or Gradle through the wrapper, even if that was committed without its executable bit."""
    found = re.match(r"(?:\./)?(mvn|gradle)w?(?= |$)", command)
    if not found:
        return command
    # `install` would put unverified work into the user's local repository, and `clean` makes every build a cold one.
    arguments = re.sub(r" clean(?!\S)", "", re.sub(r" install(?!\S)", " verify", command[found.end() :]))
    wrapper = _WRAPPERS[found[1]]
    if wrapper not in survey.paths:
        return found[0] + arguments
    shell = "" if os.access(survey.folder / wrapper, os.X_OK) else "sh "
    return f"{shell}./{wrapper}{arguments}"


def _offer(survey: Survey, family: str, command: str, *, in_use: bool = True) -> Offer:
    local = localise(survey, command)
    tool = command.split()[0] if local == command else "java"
    is_there = shutil.which(tool) or (tool == "java" and os.environ.get("JAVA_HOME"))
    return Offer(family, local, in_use, "" if is_there else tool)


JVM = Toolchain(
    name="jvm",
    manifests=rf"pom\.xml|{_GRADLE_FILES}",
    offers=offers,
    package_name=r"(?s)\A(?:.*?</parent>)?.*?<artifactId>([^<]+)",
    localise=localise,
)
