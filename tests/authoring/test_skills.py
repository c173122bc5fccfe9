import pytest
import yaml

from ralph import skills
from ralph.errors import RalphError
from ralph.verify import markers

NAMES = [*skills.REVIEWERS.values(), "ralph-prd", "ralph-tasks", "ralph-iteration"]
PLAIN = "---\nname: sql\ndescription: Reviews SQL\n---\n\nCheck the joins.\n"


def put(folder, text=PLAIN):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def test_bundled_skills_have_strict_front_matter():
    found, problems = skills.scan(skills.BUNDLED)
    assert (sorted(skill.name for skill in found), problems) == (sorted(NAMES), [])
    for skill in found:
        front = yaml.safe_load((skill.folder / "SKILL.md").read_text().split("---\n")[1])
        assert front == {"name": skill.folder.name, "description": skill.description}
        assert len(skill.description) <= 1024


@pytest.mark.parametrize("reference", skills.REVIEWERS)
def test_reviewer_that_echoes_its_skill_gives_no_verdict(tmp_path, reference):
    body = skills.find(tmp_path, reference).body
    assert "<ralph-review>PASS</ralph-review>" in body
    assert markers.verdict(body) is None


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "\n\n" + PLAIN.replace("---", "--- "),
        PLAIN.replace("name: sql", 'Name: "sql"').replace("Reviews SQL", "'Reviews SQL'"),
        PLAIN.replace("Reviews SQL", ">-\n  Reviews\n\n  SQL\nmetadata:\n  name: other"),
    ],
)
def test_skill_as_people_save_it(tmp_path, text):
    assert skills.read(put(tmp_path / "x", text)) == skills.Skill(
        "sql", "Reviews SQL", "Check the joins.", tmp_path / "x"
    )


def test_description_may_hold_an_unquoted_colon(tmp_path):
    assert skills.read(put(tmp_path / "x", PLAIN.replace("Reviews", "Use for:"))).description == "Use for: SQL"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# No front matter\n", "lacks a `name`"),
        ("---\n---\n", "lacks a `name`"),
        (PLAIN.replace("Reviews SQL", ""), "lacks a `name` or a `description`"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        pytest.param(PLAIN + "x" * 2**20, "larger than 1 MB", id="large"),
        *((PLAIN.replace("sql", name), "cannot be a skill's name") for name in ("../up", "/abs", "a/b", "..", ".git")),
    ],
)
def test_unusable_skill_is_explained(tmp_path, text, cause):
    with pytest.raises(RalphError, match=cause):
        skills.read(put(tmp_path / "x", text))


@pytest.mark.parametrize("reference", ["sql", "db/check", "skills/db/check", "skills/db/check/SKILL.md"])
def test_own_skill_is_found_by_name_or_path(tmp_path, reference):
    put(tmp_path / "skills/db/check")
    assert skills.find(tmp_path, reference).body == "Check the joins."


def test_project_wins_over_bundled_and_that_over_installed(tmp_path):
    put(tmp_path / ".claude/skills/mine", PLAIN.replace("sql", "python-code-reviewer"))
    put(skills.installed_folder() / "code-simplifier", PLAIN.replace("sql", "code-simplifier"))
    put(skills.installed_folder() / "sql")
    assert skills.find(tmp_path, "reviewers/language/python").body == "Check the joins."
    assert skills.find(tmp_path, "code-simplifier").folder.parent == skills.BUNDLED
    assert skills.find(tmp_path, "sql").folder.parent == skills.installed_folder()


def test_broken_replacement_is_not_passed_over(tmp_path):
    put(tmp_path / "skills/ralph-tasks", "No front matter\n")
    with pytest.raises(RalphError, match="lacks a `name`"):
        skills.find(tmp_path, "ralph-tasks")


def test_misspelt_skill_gets_the_nearest_name(tmp_path):
    with pytest.raises(RalphError, match="Did you mean `code-simplifier`"):
        skills.find(tmp_path, "code-simplifer")


def test_scan_survives_a_loop_and_names_a_duplicate(tmp_path):
    put(tmp_path / "a")
    put(tmp_path / "b")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found, problems = skills.scan(tmp_path)
    assert [skill.folder.name for skill in found] == ["a"]
    assert ["both named `sql`" in problem.cause for problem in problems] == [True]
