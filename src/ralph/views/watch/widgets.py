"""The two panels of the watch screen that scroll."""

from collections import deque
from collections.abc import Iterable

from rich.text import Text
from textual.widgets import DataTable, RichLog

from ralph.decisions.status import TaskStatus
from ralph.journal.state import TaskState
from ralph.text import one_line
from ralph.views import style
from ralph.views.style import Line, bad, dim, warn
from ralph.views.summaries import overview
from ralph.views.terminal.live import wrapped

SCROLLBACK = 1000


class ActivityLog(RichLog):
    """The newest lines, wrapped anew when the width changes. It follows the end unless the user has scrolled up."""

    def __init__(self) -> None:
        super().__init__(id="activity", classes="panel", max_lines=SCROLLBACK * 4, min_width=1)
        self._recent_lines: deque[Line] = deque(maxlen=SCROLLBACK)
        self._width = 0

    def tell(self, lines: Iterable[Line], *, anew: bool = False) -> None:
        new = deque(lines, maxlen=SCROLLBACK)
        if anew:
            self._recent_lines.clear()
        self._recent_lines += new
        width = self.content_size.width - 1  # the scroll bar comes and goes
        if anew or width != self._width:
            self._width = width
            new = self._recent_lines
            self.clear()
        if new and width > 0:
            pieces = (piece for line in new for piece in wrapped(line, self.app.console, width))
            self.write(Text("\n").join(pieces), scroll_end=new is self._recent_lines or self.is_vertical_scroll_end)


class TaskTable(DataTable[Text]):
    """The table of tasks. The cursor follows the work until the user moves it."""

    def __init__(self) -> None:
        super().__init__(
            id="tasks",
            classes="panel",
            show_header=False,
            cell_padding=0,
            cursor_type="row",
            cursor_foreground_priority="renderable",
        )
        self._listed: dict[str, TaskStatus] = {}
        self._width = self._followed = 0

    def show(self, listed: Iterable[TaskState]) -> None:
        tasks = {each.id: _status(each) for each in listed}
        row = self.cursor_row
        width = self.content_size.width - 1
        changed = [task for task in tasks.values() if task != self._listed.get(task.id)]
        if width != self._width or list(tasks) != list(self._listed):
            self.clear(columns=True).add_column("", key="task", width=max(width, 1))
            for task in tasks.values():
                self.add_row(_task(task, width), key=task.id)
            self.move_cursor(row=row)
        else:
            for task in changed:
                self.update_cell(task.id, "task", _task(task, width))
        self._listed = tasks
        self._width = width
        active = next((task for task in changed if task.state == "active"), None)
        if active and row == self._followed:
            self._followed = self.get_row_index(active.id)
            self.move_cursor(row=self._followed)


def _status(task: TaskState) -> TaskStatus:
    return TaskStatus(task.id, task.title, task.stage, task.landed.evidence if task.landed else None)


def _task(task: TaskStatus, width: int) -> Text:
    note = task.evidence or ("blocked" if task.state == "blocked" else "")
    text = style.rich((overview.mark(task), dim(f"{one_line(task.id, 16)} "), one_line(task.title)))
    text.truncate(max(width - len(note) - 1, 1), overflow="ellipsis", pad=True)
    return text + style.rich([{"claimed": warn, "blocked": bad}.get(note, dim)(f" {note}")])
