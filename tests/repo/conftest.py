import os
import subprocess
from pathlib import Path

import pytest

SETTINGS = "[user]\nname = Test\nemail = test@example.test\n[protocol.file]\nallow = always\n"


@pytest.fixture
def sh(tmp_path, throwaway_home):
    """Runs shell commands in a repository that has one commit, with the files `a` and `.gitignore`."""
    (Path(os.environ["HOME"]) / ".gitconfig").write_text(SETTINGS)

    def run(commands, folder=tmp_path / "repo"):
        done = subprocess.run(["bash", "-ec", commands], cwd=folder, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    run.root = tmp_path / "repo"
    run.root.mkdir()
    run("git init -qb main; echo a > a; echo '*.local' > .gitignore; git add -A; git commit -qm Start")
    return run


@pytest.fixture
def with_submodules(sh):
    """The repository gains the submodule `lib`, which has the submodule `deep`. Their upstreams are then gone."""
    sh("""
        for name in deep lib; do
            git init -qb main ../up/$name; echo $name > ../up/$name/file; echo '*.o' > ../up/$name/.gitignore
            git -C ../up/$name add -A; git -C ../up/$name commit -qm Start
        done
        git -C ../up/lib submodule -q add "$PWD/../up/deep" deep; git -C ../up/lib commit -qm 'Add deep'
        git submodule -q add "$PWD/../up/lib" lib; git submodule -q update --init --recursive
        git commit -qm 'Add lib'; rm -rf ../up
    """)
    return sh
