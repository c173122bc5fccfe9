"""The real tools that are too large or slow for CI. Run this file by its name; pytest does not collect it otherwise."""

from support import tools
from support.runners import GO_MOD, JAVA, PLAIN, Suite, check_contract, statuses

GRADLE_BUILD = """plugins { id "java" }
dependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }
test { failFast = true }
"""


def test_gradle(folder):
    tools.debian("/usr/share/java/junit4.jar", "junit4")
    files = JAVA | {"build.gradle": GRADLE_BUILD, "settings.gradle": "", "gradlew": 'exec gradle "$@"\n'}
    command = "sh ./gradlew --offline --no-daemon test"
    suite = Suite(command, files, "x.SumsTest", PLAIN, "x.MoreTest::other", ("gradle",))
    check_contract(folder, suite)
    for _ in "first", "up to date":
        result = folder.run("gradle --offline --no-daemon test", accepted=[str(suite.bad)])
        assert (result.ok, statuses(result)) == (True, suite.everything)


def test_golangci_lint_shows_every_finding(folder):
    source = "package calc\n" + "".join(f"func F{n}() (x int) {{ x = 1; x = 2; return }}\n" for n in range(60))
    folder.create({"go.mod": GO_MOD, "a.go": source}, "go", "golangci-lint")
    assert len(folder.run("golangci-lint run", name="lint").failures) == 60
