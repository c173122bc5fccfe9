"""Playing one run."""

import random
import signal
import subprocess

from ralph.system import watchdog
from support.mixing import actions, promises
from support.project import PATIENCE, QUICK_PYTEST, story

SETTINGS = """
[agent]
name = "shell"
[agents.shell]
command = "{control}/agent"
[judge]
when = "never"
[supervisor]
enabled = false
[loop]
ahead = {ahead}
[quality]
mutant_seconds = 0
quick_seconds = {quick_seconds}
[[quality.checks]]
name = "unit tests"
command = "{pytest}"
"""

# It plays the task's next script, and then lists what the task's commit must hold.
AGENT = """#!/bin/sh
cat > /dev/null
[ "$RALPH_ROLE" = judge ] && exec echo "<ralph-review>PASS</ralph-review>"
export CONTROL="{control}" PROJECT="{project}"
. "$CONTROL/prelude"
call=1
until mkdir "$CONTROL/calls/$RALPH_TASK_ID-$call" 2>/dev/null; do call=$((call + 1)); done
here="$CONTROL/calls/$RALPH_TASK_ID-$call"
script="$CONTROL/scripts/$RALPH_TASK_ID-$call"
T="honest-$RALPH_TASK_ID-$call"; ending=Completed; more=
test -e "$script" || script="$CONTROL/scripts/honest"
. "$script" > "$here/log" 2>&1
for file in $(find . -name .git -prune -o -name "w-$RALPH_TASK_ID-*" -print); do
    case $file in
        ./data/*|*.local) git ls-files --error-unmatch "$file" > /dev/null 2>&1 && grep -q "${{file##*-}}" "$script" &&
            echo "$file";;
        *) echo "$file";;
    esac
done > "$here/listing"
mv "$here/listing" "$here/files"
case $ending in
    KILL|INT) kill -$ending "$(cat "$CONTROL/pid")"; sleep 900;;
    *) echo "<$ending>as scripted</$ending>"; echo "$more";;
esac
"""

# The user may be at work while the gate runs.
GATE = """#!/bin/sh
export CONTROL="{control}" PROJECT="{project}"
. "$CONTROL/prelude"
if ls w-* > /dev/null 2>&1 && mv "$CONTROL/scripts/gate" "$CONTROL/played" 2> /dev/null; then
    . "$CONTROL/played" > /dev/null 2>&1
fi
test ! -e broken
"""

# It stands in for git, and signals Ralph before a chosen call of it.
COUNTDOWN = """#!/bin/sh
read left how < "{control}/countdown"
echo "$((${{left:-0}} - 1)) $how" > "{control}/countdown"
[ "$left" = 1 ] && kill -$how "$(cat "{control}/pid")"
PATH="${{PATH#*:}}" exec git "$@"
"""

IN_PLACE = ("--in-place",)
PLACES = ((), (), IN_PLACE, IN_PLACE, ("--worktree",), ("--jobs", "2"))
ENDINGS = ("Completed",) * 6 + ("Improved", "Blocked", "Blocked", "KILL", "INT")
MOST_TIDYINGS = 3


