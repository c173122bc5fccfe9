"""The real tools that are too large or slow for CI. Run this file by its name; pytest does not collect it otherwise."""

import os

import pytest

from support import tools
from support.runners import GO_MOD, JAVA, PLAIN, Suite, check_contract, maven_files, statuses

pytestmark = pytest.mark.toolchain
GRADLE_BUILD = """plugins { id "java" }
dependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }
test { failFast = true }
"""
# xUnit, NUnit and MSTest come from NuGet, so this project brings a small adapter for the SDK's own test platform.
DOTNET = {
    "SumsTests.cs": """namespace App;
public class SumsTests {
    public void Bad() => throw new System.Exception("not 42");
    public void Good() {}
    public void Later() {}
}
""",
    "MoreTests.cs": "namespace App;\npublic class MoreTests { public void Other() {} }\n",
    "Adapter.cs": """using System; using System.Linq; using System.Collections.Generic;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
[ExtensionUri("executor://plain"), DefaultExecutorUri("executor://plain"), FileExtension(".dll")]
public class Adapter : ITestExecutor, ITestDiscoverer {
    public void Cancel() {}
    public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink k) {}
    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) {}
    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle) {
        var property = TestCaseProperties.FullyQualifiedName;
        var filter = context.GetTestCaseFilter(new[] {"FullyQualifiedName"}, _ => property);
        foreach (var type in GetType().Assembly.GetTypes().Where(each => each.Namespace == "App"))
        foreach (var method in type.GetMethods().Where(each => each.DeclaringType == type)) {
            var test = new TestCase($"{type.FullName}.{method.Name}", new Uri("executor://plain"), sources.First());
            if (filter != null && !filter.MatchTestCase(test, _ => test.FullyQualifiedName)) continue;
            var result = new TestResult(test);
            result.Outcome = method.Name == "Later" ? TestOutcome.Skipped : TestOutcome.Passed;
            try { method.Invoke(Activator.CreateInstance(type), null); }
            catch (Exception error) {
                result.Outcome = TestOutcome.Failed;
                result.ErrorMessage = error.InnerException.Message;
            }
            handle.RecordResult(result);
        }
    }
}
""",
    "Plain.TestAdapter.csproj": """<Project Sdk="Microsoft.NET.Sdk">
<PropertyGroup><TargetFramework>net10.0</TargetFramework><IsTestProject>true</IsTestProject>
<GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles>
<UseSharedCompilation>false</UseSharedCompilation></PropertyGroup>
<ItemGroup><Reference Include="$(MSBuildToolsPath)/testhost.dll;$(MSBuildToolsPath)/Newtonsoft.Json.dll" />
<Reference Include="$(MSBuildToolsPath)/Microsoft.*TestPlatform.*.dll" />
</ItemGroup></Project>
""",
    "nuget.config": "<configuration><packageSources><clear /></packageSources></configuration>",
}


def test_dotnet(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(tools.conda("dotnet-sdk=10.0.401") / "lib/dotnet"), prepend=os.pathsep)
    for name in "CLI_TELEMETRY_OPTOUT", "CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "SYSTEM_GLOBALIZATION_INVARIANT":
        monkeypatch.setenv(f"DOTNET_{name}", "true")
    names = ("Good", "Bad", "Later")
    suite = Suite("dotnet test", DOTNET, "App.SumsTests", names, "App.MoreTests::Other", excuses=False)
    check_contract(folder, suite)
    assert statuses(folder.run("dotnet test --no-build --logger console --results-directory out")) == suite.everything


def test_maven(folder):
    """CI runs Maven for a whole task, and on several modules."""
    folder.create({}, "maven")
    check_contract(folder, Suite("mvn -q -B test", JAVA | maven_files(), "x.SumsTest", PLAIN, "x.MoreTest::other"))


def test_gradle(folder):
    tools.debian("/usr/share/java/junit4.jar", "junit4")
    files = JAVA | {"build.gradle": GRADLE_BUILD, "settings.gradle": "", "gradlew": 'exec gradle "$@"\n'}
    command = "sh ./gradlew --offline --no-daemon test"
    suite = Suite(command, files, "x.SumsTest", PLAIN, "x.MoreTest::other", ("gradle",))
    check_contract(folder, suite)
    for _ in "first", "up to date":
        result = folder.run("gradle --offline --no-daemon test", accepted=[str(suite.bad)])
        assert (result.ok, statuses(result)) == (True, suite.everything)


JUPITER = """package x;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
class SumsTest {
    @Test @DisplayName("adds two numbers") void adds() {}
    @Test void raises() { throw new IllegalStateException("no"); }
    @ParameterizedTest @ValueSource(ints = 1) void bad(int n) { Assertions.assertEquals(2, n); }
    @ParameterizedTest @ValueSource(ints = 1) void good(int n) {}
}
"""


def test_gradle_names_the_method_of_each_test(folder):
    tools.debian("/usr/share/java/junit-jupiter-api.jar", "junit5")
    jars = '"junit-jupiter-*.jar", "junit-platform-*.jar", "opentest4j*.jar", "apiguardian*.jar", "univocity*.jar"'
    build = f"""plugins {{ id "java" }}
dependencies {{ testImplementation fileTree(dir: "/usr/share/java", include: [{jars}], exclude: ["*.*.*.jar"]) }}
test {{ useJUnitPlatform() }}
"""
    folder.create({"build.gradle": build, "settings.gradle": "", "src/test/java/x/SumsTest.java": JUPITER}, "gradle")
    result = folder.run("gradle --offline --no-daemon --configuration-cache test")
    assert {case.name: status for case, status in result.cases.items()} == {
        "adds two numbers > adds()": "passed",
        "raises()": "errored",
        "[1] 1 > bad(int)[1]": "failed",
        "[1] 1 > good(int)[1]": "passed",
    }, result.output


def test_golangci_lint_shows_every_finding(folder):
    source = "package calc\n" + "".join(f"func F{n}() (x int) {{ x = 1; x = 2; return }}\n" for n in range(60))
    folder.create({"go.mod": GO_MOD, "a.go": source}, "go", "golangci-lint")
    assert len(folder.run("golangci-lint run", name="lint").failures) == 60
