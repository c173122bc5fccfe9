from ralph.journal import events as e
from ralph.journal.store import Journal
from support import night
from support.project import RALPH, wait_for
from support.tmux import Tmux


def test_a_past_run(project):
    project.create()
    events = night.night(project.dir)
    odd = [e.Predicted(1, 65, {}), e.Landed("[bold]x[/]", "", "claimed", task="[/]")]
    night.record(project.dir, [*events[:-1], *odd, events[-1]])
    with Tmux(project, RALPH, "watch", width=130, height=45) as terminal:
        screen = terminal.shows("ralph loop  blocked", "payment sandbox", "$0.75", "✓ test  3 passed", "Feature 3")
        assert "high" in screen and "[/] [bold]x[/]" in screen and "Pause" not in screen
        terminal.press("Enter")
        terminal.shows("Activity of US-001", "test_one fails")
        terminal.hides("payment sandbox")
        terminal.press("Escape")
        terminal.shows("payment sandbox")
        terminal.press("Down", "Down", "Down", "Enter")
        terminal.shows("Activity of [/]")
        terminal("resize-window", "-x", "30", "-y", "8")
        terminal("resize-window", "-x", "100", "-y", "30")
        terminal.press("q")
        terminal.shows("exit code 0")


def test_a_living_run_with_two_workers_is_steered(project):
    def orders():
        return [(each.event.command, each.event.text) for each in Journal.of(project.dir).read(e.Steered)]

    project.create()
    transcript = project.control / "call.log"
    calls = [
        e.CallStarted("work", "plain", str(transcript), task="US-001"),
        e.Waiting("limit", "x", 4e9, task="US-002"),
    ]
    night.record(
        project.dir, [night.started(project.dir, jobs=2), night.planned(3), night.turn(1), night.turn(2), *calls]
    )
    with night.alive(project.dir), Tmux(project, RALPH, "watch", width=130) as terminal:
        terminal.shows("running", "US-001 Feature 1  working", "US-002 Feature 2  waiting", "p Pause")
        transcript.write_text("Reading calc.py\n")
        terminal.shows("Reading calc.py")
        terminal.press("p")
        terminal.shows("r Resume")
        terminal.press("r", "h")
        terminal.shows("A hint for the next prompt")
        terminal.enter("press q or s")
        terminal.hides("A hint for the next prompt")
        for answer in "ny":
            terminal.press("s")
            terminal.shows("Stop after this attempt?")
            terminal.press(answer)
            terminal.hides("Stop after this attempt?")
        assert wait_for(lambda: len(orders()) == 4)
        assert orders() == [("pause", ""), ("resume", ""), ("hint", "press q or s"), ("stop", "")]
        night.record(project.dir, [e.RunStopped("cancelled", "You asked for a stop.")])
        terminal.shows("ralph loop  cancelled")
        terminal.hides("US-001 Feature 1  working")
        terminal.press("C-c")
        terminal.shows("exit code 0")


def test_it_needs_a_terminal(project, ralph):
    night.record(project.dir, night.night(project.dir))
    assert "ralph logs --follow" in ralph("watch", code=1)