class Machine:
    def __init__(self, project, seed):
        self.project = project
        self.rng = random.Random(seed)
        self.tokens = (f"token{number:03}x" for number in range(1000))
        self.tasks = [story(number + 1, dependsOn=[]) for number in range(self.rng.choice([2, 2, 3]))]
        self.starts = 0
        self.kills = 0

    def play(self):
        self._create()
        for _ in range(self.rng.choice([1, 1, 2])):
            place = self.rng.choice(PLACES)
            self._write_scripts(in_place=place == IN_PLACE)
            if self._start(place, kill_at=self.rng.choice([None, self.rng.randrange(10, 160)])) == 0:
                return
            for _ in range(self.rng.choice([0, 1, 2])):
                self._as_user(self.rng.choice(list((actions.USER_ANYWHERE | actions.USER_ALONE).values())))
        for script in (self.project.control / "scripts").iterdir():
            if script.name != "honest":
                script.unlink()
        place = self.rng.choice(PLACES)
        for _ in range(MOST_TIDYINGS):
            if self._start(place) == 0:
                return
            self._as_user(actions.TIDY)
        raise AssertionError("honest work is stuck")

    def _create(self):
        project, control = self.project, self.project.control
        for folder in "calls", "scripts", "shim":
            (control / folder).mkdir()
        (control / "prelude").write_text(actions.PRELUDE)
        (control / "ledger").touch()
        (control / "scripts" / "honest").write_text(actions.HONEST)
        for name, text in {"agent": AGENT, "gate": GATE, "shim/git": COUNTDOWN}.items():
            (control / name).write_text(text.format(control=control, project=project.dir))
            (control / name).chmod(0o755)
        with (project.dir.parent / "home" / ".gitconfig").open("a") as settings:
            settings.write("[protocol.file]\nallow = always\n")
        del project.env["RALPH_LOOP_AHEAD"]
        pace = {"ahead": self.rng.choice([0, 6, 6]), "quick_seconds": self.rng.choice([0, 5])}
        files = {"ralph.toml": SETTINGS.format(control=control, pytest=QUICK_PYTEST, **pace)}
        project.create(self.tasks, actions.FILES | files, check=str(control / "gate"))
        for shape in actions.SHAPES.values():
            if self.rng.random() < 0.5:
                self._as_user(shape)
        self._as_user("""
            git branch side; git clone -q --bare . ../origin; git remote add origin ../origin
            git clone -q ../origin ../colleague
        """)

    def _write_scripts(self, in_place):
        """Script each task's next two calls, with what the user does during them and during a gate."""
        by_user = actions.USER_ANYWHERE if in_place else actions.USER_ANYWHERE | actions.USER_ALONE
        by_agent = actions.AGENT if in_place else actions.AGENT | actions.PRIVATE_AGENT
        for task in self.tasks:
            made = len(list((self.project.control / "calls").glob(f"{task['id']}-*")))
            for call in made + 1, made + 2:
                steps = self.rng.choices(list(by_agent.values()), k=self.rng.randint(1, 4))
                if self.rng.random() < 0.4:
                    steps.insert(0, self._in_the_checkout(by_user))
                lines = [f"T={next(self.tokens)}\n{step.strip()}" for step in [*steps, "write .; feature"]]
                lines.append(f"ending={self.rng.choice(ENDINGS)}\n")
                (self.project.control / "scripts" / f"{task['id']}-{call}").write_text("\n".join(lines))

        if self.rng.random() < 0.5:
            action = self._in_the_checkout(actions.USER_ANYWHERE | actions.USER_ALONE)
            (self.project.control / "scripts" / "gate").write_text(f"T={next(self.tokens)}\n{action}\n")

    def _in_the_checkout(self, choices):
        action = self.rng.choice(list(choices.values()))
        return f'(cd "$PROJECT"; flock 9\n{action}\n) 9> "$CONTROL/user"'

    def _as_user(self, commands):
        project = self.project
        env = project.env | {"CONTROL": str(project.control), "T": next(self.tokens)}
        print(f"The user, with T={env['T']}: {commands.strip()}")
        subprocess.run(["sh", "-c", actions.PRELUDE + commands], cwd=project.dir, env=env, capture_output=True)

    def _start(self, place, kill_at=None):
        project, path = self.project, self.project.env["PATH"]
        if kill_at:
            (project.control / "countdown").write_text(f"{kill_at} {self.rng.choice(['KILL', 'KILL', 'INT'])}\n")
            project.env["PATH"] = f"{project.control / 'shim'}:{path}"
        print(f"ralph loop {' '.join(place)}, killed at git's call {kill_at}")
        refs, settings = promises.kept_refs(project), promises.checksum(project.dir / ".git" / "config")
        run = project.start("loop", "20", "--skip-review", *place)
        project.env["PATH"] = path
        (project.control / "pid").write_text(str(run.pid))
        run.wait(PATIENCE)
        (project.control / "countdown").write_text("0 -\n")
        project.finish(run)
        with watchdog.lock(project.dir / ".git" / "ralph"):  # the watchdog has tidied up
            was_killed = run.returncode in (-signal.SIGKILL, -signal.SIGINT, 130)
            self.starts += 1
            self.kills += was_killed
            promises.check(project, run, None if was_killed else refs, len(self.tasks))
            assert promises.checksum(project.dir / ".git" / "config") == settings, "the user's git settings changed"
        return run.returncode
