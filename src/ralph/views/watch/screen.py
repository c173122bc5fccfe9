"""The screen of `ralph watch`."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import cached_property, partial

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.reactive import var
from textual.widgets import DataTable, Footer, Input, Static

from ralph.config import Config
from ralph.errors import RalphError
from ralph.journal import runs, steering
from ralph.journal.events import Activity, GateRan, Predicted, RunStarted
from ralph.journal.predictor import level
from ralph.journal.state import RunState
from ralph.journal.store import Journal
from ralph.views import layouts, style
from ralph.views.feed import Feed
from ralph.views.style import Line, accent, bad, bold, entry, good, warn
from ralph.views.terminal import narration, rows
from ralph.views.watch.widgets import SCROLLBACK, ActivityLog, TaskTable

_POLL_SECONDS = 0.25
_WHOLE_RUNS = ("baseline", "attempt", "rerun", "merge")  # the stages at which a gate shows how the work stands
_QUESTIONS = {"hint": "A hint for the next prompt", "stop": "Stop after this attempt? y/n"}


class NarratedFeed(Feed):
    """Keeps the newest lines of the story of a run, or of one task."""

    @cached_property
    def lines(self) -> deque[Line]:
        return deque(maxlen=SCROLLBACK)

    def read_on(self) -> deque[Line]:
        """Give the lines that are new."""
        new: deque[Line] = deque(maxlen=SCROLLBACK)
        for event in self.poll():
            new += narration.narrate(event, self.run, verbose=isinstance(event, Activity) and event.role == "work")
        self.lines.extend(new)
        return new


class Watch(App[None]):
    CSS_PATH = "watch.tcss"
    TITLE = "ralph watch"
    AUTO_FOCUS = "#tasks"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [
        Binding("p", "order('pause')", "Pause"),
        Binding("r", "order('resume')", "Resume"),
        Binding("s", "ask('stop')", "Stop"),
        Binding("h", "ask('hint')", "Hint"),
        Binding("escape", "leave", "Back"),
        Binding("q", "quit", "Quit"),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]
    _asking = var("", bindings=True)
    _orders: var[set[str]] = var(set(), bindings=True)  # those that the run can take now

    def __init__(self, journal: Journal, start: runs.Start, config: Config) -> None:
        super().__init__()
        self._journal = journal
        self._story = partial(NarratedFeed, journal, start, config, glance=True)
        self._whole = self._shown = self._story()  # one task's story can be shown in place of the run's
        self._table = TaskTable()
        self._activity = ActivityLog()
        self._input = Input(id="question", classes="panel", max_length=steering.HINT_LIMIT)

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        with Horizontal(id="body"):
            with Vertical(id="side"):
                yield self._table
                yield Static(id="gates", classes="panel")
                yield Static(id="cost", classes="panel")
            with Vertical(id="main"):
                yield self._activity
                yield Static(id="workers", classes="panel")
        yield self._input
        yield Footer()

    def on_mount(self) -> None:
        for name in "tasks", "gates", "cost", "activity", "workers":
            self.query_one(f"#{name}").border_title = name.capitalize()
        self.call_after_refresh(self._poll)
        self.set_interval(_POLL_SECONDS, self._poll)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "leave":
            return bool(self._asking) or self._shown is not self._whole
        return action not in ("order", "ask") or parameters[0] in {*self._orders, "hint"}

    def action_order(self, command: steering.Order) -> None:
        self._steer(steering.order, command)

    def action_ask(self, question: str) -> None:
        self._asking = question
        self._input.border_title = _QUESTIONS[question]
        self._input.value = ""
        self._input.display = True
        self._input.focus()

    def action_leave(self) -> None:
        if self._asking:
            self._asking = ""
            self._input.display = False
            self._table.focus()
        else:
            self._turn_to(self._whole, "Activity")

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._asking == "stop" and event.value:
            self.action_leave()
            if event.value[0] in "yY":
                self.action_order("stop")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._asking == "hint" and event.value.strip():
            self._steer(steering.hint, event.value)
        if self._asking:
            self.action_leave()

    def on_data_table_row_selected(self, event: DataTable.RowSelected) -> None:
        self._turn_to(self._story(event.row_key.value), f"Activity of {event.row_key.value}")

    def _turn_to(self, story: NarratedFeed, title: str) -> None:
        self._shown = story
        self._activity.border_title = style.rich([title])
        self._poll()
        self.refresh_bindings()

    def _steer(self, send: Callable[..., str], words: str) -> None:
        try:
            effect = send(self._journal, self._whole.start, words)
        except RalphError as error:
            effect = str(error)
        self.notify(effect, markup=False)
        self._poll()

    def _poll(self) -> None:
        self._activity.show(self._shown.lines, self._shown.read_on())
        if self._shown is not self._whole:
            self._whole.read_on()
        run = self._whole.run
        gates = {gate.name: gate for gate in run.events(GateRan) if gate.stage in _WHOLE_RUNS}
        self._fill("heading", [_heading(run, self._whole.start.event)])
        self._fill("gates", map(narration.gate, gates.values()))
        self._fill("cost", layouts.lines("run.cost", run, run.last(Predicted), level))
        self._fill("workers", rows.workers(run))
        self._table.show(run.listed.values())
        takes_orders = run.is_alive and run.order != "stop"
        self._orders = {"resume" if run.order else "pause", "stop"} if takes_orders else set()

    def _fill(self, name: str, lines: Iterable[Line]) -> None:
        panel = self.query_one(f"#{name}", Static)
        text = Text("\n").join(map(style.rich, lines))
        panel.display = bool(text)
        if panel.content != text:
            panel.update(text)


def _heading(run: RunState, start: RunStarted) -> Line:
    tone = accent if run.ending == "running" else warn
    if run.stop:
        tone = {0: good, 1: bad}.get(run.stop.exit_code, warn)
    return entry(bold(f"ralph {start.command}  "), tone(run.ending), rows.totals(run), start.plan, start.branch)
