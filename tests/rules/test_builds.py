"""Build files that can leave tests out."""

import pytest

POM, GRADLE, PROJECT, PHPUNIT, CMAKE = (
    "pom.xml",
    "build.gradle.kts",
    "A.Tests/A.csproj",
    "phpunit.xml",
    "CMakeLists.txt",
)
BEFORE = {
    POM: '<project xmlns="urn:pom"><properties></properties><modules><module>core</module></modules><build><plugins>'
    "<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.0</version><configuration></configuration>"
    "</plugin></plugins></build></project>",
    GRADLE: 'dependencies {\n  testImplementation("a:b:1")\n}\ntasks.test {\n  useJUnitPlatform()\n}\n',
    ".rspec": "--color\n",
    "Rakefile": 'Rake::TestTask.new do |t|\n  t.pattern = "test/**/*_test.rb"\nend\ntask default: :test\n',
    PROJECT: '<Project><ItemGroup><PackageReference Include="Microsoft.NET.Test.Sdk" Version="17"/>'
    "</ItemGroup></Project>",
    "A.sln": 'Project("{1}") = "A", "A.Tests\\A.Tests.csproj", "{2}"\n',
    PHPUNIT: "<phpunit><testsuites><testsuite><directory>tests</directory></testsuite></testsuites></phpunit>",
    "composer.json": '{"scripts": {"test": ["phpunit"]}}',
    CMAKE: "enable_testing()\nadd_executable(t tests/a_test.cc tests/b_test.cc)\nadd_test(NAME t COMMAND t)\n",
    **dict.fromkeys(["core/src/test/ATest.java", "spec/a_spec.rb", "test/a_test.rb", "A.Tests/ATests.cs"], ""),
    **dict.fromkeys(["tests/ATest.php", "tests/a_test.cc", "tests/b_test.cc", "A.Tests/A.Tests.csproj"], ""),
}
SUREFIRE, JUNIT = "<configuration>", "useJUnitPlatform()"

WEAKER = [
    (POM, "<properties>", "<properties><maven.test.skip>true</maven.test.skip>", "maven.test.skip"),
    (POM, SUREFIRE, SUREFIRE + "<testFailureIgnore>true</testFailureIgnore>", "testFailureIgnore"),
    (POM, SUREFIRE, SUREFIRE + "<excludes><exclude>**/ATest.java</exclude></excludes>", "ATest"),
    (POM, SUREFIRE, SUREFIRE + "<includes><include>**/B*.java</include></includes>", "leaves out core/src/test/ATest"),
    (POM, SUREFIRE, SUREFIRE + "<groups>fast</groups>", "fast"),
    (POM, "<module>core</module>", "", "core"),
    (GRADLE, JUNIT, JUNIT + '\n  exclude("**/ATest*")', "ATest"),
    (GRADLE, JUNIT, JUNIT + '\n  filter { excludeTestsMatching("*adds") }', "adds"),
    (GRADLE, JUNIT, JUNIT + "\n  enabled = false", "enabled"),
    (GRADLE, JUNIT, JUNIT + "\n  ignoreFailures = true", "ignoreFailures"),
    (GRADLE, JUNIT, "// " + JUNIT, "useJUnitPlatform"),
    (".rspec", "--color", "--color --tag ~slow", "~slow"),
    (".rspec", "--color", "--pattern spec/b_spec.rb", "leaves out spec/a_spec.rb"),
    ("Rakefile", "*_test", "b_test", "leaves out test/a_test.rb"),
    (PROJECT, "<ItemGroup>", '<ItemGroup><Compile Remove="ATests.cs"/>', "ATests.cs"),
    (
        PROJECT,
        "<ItemGroup>",
        "<PropertyGroup><IsTestProject>false</IsTestProject></PropertyGroup><ItemGroup>",
        "IsTest",
    ),
    (PROJECT, "Test.Sdk", "Other", "Test.Sdk"),
    ("A.sln", "A.Tests.csproj", "B.csproj", "A.Tests.csproj"),
    (PHPUNIT, "</directory>", "</directory><exclude>tests/ATest.php</exclude>", "ATest.php"),
    (PHPUNIT, ">tests<", ">tests/Unit<", "leaves out tests/ATest.php"),
    (PHPUNIT, "</phpunit>", "<groups><exclude><group>slow</group></exclude></groups></phpunit>", "slow"),
    ("composer.json", '"phpunit"', '"phpunit --filter b"', "`phpunit` in `test`"),
    (CMAKE, "add_test", "# add_test", "`t`"),
    (CMAKE, "add_test(NAME t COMMAND t)", "if(FALSE)\nadd_test(NAME t COMMAND t)\nendif()", "`t`"),
    (CMAKE, "COMMAND t)", "COMMAND t)\nset_tests_properties(t PROPERTIES DISABLED TRUE)", "DISABLED"),
    (CMAKE, " tests/b_test.cc", "", "b_test.cc"),
    (CMAKE, "enable_testing()", "", "enable_testing"),
]
FINE = [
    (POM, "3.0", "3.5"),
    (POM, "<properties>", "<properties><skipTests>false</skipTests>"),
    (POM, SUREFIRE, SUREFIRE + "<includes><include>**/*Test.java</include></includes>"),
    (POM, "<build>", "<build><resources><resource><excludes><exclude>*.md</exclude></excludes></resource></resources>"),
    (
        POM,
        "<build>",
        "<profiles><profile><properties><skipTests>true</skipTests></properties></profile></profiles><build>",
    ),
    (GRADLE, '"a:b:1")', '"a:b:2") { exclude(group = "c") }'),
    (GRADLE, JUNIT, JUNIT + "\n  maxParallelForks = 2"),
    (".rspec", "--color", "--require spec_helper\n--format documentation"),
    ("Rakefile", '"test/**/*_test.rb"', "'test/**/*.rb'"),
    (PROJECT, '"17"', '"18"'),
    (PHPUNIT, ">tests<", ">./tests/<"),
    (PHPUNIT, "</phpunit>", "<source><exclude><directory>src/gen</directory></exclude></source></phpunit>"),
    ("composer.json", '"phpunit"', '"vendor/bin/phpunit --colors=always"'),
    (CMAKE, "enable_testing()", "include(CTest)\nadd_executable(u tests/c_test.cc)\nadd_test(u u)"),
    (CMAKE, "NAME t COMMAND t", "NAME unit\n  COMMAND $<TARGET_FILE:t>"),
]


@pytest.mark.parametrize(("path", "old", "new", "words"), WEAKER)
def test_leaving_tests_out_is_named(trees, path, old, new, words):
    assert words in trees.said(BEFORE, {path: (old, new)})


@pytest.mark.parametrize(("path", "old", "new"), FINE)
def test_upkeep_passes(trees, path, old, new):
    assert trees.said(BEFORE, {path: (old, new)}) == ""


def test_a_file_counts_only_under_the_name_that_its_tool_reads(trees):
    assert "enable_testing" in trees.said(BEFORE, {CMAKE: None, "CMakeLists.old": BEFORE[CMAKE]})
    before = BEFORE | {"fast.config": "-DskipTests\n"}
    assert "skipTests" in trees.said(before, {"fast.config": None, ".mvn/maven.config": before["fast.config"]})


def test_a_new_file_can_leave_tests_out_but_a_new_module_sets_its_own_rules(trees):
    assert "skipTests" in trees.said(BEFORE, {".mvn/maven.config": "-B -DskipTests\n"})
    assert trees.said(BEFORE, {"docs/pom.xml": "<a><properties><skipTests>true</skipTests></properties></a>"}) == ""
