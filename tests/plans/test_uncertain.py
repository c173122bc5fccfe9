"""A plan with several plausible readings is never built on a guess."""

import pytest

from ralph.errors import RalphError
from ralph.plans import Origin, Task, add, decide, mark, parse, reconcile
from ralph.plans.markdown import answers
from support.project import work

GERMAN = """# Kassenbuch

## 1. Überblick
Ein kleines Werkzeug.

## 2. Auszug lesen
- Kommas und Semikolons

## 3. Bericht drucken
- Summen je Monat

## 4. Risiken
```
große Dateien
```
"""
REPLY = "Zwei.\n<tasks>\n6: ## 2. Auszug lesen\n9: 3. Bericht\n</tasks>"
STEPS = "# 手順\n## 作業\n### 読む\n説明\n### 書く\n## 確認\n- [ ] 速い\n"


def answered(text, reply):
    return Origin("PLAN.md", answer=answers.checked(text, reply))


def titles(data, origin):
    return [task.title for task in parse(data, origin).tasks]


@pytest.mark.parametrize(
    "text",
    [
        GERMAN,
        STEPS,
        "## Tareas\n- [ ] Leer\n## Criterios de aceptación\n- [ ] Es rápido\n",
        "## Шаги\n1. Читать\n2. Писать\n## Проверка\n- [ ] Быстро\n",
        "## Steps\n1. Read\n1. Write\n## Verification\n- [ ] It runs\n",
        "## Phase 1: Read\n- lex\n- parse\n\n**Checks:**\n- [ ] It is fast\n",
        "## Phase 1: Read\n1. lex\n2. parse\n## Phase 2: Write\n1. print\n",
        "## Phase 1: Read\n- [ ] lex\n## Phase 2: Write\nOnly words.\n",
        "### Phase 1: Read\n" + "- [ ] lex\n" * 6,
        "### Phase 1: 읽기\n- [ ] 연다\n## 성공 지표\n- [ ] 빠르다\n",
        "## Progress\n- [ ] Task 1: Read\n## Details\n### Task 1: Read\n",
        "## 1. Overview\n## 2. Plan\n### Phase 1: Read\n## 3. Risks\n",
        "## Phase 1: Read\n- lex\n- parse\n- check\n",
        "## Phase 1: Set up\n- [ ] Install\n## Phase 2: Read\n### 2.1 Lex\n- [ ] Words\n",
        "## 上传图片\n## 播放视频\n",
        "## Changes\n### Read\n### Write\n",
        "## Lire\nLe fichier.\n## Écrire\nLe rapport.\n",
        "## Read\n- the file\n## Success Criteria\n- [ ] It is fast\n",
    ],
)
def test_a_plan_that_can_be_read_in_several_ways_says_so(text):
    plan = parse(text.encode(), "PLAN.md", allow_empty=True)
    assert not plan.is_certain
    assert "not certain which lines are the tasks" in "".join(plan.warnings)


def test_the_other_readings_are_named_and_the_setting_overrules_the_answer():
    warning = parse(STEPS.encode(), "PLAN.md").warnings[0]
    assert '"headings" (2 tasks, from line 3) or "boxes" (1 task, from line 7)' in warning
    answer = answered(STEPS, "<tasks>3: 読む</tasks>").answer
    assert titles(STEPS.encode(), Origin("PLAN.md", "boxes", answer=answer)) == ["速い"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Lines 6 and 9.", "names no task"),
        ("<tasks>\n</tasks>", "names no task"),
        ("<tasks>99: Auszug</tasks>", "line 99, which is empty"),
        ("<tasks>14: große Dateien</tasks>", "in a code block"),
        ("<tasks>7: Auszug lesen</tasks>", "which that line does not say"),
        ("<tasks>6: Auszug\n7: Kommas</tasks>", "and a part of it"),
    ],
)
def test_an_answer_is_checked_against_the_file(reply, cause):
    with pytest.raises(RalphError, match=cause):
        answered(GERMAN, reply)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("# Kassenbuch\n", "---\ntitle: x\n---\n# Kassenbuch\n\nNeue Worte.\n"),
        ("## 3. Bericht drucken", "## 7. Bericht drucken ✅"),
        ("4. Risiken", "4. Risiken heute"),
        ("- Summen je Monat", "- Summen je Jahr\n- [ ] Mit Kopfzeile"),
        ("## 4. Risiken", "## Notizen\nNichts.\n\n## 4. Risiken"),
    ],
)
def test_an_answer_survives_a_small_edit(old, new):
    plan = parse(GERMAN.replace(old, new).encode(), answered(GERMAN, REPLY))
    assert [task.title for task in plan.tasks] == ["Auszug lesen", "Bericht drucken"]
    assert plan.is_certain


