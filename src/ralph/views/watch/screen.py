"""The screen of `ralph watch`."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import DataTable, Footer, Input, Static

from ralph.config import Config
from ralph.errors import RalphError
from ralph.journal import runs, steering
from ralph.journal.events import Activity, Predicted, RunStarted
from ralph.journal.predictor import level
from ralph.journal.state import RunState
from ralph.journal.store import Journal
from ralph.text import plural
from ralph.views import style
from ralph.views.feed import Feed
from ralph.views.style import Line, accent, bad, bold, dim, dotted, good, warn
from ralph.views.terminal import closing, narration, rows
from ralph.views.watch.widgets import SCROLLBACK, ActivityLog, TaskTable

_POLL_SECONDS = 0.25
_QUESTIONS = {"hint": "A hint for the next prompt", "stop": "Stop after this attempt? y/n"}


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

    def __init__(self, journal: Journal, start: runs.Start, config: Config) -> None:
        super().__init__()
        self._journal = journal
        self._config = config
        self._feed = Feed(journal, start, config, glance=True)
        self._chosen: Feed | None = None  # one task's activity, shown in place of the run's
        self._whole: deque[Line] = deque(maxlen=SCROLLBACK)
        self._asking = ""
        self._orders: set[str] = set()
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
            return bool(self._asking or self._chosen)
        return action not in ("order", "ask") or parameters[0] in {*self._orders, "hint"}

    def action_order(self, command: steering.Order) -> None:
        self._steer(lambda: steering.order(self._journal, self._feed.start, command))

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
            self._chosen = None
            self._activity.border_title = "Activity"
            self._activity.tell(self._whole, anew=True)
        self.refresh_bindings()

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._asking == "stop" and event.value:
            self.action_leave()
            if event.value[0] in "yY":
                self.action_order("stop")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        asked = self._asking
        if asked:
            self.action_leave()
        if asked == "hint" and event.value.strip():
            self._steer(lambda: steering.hint(self._journal, self._feed.start, event.value))

    def on_data_table_row_selected(self, event: DataTable.RowSelected) -> None:
        task = event.row_key.value
        self._chosen = Feed(self._journal, self._feed.start, self._config, task, glance=True)
        self._activity.border_title = style.rich([f"Activity of {task}"])
        self._activity.tell(self._new_lines(self._chosen), anew=True)
        self.refresh_bindings()

    def _steer(self, send: Callable[[], str]) -> None:
        try:
            effect = send()
        except RalphError as error:
            effect = str(error)
        self.notify(effect, markup=False)
        self._poll()

    def _new_lines(self, feed: Feed) -> Iterator[Line]:
        for event in feed.poll():
            yield from narration.narrate(event, feed.run, verbose=isinstance(event, Activity) and event.role == "work")

    def _poll(self) -> None:
        run = self._feed.run
        new = deque(self._new_lines(self._feed), maxlen=SCROLLBACK)
        self._whole += new
        self._activity.tell(self._new_lines(self._chosen) if self._chosen else new)
        self._fill("heading", [_heading(run, self._feed.start.event)])
        self._fill("gates", map(narration.gate, run.gates.values()))
        self._fill("cost", _cost(run))
        self._fill("workers", rows.workers(run, time.time()))
        self._table.show(run.listed.values())
        orders = {"resume" if run.order else "pause", "stop"} if run.is_alive and run.order != "stop" else set()
        if orders != self._orders:
            self._orders = orders
            self.refresh_bindings()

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
    where = dotted(start.plan, start.branch)
    return bold(f"ralph {start.command}  "), tone(run.ending), f"  {rows.totals(run)}", dim(f"  {where}")


def _cost(run: RunState) -> Iterator[Line]:
    usage = run.usage
    yield bold(style.money(usage.cost) or "Cost not reported"), dim(f"  {plural(run.iterations, 'iteration')}")
    yield (dim(f"{usage.input:,} tokens in, {usage.output:,} out"),)
    yield from map(closing.window, run.windows.values())
    if risk := run.last(Predicted):
        name = level(risk.score)
        filled = round(risk.score / 10)
        tone = {"low": good, "medium": warn}.get(name, bad)
        yield "Risk  ", tone("━" * filled), dim("─" * (10 - filled)), tone(f" {name}")
