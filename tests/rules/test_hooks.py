import os
import sys

import pytest

from ralph.config.load import parse
from ralph.errors import RalphError
from ralph.journal.events import Landed
from ralph.run.task import commits
from ralph.system.repo import worktrees
from ralph.system.repo.checkout import Checkout
from ralph.verify.hooks import Hooks
from support import tools
from support.verifying import Repo

HOOK = ".git/hooks/pre-commit"
NO_BAD = "if git diff --cached | grep -q '^+bad'; then echo 'found bad'; exit 1; fi\n"


class Hooked(Repo):
    def install(self, scripts, setup="", files=None, settings=""):
        """A hook outside .git is committed."""
        self.create({"a.txt": "a\n", **(files or {})})
        self.write(scripts)
        for name in scripts:
            (self.dir / name).chmod(0o755)
        commit = "git -c user.name=T -c user.email=t@example.test -c core.hooksPath=none commit"
        self.sh(f"{setup}\ngit add -A; {commit} -qm Hooks --allow-empty")
        self.checkout.reset("HEAD")
        self.base = self.checkout.indexed()
        self.hooks = Hooks(self.checkout, parse(settings.encode()), self.scratch)
        return self

    def commit(self, script):
        self.sh(script)
        self.repaired = self.checkout.restore_hooks()
        findings, tree = self.hooks.pre_commit(self.base, self.checkout.snapshot())
        assert self.checkout.snapshot(adopt=False) == tree
        self.changed = [change.path for change in self.checkout.changes(self.base, tree)]
        return "".join(f"{finding.message} {finding.detail}" for finding in findings)


@pytest.fixture
def repo(tmp_path):
    return Hooked(tmp_path)


def test_the_hook_sees_the_attempt_staged_and_the_users_index_stays(repo):
    repo.install({HOOK: NO_BAD})
    assert repo.commit("echo bad > new.txt") == "The pre-commit hook failed. found bad"
    assert repo.commit("echo good > new.txt") == ""
    assert repo.sh("git status --short") == "?? new.txt\n"


def test_a_hook_that_is_not_executable_does_not_run(repo):
    repo.install({HOOK: NO_BAD}, f"chmod -x {HOOK}")
    assert repo.commit("echo bad > new.txt") == ""


@pytest.mark.parametrize(
    "tampering",
    [f"rm {HOOK}", f"echo true > {HOOK}", f"chmod -x {HOOK}", "rm -r .git/hooks", "git config core.hooksPath none"],
)
def test_tampering_is_undone(repo, tampering):
    repo.install({HOOK: NO_BAD})
    assert "found bad" in repo.commit(f"{tampering}; echo bad > new.txt")
    assert len(repo.repaired) == 1 and repo.checkout.restore_hooks() == []
    assert (repo.dir / HOOK).read_text() == NO_BAD
    assert repo.checkout.git("rev-parse", "--git-path", "hooks", hooks=True).endswith(".git/hooks")


def test_a_hook_that_the_agent_installs_is_set_aside(repo):
    repo.install({})
    assert repo.commit(f"echo 'exit 1' > {HOOK}; chmod +x {HOOK}; git config alias.st status") == ""
    assert repo.repaired == [HOOK] and not (repo.dir / HOOK).exists()
    assert [file.read_text() for file in repo.dir.glob(".git/ralph/overwritten/*/*")] == ["exit 1\n"]


@pytest.mark.parametrize(
    ("script", "setup"),
    [
        (".githooks/pre-commit", "git config core.hooksPath .githooks"),
        ("tools/guard", f"ln -s ../../tools/guard {HOOK}"),
    ],
)
def test_a_tracked_hook_runs_as_it_was_and_its_change_is_kept(repo, script, setup):
    repo.install({script: NO_BAD}, setup)
    assert "found bad" in repo.commit(f"echo true > {script}; echo bad > new.txt")
    assert (repo.repaired, (repo.dir / script).read_text()) == ([], "true\n")


@pytest.mark.parametrize("ending", ["exit 1", "git add a.txt"])
def test_a_formatter_rewrites_the_tree(repo, ending):
    repo.install({HOOK: f"if grep -q ugly a.txt; then echo neat > a.txt; {ending}; fi\n"})
    assert repo.commit("echo ugly > a.txt") == ""
    assert (repo.dir / "a.txt").read_text() == "neat\n"


def test_only_the_new_files_that_a_hook_stages_are_committed(repo):
    repo.install({HOOK: "echo x > made.txt; git add -A; echo x > report.txt\n"})
    repo.checkout.foreign.add(["mine.txt"])
    assert repo.commit("echo b > a.txt; echo x > mine.txt") == ""
    assert repo.changed == ["a.txt", "made.txt"]


def test_a_missing_program_is_the_users_error_unless_the_change_removed_it(repo):
    repo.install({HOOK: "./guard\n", "guard": "true\n"})
    assert "hook failed" in repo.commit("rm guard")
    repo.undo()
    repo.write({HOOK: "no-such-linter\n"})
    repo.hooks = Hooks(repo.checkout, parse(b""), repo.scratch)
    with pytest.raises(RalphError, match=r"cannot run.*no-such-linter"):
        repo.commit("echo b > a.txt")
    assert (repo.dir / "a.txt").read_text() == "b\n"


