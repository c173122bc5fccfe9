"""What a gate finds in the clean room, and what it does not."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from ralph.errors import RalphError
from ralph.gates import clean_room
from ralph.gates.place import Subject
from ralph.system import files, slots
from ralph.workspace import borrowing, cleaning, folder
from support.verifying import gates, messages, said

IGNORE = {".gitignore": "*.csv\n.env\ndata/\ndist/\ntarget/\n"}
COMMIT = "git -c user.name=T -c user.email=t@example.test commit -q"


def needing(path):
    """A gate that passes until a change says that it needs a file."""
    return gates(build=f"test ! -e needs || cat {path}")


@pytest.mark.parametrize("path", ["rates.csv", "data/rates.json", "dist/app.js"])
def test_an_ignored_file_made_since_the_start_is_absent_and_named(repo, path):
    repo.create({**IGNORE, **needing(path), "data/old.json": "1"})
    verdict = repo.attempt(f"mkdir -p data dist; echo 1 > {path}; touch needs")
    assert messages(verdict) == [
        f"The checks pass only with files that the commit lacks: {path}.",
        "`build` exited with 1.",
    ]


def test_an_untracked_file_of_the_user_is_absent_and_named(repo):
    repo.create(needing("mine.py"))
    repo.write({"mine.py": "", "notes.txt": ""})
    repo.checkout.foreign.add(["mine.py", "notes.txt"])
    assert messages(repo.attempt("touch needs"))[0].endswith("the commit lacks: mine.py.")


def test_a_declaration_gets_the_files_with_a_concern_and_later_work_has_them_too(repo):
    repo.create({**IGNORE, **needing("rates.csv")})
    verdict = repo.attempt("echo 1 > rates.csv; touch needs", declared=True)
    assert verdict.holds(declared=True) and [concern.kind for concern in verdict.concerns] == ["environment"]
    repo.land(verdict)
    assert repo.attempt("touch more").findings == ()


def test_the_ignored_files_of_the_user_are_there_as_they_were(repo):
    repo.create({**IGNORE, **gates(build="grep old .env && grep old data/a && echo gate > .env"), ".env": "old\n"})
    repo.write({"data/a": "old\n"})
    with repo.trees.supplies.agent_at_work(repo.checkout):
        assert repo.attempt("echo new > .env; rm -r data; touch a").findings == ()
    assert (repo.dir / ".env").read_text() == "new\n"


def test_a_large_file_is_a_copy_and_a_token_file_is_left_out(repo):
    check = 'echo x >> big.csv && test ! -e .wralph/secrets.yaml && test -z "$(git status --porcelain)"'
    repo.create({".gitignore": "*.csv\n.wralph\n", ".wralph/secrets.yaml": "", "big.csv": "", **gates(build=check)})
    os.truncate(repo.dir / "big.csv", 25 * 10**6)
    assert repo.standing().red == ()
    assert (repo.dir / "big.csv").stat().st_size == 25 * 10**6


@pytest.mark.parametrize(
    "make",
    [
        "mkdir data; git -C data init -q; echo mine > data/rows",
        "mkdir ../elsewhere; echo mine > ../elsewhere/rows; ln -s ../elsewhere data",
        'mkdir data; echo mine > ../rows; ln -s "$PWD/../rows" data/rows; ln -s . data/loop',
    ],
    ids=["a clone", "a link to a folder", "a link in a folder"],
)
def test_a_gate_cannot_write_through_to_the_users_file(repo, make):
    repo.create({".gitignore": "data\n", **gates(build="grep mine data/rows && echo gate > data/rows")}).sh(make)
    assert repo.standing().red == ()
    assert (repo.dir / "data/rows").read_text() == "mine\n"


def test_racers_count_against_the_budget(repo):
    toml = gates(build="test ! -e big.csv")["ralph.toml"] + "[worktree]\nbudget = 4\n[loop]\nrace = 3\n"
    repo.create({**IGNORE, "ralph.toml": toml, "big.csv": "x" * 700_000})
    assert repo.standing().red == ()


def test_files_past_the_budget_are_absent_and_named(repo):
    toml = gates(build="test -e .env && test ! -e big.csv")["ralph.toml"] + "[worktree]\nbudget = 4\n"
    repo.create({**IGNORE, "ralph.toml": toml, ".env": "", "big.csv": "x" * 10**6})
    assert repo.standing().red == ()
    assert "lack big.csv" in repo.notices()


def test_a_shared_folder_is_a_link_and_what_appears_in_it_is_a_concern(repo):
    toml = gates(build='test -L data && test -z "$(git status --porcelain)"')["ralph.toml"]
    repo.create({**IGNORE, "ralph.toml": toml + '[worktree]\nshare = ["data/"]\n', "data/old": ""})
    assert repo.attempt("touch a").concerns == ()
    (concern,) = repo.attempt("touch b data/new").concerns
    assert "data/new appeared" in concern.message


def test_no_copy_of_a_secret_stays_in_a_room(repo):
    repo.create({**IGNORE, ".env": "KEY=1\n", **gates(build="cat .env")})
    assert repo.standing().red == ()
    assert list(folder.home().rglob(".env")) == []


@pytest.mark.parametrize("built", ["dist/app.txt", "client.py"])
def test_the_users_build_output_is_absent_unless_the_base_needs_it(repo, built):
    ignore = {".gitignore": "dist/\nclient.py\n", built: ""}
    repo.create({**ignore, **gates(build=f"test ! -e {built}")}).trees.preflight(repo.base)
    assert repo.standing().red == ()
    repo.create(gates(build=f"test -e {built}") | ignore).trees.preflight(repo.base)
    verdict = repo.attempt("touch a")
    assert verdict.findings == ()
    assert built in verdict.concerns[0].message


def test_a_fresh_visit_keeps_only_caches_that_are_keyed_by_content(repo):
    repo.create(gates(build="mkdir -p target out; touch target/CACHEDIR.TAG out/CMakeCache.txt")).standing()
    subject = Subject(repo.checkout, repo.base, repo.trees.defined(repo.base), fresh=True)
    with repo.trees.runner.place.visit(subject) as site:
        assert [each.name for each in site.folder.glob("[!.]*/")] == ["target"]


def test_the_default_branch_is_not_moved_onto_the_work(repo):
    repo.create(gates(build="! git diff --name-only main HEAD | grep broken"))
    assert messages(repo.attempt("touch broken")) == ["`build` exited with 1."]


def test_what_an_agent_left_in_an_earlier_run_does_not_pass_for_the_users(repo):
    repo.create({**IGNORE, **gates(build="test ! -e made.csv && test -e .env")})
    with repo.trees.supplies.agent_at_work(repo.checkout):
        repo.write({"made.csv": ""})
    repo.write({".env": ""})
    os.utime(repo.dir / ".env")
    assert repo.start_again().standing().red == ()


def test_an_agents_edit_in_an_earlier_run_is_not_the_users_until_they_save_the_file(repo):
    repo.create({**IGNORE, ".env": "mine\n", "same.csv": "", **gates(build="grep mine .env")})
    with repo.trees.supplies.agent_at_work(repo.checkout):
        repo.write({".env": "the agent's\n"})
    assert repo.standing().red == ()
    for _ in range(2):
        with repo.start_again().trees.supplies.agent_at_work(repo.checkout):
            assert repo.attempt("touch a").findings == ()
    assert ".env changed while an agent worked here" in repo.notices()
    assert list(repo.checkout.state.rglob("same.csv")) == []

    time.sleep(0.02)  # the clock of file times lags a little
    (repo.dir / ".env").touch()
    assert repo.start_again().standing().red != ()
    assert list(repo.checkout.state.rglob(".env")) == []


def test_an_edit_to_a_plain_file_that_an_install_made_changes_its_stamp(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / ".pdm-python").write_text(f"{tmp_path}/old/.venv")
    borrowing.clone(tmp_path / "old", tmp_path, ".pdm-python")
    file = tmp_path / ".pdm-python"
    assert file.read_text() == f"{tmp_path}/.venv"
    before = borrowing.stamp(tmp_path, file.name)
    file.write_text("/usr")
    assert borrowing.stamp(tmp_path, file.name) != before


def test_a_linked_package_from_outside_is_a_copy_that_follows_the_users_edits(repo):
    check = "grep good node_modules/lib/self/state && echo gate > node_modules/lib/state"
    repo.create({".gitignore": "node_modules\n", "package.json": "{}", **gates(build=check)})
    repo.sh("mkdir node_modules ../lib; ln -s ../../lib node_modules/lib")
    repo.sh('ln -s "$PWD/.." node_modules/above; ln -s "$PWD/../lib" ../lib/self; echo good > ../lib/state')
    assert repo.standing().red == ()
    assert (repo.dir.parent / "lib" / "state").read_text() == "good\n"
    repo.sh("echo bad > ../lib/state")
    assert repo.start_again().standing().red != ()


@pytest.mark.parametrize("installs", [True, False], ids=["named by a manifest", "linked by the user"])
def test_an_outside_folder_is_a_copy_within_the_budget(repo, monkeypatch, installs):
    lib = repo.dir.parent / "lib"
    link = f"mkdir node_modules; ln -s {lib} node_modules/lib; ln -s {repo.dir}/core node_modules/core"
    repo.write({"../scratch/yarn": f"#!/bin/sh\n{link}\n", "../lib/state": "good\n", "../lib/data": "x" * 10**6})
    (repo.scratch / "yarn").chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.scratch), prepend=os.pathsep)
    check = "grep good node_modules/lib/state && echo gate | tee -a node_modules/lib/state > node_modules/core/new"
    files = {"package.json": "{}", "yarn.lock": "" if installs else None, "core/a": "", **gates(build=check)}
    repo.create(files, flags={"worktree.budget": 2})
    if not installs:
        repo.sh(link)
    assert repo.standing().red != () and f"Workspaces lack {lib}" in repo.notices()
    assert repo.start_again().standing().red == ()
    assert (lib / "state").read_text() == "good\n" and not (repo.dir / "core/new").exists()
    (lib / "state").write_text("bad\n")
    repo.sh("touch a; git add a; " + COMMIT + " -m a")
    assert repo.start_again().standing().red != ()


URL = '{{"url": "{url}", "dir_info": {{"editable": true}}}}'
FINDER = "import sys; sys.path.append('{lib}/src')"


@pytest.mark.parametrize(
    "pointers",
    [
        {"lib.pth": "{lib}/src"},
        {"lib.pth": "{lib}/src", "lib-1.dist-info/direct_url.json": URL},
        {"lib.pth": "import lib_editable", "lib_editable.py": FINDER, "lib-1.dist-info/direct_url.json": URL},
    ],
    ids=["a path", "a path in a project", "a finder"],
)
def test_an_editable_install_from_outside_is_a_copy_that_follows_the_users_edits(repo, pointers):
    use = "import shared; assert shared.GOOD; open(shared.__file__, 'a').write('# gate')"
    repo.create({".gitignore": ".venv\n", "use.py": use, **gates(build=".venv/bin/python -B use.py")})
    repo.sh(f"{sys.executable} -m venv --without-pip .venv; mkdir -p '../my lib/src' '../my lib/.venv'")
    lib, (site,) = repo.dir.parent / "my lib", repo.dir.glob(".venv/lib/*/site-packages")
    repo.write({str(site / name): text.format(lib=lib, url=lib.as_uri()) for name, text in pointers.items()})
    repo.sh("cd '../my lib'; git init -q; mkdir datasets; echo rows > datasets/huge; echo datasets/ > .gitignore")
    (lib / "src/shared.py").write_text("GOOD = True\n")
    assert repo.standing().red == ()
    assert (lib / "src/shared.py").read_text() == "GOOD = True\n"
    (copy,) = folder.home().rglob("site-packages")
    assert [name for name in pointers if f"{repo.dir.parent}/my" in (copy / name).read_text()] == []
    assert len(list(folder.home().rglob(".venv"))) == 1
    assert list(folder.home().rglob("datasets")) == []
    (lib / "src/shared.py").write_text("GOOD = False\n")
    assert repo.start_again().standing().red != ()


def test_a_copied_environment_imports_the_project_by_no_other_name(tmp_path):
    project, room, site = tmp_path / "project", tmp_path / "room", ".venv/lib/python3/site-packages"
    (project / site).mkdir(parents=True)
    (tmp_path / "alias").symlink_to(project)
    (project / site / "all.pth").write_text(f"{project}/src\n{tmp_path}/alias/src\n{tmp_path}\n")
    borrowing.clone(project, room, ".venv")
    own, by_alias, above = map(Path, (room / site / "all.pth").read_text().split())
    assert own == by_alias == room / "src"
    assert not above.exists()


def test_what_a_gate_leaves_is_gone_next_time_but_a_build_cache_stays(repo):
    build = f"test ! -e state.db && touch state.db && mkdir -p target && ls target >> {repo.scratch}/seen"
    repo.create({**IGNORE, **gates(build=f"{build} && touch target/CACHEDIR.TAG")})
    assert repo.attempt("touch a").findings == ()
    assert (repo.scratch / "seen").read_text() == "CACHEDIR.TAG\n"
    assert not (repo.dir / "state.db").exists()


def test_a_link_to_the_users_build_cache_does_not_stay(repo):
    repo.create({**IGNORE, "target/CACHEDIR.TAG": "", **gates(build=f"test ! -e target && ln -s {repo.dir}/target")})
    assert repo.attempt("touch a").findings == ()
    assert (repo.dir / "target/CACHEDIR.TAG").exists()


def test_a_gate_gets_what_an_earlier_gate_builds_even_when_it_runs_alone(repo):
    tests = {"command": "cat dist/app", "paths": ["spec"]}
    repo.create(
        {**IGNORE, "app": "", **gates(build={"command": "mkdir dist; cp app dist", "paths": ["app"]}, tests=tests)}
    )
    assert repo.attempt("touch spec").findings == ()


def test_git_in_the_room_answers_as_in_a_clone_and_cannot_harm_the_project(repo):
    check = 'test -z "$(git status --porcelain)" && git describe --tags && git rev-parse main && git tag -d v1'
    repo.create(gates(build=check)).sh("git tag v1")
    assert repo.standing().red == ()
    assert repo.sh("git tag; git worktree list | wc -l").split() == ["v1", "1"]


def test_prepare_runs_before_the_gates_and_a_change_can_break_it(repo):
    repo.create({**IGNORE, "schema": "", **gates(build="cat made.csv", quality='prepare = ["cp schema made.csv"]')})
    assert repo.attempt("touch a").findings == ()
    verdict = repo.attempt("rm schema")
    assert messages(verdict) == ["`cp schema made.csv` fails in a clean checkout."] and "cannot stat" in said(verdict)


def test_a_set_up_that_fails_gives_its_output_and_the_cure(repo):
    toml = gates("true")["ralph.toml"] + '[worktree]\nsetup = "echo no such registry; false"\n'
    repo.create({"ralph.toml": toml})
    with pytest.raises(RalphError, match="no such registry") as raised:
        repo.trees.preflight(repo.base)
    assert "[worktree] setup" in raised.value.cure


@pytest.mark.parametrize(
    "damage", ["echo junk > ../../git/ralph/index", "rm -rf .git", "touch ../../git/ralph/index.lock .git/index.lock"]
)
def test_a_room_that_a_kill_has_damaged_serves_the_next_run(repo, damage):
    repo.create({"a": "", **gates(build="git status && cat a")}).standing()
    repo.sh(f"cd {clean_room.pool(repo.checkout.git)}/1/tree/project; {damage}")
    assert repo.start_again().attempt("touch b").findings == ()


def test_rooms_that_nobody_uses_can_be_removed(repo):
    repo.create(gates("true")).standing()
    pool = clean_room.pool(repo.checkout.git)
    with slots.first_free(pool):
        cleaning.free([repo.checkout.git], dry_run=False)
        assert (pool / "1/tree/project/ralph.toml").exists()
    cleaning.free([repo.checkout.git], dry_run=False)
    assert not (pool / "1").exists()


def test_the_absolute_path_of_the_checkout_is_refused_in_code_but_not_in_prose(repo):
    repo.create(gates("true"))
    verdict = repo.attempt(
        files={"a.py": f"DATA = '{repo.dir}/data'\n", "a.md": str(repo.dir), "b.py": f"# {repo.dir}2\n"}
    )
    assert messages(verdict) == [f"a.py holds {repo.dir}, which no other checkout has."]


@pytest.mark.parametrize(
    ("where", "is_red", "concerns"), [("auto", False, ["environment"]), ("checkout", False, []), ("clean", True, [])]
)
def test_a_project_that_passes_only_in_its_own_folder(repo, where, is_red, concerns):
    repo.create(gates(build="test -e ../scratch", quality=f'where = "{where}"'))
    repo.trees.preflight(repo.base)
    verdict = repo.attempt("touch a")
    assert (bool(verdict.findings), [concern.kind for concern in verdict.concerns]) == (is_red, concerns)
    assert ("passes in your checkout and fails in a clean copy" in repo.notices()) == (where == "auto")


def test_a_base_that_is_red_everywhere_stays_in_the_room(repo):
    repo.create(gates(build="test -e fixed"))
    repo.trees.preflight(repo.base)
    assert repo.attempt("touch fixed").concerns == ()


@pytest.mark.parametrize("in_file", [True, False], ids=["in .env", "in a variable"])
def test_a_path_into_the_checkout_leads_into_the_room(repo, monkeypatch, in_file):
    monkeypatch.setenv("DB", f"{repo.dir}/data/db")
    repo.create({**IGNORE, **gates(build='. ./.env; grep mine "$DB" && echo gate > "$DB"'), "data/db": "mine"})
    repo.write({".env": f"DB={repo.dir}/data/db\n" * in_file})
    assert repo.standing().red == ()
    assert (repo.dir / "data/db").read_text() == "mine"


@pytest.mark.parametrize(
    ("suffix", "line", "package"),
    [("js", "require ('left-pad.js');\n", "left-pad.js"), ("py", " import yaml\n", "pyyaml")],
)
@pytest.mark.parametrize("is_old", [False, True])
def test_an_undeclared_package_is_refused_unless_the_base_imports_it_too(repo, suffix, line, package, is_old):
    files = {"node_modules/left-pad.js/index.js": "", f"old.{suffix}": line * is_old}
    repo.create(files | gates(build=f"{sys.executable} -V"))
    refusal = f"new.{suffix} imports `{package}`, which no manifest declares, so a fresh clone lacks it."
    assert messages(repo.attempt(files={f"new.{suffix}": line})) == ([] if is_old else [refusal])


def test_copied_packages_keep_their_bytecode_but_not_that_of_a_pointer(tmp_path):
    project, room, site = tmp_path / "project", tmp_path / "room", ".venv/lib/python3/site-packages"
    for name in "big/__pycache__/m.pyc", "__pycache__/__editable___finder.pyc":
        (project / site / name).parent.mkdir(parents=True)
        (project / site / name).touch()
    borrowing.clone(project, room, ".venv")
    assert list(room.rglob("*.pyc")) == [room / site / "big/__pycache__/m.pyc"]


@pytest.mark.parametrize(("has_packages", "rooms"), [(True, 1), (False, 2)])
def test_a_room_with_packages_is_waited_for_before_another_is_set_up(repo, has_packages, rooms):
    repo.write({"node_modules/dep/index.js": "" if has_packages else None})
    repo.create(gates(build="true"))
    pool = clean_room.pool(repo.checkout.git)
    repo.standing()
    with ThreadPoolExecutor() as threads:
        with slots.first_free(pool):
            verdict = threads.submit(repo.attempt, "touch a")
            wait([verdict], 1 if has_packages else None)
        assert verdict.result().findings == ()
    assert len(list(pool.glob("*/"))) == rooms


def test_the_wait_for_a_room_has_an_end(tmp_path):
    with slots.first_free(tmp_path) as first, files.locked(tmp_path / "queue.lock"):  # as by a suspended run
        first.mkdir()
        with slots.first_free(tmp_path, patience=0.1) as second:
            assert second != first
