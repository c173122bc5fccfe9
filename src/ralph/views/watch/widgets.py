"""The two panels of the watch screen that scroll."""

from collections.abc import Collection, Iterable

from rich.text import Text
from textual.widgets import DataTable, RichLog

from ralph.decisions.status import TaskStatus
from ralph.journal.task_state import TaskState
from ralph.text import one_line
from ralph.views import overview, style
from ralph.views.style import Line, bad, dim, warn
from ralph.views.terminal.live import wrapped

SCROLLBACK = 1000


class ActivityLog(RichLog):
    """The newest lines, wrapped anew when the width changes. It follows the end unless the user has scrolled up."""

    def __init__(self) -> None:
        super().__init__(id="activity", classes="panel", max_lines=SCROLLBACK * 4, min_width=1)
        self._source: Collection[Line] = ()
        self._width = 0

    def show(self, source: Collection[Line], new: Collection[Line]) -> None:
        """Add the lines that are new in `source`, or show all of it if it is another one."""
        width = self.content_size.width - 1  # the scroll bar comes and goes
        anew = source is not self._source or width != self._width
        if anew:
            self._source = new = source
            self._width = width
            self.clear()
        if new and width > 0:
            self.write(wrapped(new, self.app.console, width), scroll_end=anew or self.is_vertical_scroll_end)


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
        self._shown: dict[str, TaskStatus] = {}
        self._width = self._followed = 0

    def show(self, listed: Iterable[TaskState]) -> None:
        tasks = {
            each.id: TaskStatus(each.id, each.title, each.stage, each.landed.evidence if each.landed else None)
            for each in listed
        }
        row, width = self.cursor_row, max(self.content_size.width - 1, 1)
        is_following = row == self._followed
        if width != self._width or list(tasks) != list(self._shown):
            self.clear(columns=True).add_column("", key="task", width=width)
            for task in tasks.values():
                self.add_row(_cell(task, width), key=task.id)
        for index, (id, task) in enumerate(tasks.items()):
            if task != self._shown.get(id):
                self.update_cell(id, "task", _cell(task, width))
                if task.state == "active" and is_following:
                    row = self._followed = index
        self._shown, self._width = tasks, width
        if row != self.cursor_row:
            self.move_cursor(row=row)


def _cell(task: TaskStatus, width: int) -> Text:
    note = task.evidence or ("blocked" if task.state == "blocked" else "")
    text = style.rich((overview.mark(task), dim(f"{one_line(task.id, 16)} "), one_line(task.title)))
    text.truncate(max(width - len(note) - 1, 1), overflow="ellipsis", pad=True)
    return text + style.rich([{"claimed": warn, "blocked": bad}.get(note, dim)(f" {note}")])
