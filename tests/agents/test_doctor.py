import json


def examine(project, *args):
    run = project.ralph("doctor", "--json", *args)
    report = json.loads(run.output)
    assert report["ok"] == (run.returncode == 0)
    return {(check["topic"], check["status"], f"{check['message']} {check['cure']}") for check in report["checks"]}


def said(checks, topic, status, words):
    return any((topic, status) == check[:2] and words in check[2] for check in checks)


def test_healthy_project(project):
    project.create()
    project.env["ANTHROPIC_API_KEY"] = "a-key-of-some-length"
    run = project.ralph("doctor")
    assert run.returncode == 0 and not project.calls(None) and not project.git("status", "-s")
    assert all(words in run.output for words in ("claude 2.1.358", "an API key is billed", "-m pytest", "--sandbox"))
    assert "a-key-of-some-length" not in run.output


def test_every_problem_is_named_at_once(project):
    settings = """
        judge.agent = "gemeni"
        agent.fallback = "plain"
        agents.plain.command = "cat"
        sandbox.command = "false"
    """
    project.create(files={"ralph.toml": settings}, check="no-such-tool --all")
    checks = examine(project, "--sandbox")
    assert said(checks, "agent", "error", "Did you mean `gemini`?")
    assert said(checks, "agent", "warning", "`--max-cost` cannot hold")
    assert said(checks, "gates", "error", "no-such-tool")
    assert said(checks, "sandbox", "error", "--no-sandbox")


def test_bad_settings_outside_a_repository(project):
    project.write({"ralph.toml": "[agent]\nmodle = 'x'\n"})
    checks = examine(project)
    assert said(checks, "git", "warning", "ralph init") and said(checks, "settings", "error", "`model`")