@pytest.mark.parametrize("text", [GERMAN + "## 5. Team\n", GERMAN + "- [ ] Neu\n", "## 1. Ganz\n## 2. Anders\n"])
def test_an_edit_that_the_answer_does_not_settle_makes_the_plan_uncertain_again(text):
    assert not parse(text.encode(), answered(GERMAN, REPLY)).is_certain


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        (STEPS, "3: ### 読む\n5: 書く"),
        ("## Arbeit\n- 読む\n  - leise\n- 書く\n## Risiken\n- keine\n", "2: 読む\n4: 書く"),
        ("## Ziele\n1. klein\n## Arbeit\n1. 読む\n2. 書く\n", "4: 読む\n5: 書く"),
        ("## Arbeit\n- [ ] 読む\n- [ ] 書く\n## Abnahme\n- [ ] schnell\n", "2: 読む\n3: - [ ] 書く"),
    ],
)
def test_answered_tasks_are_ticked_skipped_added_and_guarded(text, reply):
    origin = answered(text, f"<tasks>{reply}</tasks>")
    first, second = parse(text.encode(), origin).tasks
    assert reconcile(text.encode(), mark(text.encode(), origin, first.id), origin).data == text.encode()
    data = decide(mark(text.encode(), origin, first.id), origin, second.id, "skip")
    plan = parse(add(data, origin, [Task("", "Neu", criteria=("Es geht",))]), origin)
    assert [(task.title, task.done) for task in plan.tasks] == [("読む", True), ("書く", False), ("Neu", False)]
    assert plan.is_certain


def test_a_row_of_a_table_is_ticked_in_its_last_cell():
    text = "| Nr | Was |\n|-|-|\n| 1 | Lesen |\n| 2 | Drucken |\n"
    origin = answered(text, "<tasks>3: | 1 | Lesen\n4: | 2 | Drucken</tasks>")
    assert mark(text.encode(), origin, "1-lesen").decode() == text.replace("Lesen", "Lesen [DONE]")


def test_a_run_asks_once_and_builds_what_the_agent_names(project):
    project.create(files={"plans/TASKS.json": None, "PLAN.md": GERMAN}, check="test ! -e broken")
    project.agent(work("touch read.txt"), work("touch print.txt"), plan=[{"say": REPLY}])
    assert "not certain" in project.loop("--dry-run").output
    assert "The agent finds 2 tasks: Auszug lesen, Bericht drucken." in project.ralph("once").output
    assert project.loop("--skip-review").returncode == 0
    assert len(project.calls("plan")) == 1
    assert project.read("PLAN.md") == GERMAN.replace("lesen", "lesen [DONE]").replace("drucken", "drucken [DONE]")
    assert project.status()["warnings"] == []


@pytest.mark.parametrize("text", [GERMAN, "## Lire\nLe fichier.\n## Écrire\nLe rapport.\n"], ids=["guess", "no guess"])
def test_a_bad_answer_stops_the_run_before_any_work(project, text):
    project.create(files={"plans/TASKS.json": None, "PLAN.md": text}, check="true")
    project.agent(work("touch read.txt"), plan=[{"say": "Looks right."}])
    run = project.loop()
    assert run.returncode == 1
    assert "Set `[plan] tasks`" in run.output
    assert [call["role"] for call in project.calls(None)] == ["plan"]
