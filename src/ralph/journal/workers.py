"""What is being done for a task at this moment."""

from msgspec import Struct

from ralph.journal import events as e
from ralph.text import one_line

_DOING = {"judge": "judging", "review": "reviewing", "plan": "planning", "supervisor": "diagnosing"}


class Worker(Struct):
    """The work on one task, from the start of an iteration to its end, or a call or gate outside any iteration."""

    since: float
    calls: int = 0  # under way
    started: list[e.CallStarted] = []  # since it last had none under way
    doing: str = ""  # empty between attempts
    is_claimed: bool = False  # the agent has moved on, and the change awaits its verdict
    recent: list[str] = []  # the agent's last actions
    waiting: e.Waiting | None = None

    def take(self, event: e.Event) -> None:
        match event:
            case e.GateRan():
                self.doing = "verifying"
            case e.CallStarted():
                self.calls += 1
                self.started.append(event)
                self.doing = _DOING.get(event.role, "working")
                self.waiting = None
            case e.CallEnded() if self.calls > 1:
                self.calls -= 1
            case e.CallEnded():
                self.calls = 0
                self.started = []
                self.doing = "verifying"
                self.recent = []
            case e.AttemptStarted():
                self.doing = "starting"
            case e.AttemptEnded():
                self.is_claimed = False
                if not self.calls:
                    self.doing = ""
            case e.Activity():
                self.recent = [*self.recent[-2:], event.text[:1000]]
            case e.Claimed():
                self.is_claimed = True
                self.doing = "verifying"
            case e.GateStarted():
                self.doing = f"running {one_line(event.name, 40)}"
            case e.Waiting(kind="limit" | "outage"):
                self.waiting = event