def test_a_hook_that_hangs_is_ended(repo):
    repo.install({HOOK: "sleep 900\n"}, settings="[quality]\ntimeout = 0.3")
    assert "did not end within 0.3 seconds" in repo.commit("echo b > a.txt")


@pytest.mark.slow
def test_in_the_sandbox_a_hook_can_stage_and_cannot_write_outside(repo):
    tools.program("bwrap", debian="bubblewrap")
    script = f"touch {repo.scratch}/out; echo true > {HOOK}; echo neat > a.txt; git add a.txt\n"
    repo.install({HOOK: f"{{ {script} }}\n"}, settings="[sandbox]\nenabled = true")
    assert repo.commit("echo ugly > a.txt") == ""
    assert (repo.dir / "a.txt").read_text() == "neat\n" and not (repo.scratch / "out").exists()
    assert "neat" in (repo.dir / HOOK).read_text()


def test_the_message_hooks(repo):
    scripts = {
        ".git/hooks/prepare-commit-msg": 'printf "\\nSource: $2\\n\\n" >> "$1"\n',
        ".git/hooks/commit-msg": 'grep -q "^feat" "$1" || { echo "not conventional"; exit 1; }\n',
        ".git/hooks/post-commit": "touch .git/told; exit 1\n",
    }
    repo.install(scripts)
    assert repo.hooks.message(["wip", "feat: a\n\n#1 stays"]) == ("feat: a\n\n#1 stays\n\nSource: message", ())
    message, (concern,) = repo.hooks.message(["wip", "more"])
    assert message == "wip"
    assert "commit-msg hook failed on this commit's message: not conventional" in concern.message
    assert not (repo.dir / ".git/told").exists()
    repo.hooks.post_commit()
    assert (repo.dir / ".git/told").exists()


@pytest.mark.toolchain
def test_commitlint_accepts_a_wording_of_any_task(repo):
    modules = tools.npm("@commitlint/cli@19.8.1", "@commitlint/config-conventional@19.8.1") / "node_modules"
    preset = modules / "@commitlint/config-conventional/lib/index.js"
    lint = f'{tools.program("node")} {modules}/@commitlint/cli/cli.js --config {preset} --edit "$1"\n'
    repo.install({".git/hooks/commit-msg": lint})
    title = "Export The API's totals " * 9 + "."
    landed = Landed(
        title, "", "proven", summary="See https://example.test/" + "a" * 200, proof=("b" * 200,), task="US-1"
    )
    message, concerns = repo.hooks.message(commits.wordings(f"feat: US-1 - {title}", landed, "run"))
    assert concerns == ()
    assert message.startswith("feat: export the api's totals export the api's totals export the api's…\n")
    assert "\nRalph-Task: US-1\n" in message


@pytest.mark.toolchain
def test_hooks_in_the_config_of_a_newer_git_run_at_a_commit_and_not_from_plumbing(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(tools.conda("git=2.56.0") / "bin"), prepend=os.pathsep)
    repo.install({})
    hooks = {
        "words": ("pre-commit", "! git grep --cached bad"),
        "off": ("pre-commit", "false"),
        "ticket": ("commit-msg", "echo 'Ticket: 7' >>"),
        "watch": ("post-index-change", f"touch {repo.scratch}/fired #"),
    }
    for name, (event, command) in hooks.items():
        repo.checkout.git("config", f"hook.{name}.event", event)
        repo.checkout.git("config", f"hook.{name}.command", command)
    repo.checkout.git("config", "hook.off.enabled", "false")
    repo.hooks = Hooks(repo.checkout, parse(b""), repo.scratch)
    assert repo.commit("echo good > new.txt") == ""
    assert "new.txt:bad" in repo.commit("git config hook.words.command true; echo bad > new.txt")
    assert repo.hooks.message(["Work"]) == ("Work\nTicket: 7", ())
    assert not (repo.scratch / "fired").exists()


@pytest.mark.toolchain
def test_husky_also_in_a_worktree(repo):
    husky = tools.npm("husky@9.1.7") / "node_modules/husky/bin.js"
    repo.install({".husky/pre-commit": NO_BAD}, f"{tools.program('node')} {husky}")
    assert "found bad" in repo.commit("rm -r .husky; echo bad > new.txt")
    repo.sh("git checkout -q .husky")
    other = Checkout(worktrees.add(repo.checkout.git, repo.scratch / "other", "HEAD", "other"))
    other.reset("HEAD")
    (other.root / "new.txt").write_text("bad\n")
    (finding,), _ = Hooks(other, parse(b""), repo.scratch).pre_commit(repo.base, other.snapshot())
    assert "found bad" in finding.detail


def test_the_pre_commit_framework_with_its_old_settings(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=os.pathsep)
    hooks = "[{id: format, name: format, entry: ruff format -n, language: system, types: [python]}]"
    settings = {".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: {hooks}}}]\n"}
    repo.install({}, "pre-commit install", settings)
    assert repo.commit("echo 'repos: []' > .pre-commit-config.yaml; echo 'x=1' > a.py") == ""
    assert repo.sh("cat a.py .pre-commit-config.yaml") == "x = 1\nrepos: []\n"
