"""Tasks side by side, and the merge queue."""

from support.project import story, work

NO_JUDGE = '[judge]\nwhen = "never"\n'


def independent(count):
    return [story(n + 1, dependsOn=[]) for n in range(count)]


def together(count):
    """Shell that goes on once this many agents are running it."""
    arrived = '$(ls "$CONTROL" | grep -c ^at-)'
    return f'touch "$CONTROL/at-$RALPH_TASK_ID"; until [ {arrived} -ge {count} ]; do sleep .05; done; '


def test_workers_overlap_and_dependents_see_what_landed(quick):
    project = quick([*independent(3), story(4, dependsOn=["US-001", "US-003"])])
    project.agent(
        work(together(3) + "touch $RALPH_TASK_ID"), by_task={"US-004": [work("cat US-001 US-003 && touch four")]}
    )
    assert project.loop("--jobs", "3").returncode == 0
    assert len(project.calls()) == 4 and (project.dir / "four").exists()
    assert project.git("status", "--porcelain") == "" and len(project.git("worktree", "list").splitlines()) == 1


def test_a_textual_conflict_goes_back_with_both_sides(quick):
    project = quick(independent(2), {"list.txt": "start\n"})
    first = work(together(2) + "echo $RALPH_TASK_ID >> list.txt")
    steps = [first, work("touch unresolved"), work("sed -i '/^[<=>]/d' list.txt")]
    project.agent(by_task={"US-001": steps, "US-002": steps})
    assert project.loop("--jobs", "2").returncode == 0
    assert sorted(project.read("list.txt").split()) == ["US-001", "US-002", "start"]
    assert all(side in project.calls()[2]["prompt"] for side in ("+US-001", "+US-002"))
    assert "still holds conflict markers" in project.calls()[3]["prompt"]


def test_a_red_batch_is_bisected_and_only_the_culprit_is_refused(project):
    # The first merge waits in its gate until the others have queued up behind it.
    gate = "test ! -e US-002 -o ! -e US-005 || exit 1; "
    gate += f"test $(ls | grep -c US-) != 2 || ! mkdir {project.control}/slow || sleep 2"
    project.create(independent(6), {"ralph.toml": NO_JUDGE}, check=gate)
    project.agent(work(together(6) + "touch $RALPH_TASK_ID"))
    assert project.loop("20", "--jobs", "6").returncode == 2
    assert set(project.passed()) ^ {f"US-00{n}" for n in range(1, 7)} in ({"US-002"}, {"US-005"})
    assert project.git("rev-list", "--merges", "HEAD") == ""


def test_a_plan_without_dependencies_runs_in_order_and_says_why(quick):
    project = quick(2)
    project.agent(by_task={"US-001": [work("touch one")], "US-002": [work("cat one && touch two")]})
    run = project.loop("--jobs", "2")
    assert run.returncode == 0 and "dependsOn" in run.output


def test_a_worktree_is_prepared_and_leaves_the_users_edits_alone(project):
    toml = '[worktree]\nsetup = "cp local.cfg built"\ncopy = ["local.cfg"]\n'
    project.create(2, {"ralph.toml": toml}, check="test -e built")
    project.write({"local.cfg": "", "calc.py": "MINE = 1\n"})
    project.agent(
        by_task={"US-001": [work('touch one; pwd > "$CONTROL/folder"')], "US-002": [work("echo 'X = 1' >> calc.py")]}
    )
    run = project.loop("--worktree")
    assert run.returncode == 1 and "overwrite your uncommitted calc.py" in run.output
    assert project.read("../control/folder").strip() != str(project.dir)
    assert project.read("calc.py") == "MINE = 1\n"
    assert not {"built", "local.cfg"} & set(project.committed())
    project.git("checkout", "calc.py")
    assert (project.loop("--worktree").returncode, len(project.calls())) == (0, 2)


def test_the_workers_share_one_budget(quick):
    project = quick(independent(8), toml=NO_JUDGE)
    project.agent(work("touch $RALPH_TASK_ID"))
    assert project.loop("--jobs", "2", "--max-cost", "0.75").returncode == 2
    assert 3 <= len(project.calls()) == len(project.passed()) <= 4
