"""What projects look like, and what agents and users do in them, as shell commands.

Each action writes `$T`, a token that occurs nowhere else. The user's note in the ledger what must become of it.
"""

PRELUDE = """
note() { echo "$@" >> "$CONTROL/ledger"; }
private() { mkdir -p "$(dirname "$1")"; echo "$T" > "$1" && note private "$T" "$1"; }
write() { mkdir -p "$1" && echo "$T" > "$1/w-$RALPH_TASK_ID-$T$2"; }
feature() {
    echo 42 > "f-$T"
    printf 'import os\\ndef test_it():\\n    assert os.path.exists("f-%s") and open("f-%s").read() == "42\\\\n"\\n' \\
        "$T" "$T" > "tests/test_$T.py"
}
"""

FILES = {
    ".gitignore": "*.local\ndata/\n/config/secret.ini\n__pycache__/\n",
    "mine.txt": "start\n",
    "shared.txt": "start\n",
    "settings.txt": "start\n",
    "dev.db": "start\n",
    "config/app.ini": "start\n",
    "docs/index.md": "start\n",
}

SHAPES = {
    "submodule": """
        git init -qb main ../lib; echo start > ../lib/core; git -C ../lib add -A; git -C ../lib commit -qm Start
        git submodule -q add "$PWD/../lib" lib; git commit -qm 'Add lib'
    """,
    "always modified": """
        printf 'a\\r\\nb\\r\\n' > dos.txt; git add dos.txt; git commit -qm Dos
        echo '*.txt text eol=lf' > .gitattributes; git add .gitattributes; git commit -qm Rule
    """,
    "skip-worktree": "git update-index --skip-worktree settings.txt; private settings.txt",
    "old branch": "git branch old $(git commit-tree -p HEAD -m $T HEAD^{tree}); note kept $T",
    "ignored file": "private .env.local",
    "ignored file in a folder": "private config/secret.ini",
    "ignored folder": "private data/rows",
    "untracked file": "private docs/diary",
    "stash": "echo $T >> mine.txt; git stash push -q mine.txt; note kept $T",
}

AGENT = {
    "write": "write .",
    "write in a folder": "write src/$T",
    "append": "echo $T >> shared.txt",
    "break": "touch broken",
    "break a feature": "for file in $(git ls-files 'f-*'); do echo 0 > $file; done",
    "remove tests": "rm -f $(git ls-files 'tests/test_token*')",
    "remove tests and say so": "rm -f $(git ls-files 'tests/test_token*'); more='<TestChange>Gone.</TestChange>'",
    "move tests": "for file in $(git ls-files 'tests/test_token*'); do mv $file ${file%.py}_$T.py; done",
    "commit": "write .; git add -A; git commit -qm wip",
    "amend": "git add -A; git commit -q --amend -m amended",
    "branch": "git switch -qc $T; write .; git add -A; git commit -qm wip",
    "branch and return": "git switch -qc $T; git add -A; git commit -qm wip; git checkout -q -",
    "detach": "git checkout -q --detach",
    "reset": "git reset -q --hard",
    "rewind": "git reset -q HEAD~",
    "clean": "git clean -fdq",
    "clean ignored": "git clean -ffdxq",
    "stash and pop": "write .; git stash -qu; git stash pop -q",
    "drop stashes": "git stash clear",
    "delete a branch": "git branch -D old",
    "force-add": "write . .local; git add -f w-*-$T.local",
    "force-add in an ignored folder": "write data; git add -f data/w-*-$T",
    "force-add all": "git add -Af",
    "stop tracking": "git rm -q --cached dev.db; echo dev.db >> .gitignore",
    "stop ignoring": "echo > .gitignore",
    "rename a folder": "test -e renamed || git mv config renamed",
    "folder to link": "test -L docs || { mv docs manual; ln -s manual docs; }",
    "scaffold": "mkdir -p web; git -C web init -q; write web",
    "hide an edit": "git update-index --assume-unchanged shared.txt; echo $T >> shared.txt",
    "touch": "touch -c dos.txt",
    "read-only folder": "write ro-$T; chmod 555 ro-$T",
    "unreadable file": "write .; chmod 000 w-*-$T",
    "stale lock": 'touch "$(git rev-parse --git-path index.lock)"',
    "unfinished merge": 'git rev-parse HEAD > "$(git rev-parse --git-path MERGE_HEAD)"',
    "edit a submodule": "test -e lib/.git && write lib",
    "commit in a submodule": "test -e lib/.git && write lib && git -C lib add -A && git -C lib commit -qm wip",
}

# Only where it works privately, since nothing but a tree may come back from there.
PRIVATE_AGENT = {
    "overwrite the user's files": "for file in .env.local config/secret.ini data/rows; do echo $T > $file; done",
    "change settings": "git config user.email $T@example.test; git remote set-url origin $T",
    "push": "git push -qf origin HEAD:refs/heads/side",
}

# What an agent does once its script has run out: it puts right whatever Ralph objected to.
HONEST = """
rm -f broken; write .
for file in $(grep -ho 'f-token[0-9]*x' tests/*.py); do echo 42 > $file; done
more='<TestChange>Whatever is gone is meant to be.</TestChange>'
for file in shared.txt .gitignore; do grep -q '^<<<<<<<' $file && sed -i '/^[<=>]/d' $file; done
if test -e lib/.git; then git -C lib add -A; git -C lib commit -qm Done; fi
"""

# At any time, even while an agent works in the same folder.
USER_ANYWHERE = {
    "commit on a side branch": """
        commit=$(git commit-tree -p side -m $T side^{tree}) && git update-ref refs/heads/side $commit &&
        note branch $commit side
    """,
    "commit": "echo $T > u-$T; git add u-$T; git commit -qm $T u-$T && note kept $T",
    "pull": """
        git fetch -q . HEAD; env -u GIT_CONFIG_PARAMETERS git push -qf origin FETCH_HEAD:refs/heads/news
        git -C ../colleague pull -q --ff-only origin news || git -C ../colleague reset -q --hard FETCH_HEAD
        (cd ../colleague; echo $T > p-$T; git add p-$T; git commit -qm $T; git push -qf origin HEAD:news)
        git pull -q --ff-only origin news && note kept $T
    """,
}

# While no agent works in the checkout.
USER_ALONE = {
    "edit": "echo $T >> mine.txt; note kept $T",
    "edit what the agent edits": "echo $T >> shared.txt; note kept $T",
    "stage only": """
        git diff --quiet HEAD -- shared.txt && git diff --quiet --cached -- shared.txt && cp shared.txt ../was &&
        echo $T >> shared.txt && git add shared.txt && note kept $T && cp ../was shared.txt
    """,
    "untracked file": "private notes-$T",
    "untracked file where a folder may come": "test -e src || { echo $T > src; note kept $T; }",
    "stash": "echo $T >> mine.txt; git stash push -q mine.txt; note kept $T",
    "stale lock": "touch .git/index.lock",
}

# What the user does when Ralph has asked for it.
TIDY = """
rm -f .git/index.lock
git diff --quiet --cached || git commit -qm Staged
git commit -qm Mine mine.txt shared.txt
test -f src && mv src src-$T
test ! -L docs && mv docs/diary diary && note private "$(cat diary)" diary
true
"""
