"""One attempt at a task, from its start to its outcome."""

from msgspec import Struct

from ralph.journal import events as e


class AttemptRecord(Struct, eq=False):
    """What a run's events say of one attempt."""

    number: int  # among the task's attempts in this run
    iteration: int | None
    at: float
    rung: int = 0  # of the ladder, from 1
    race: int = 0  # the number of the first attempt of its race
    agent: str = ""  # with its model
    usage: e.Usage = e.Usage()
    proposed: e.Proposed | None = None
    gates: dict[str, e.GateRan] = {}  # each gate's last run on this attempt's own code
    judged: e.Judged | None = None
    pages: e.PagesSeen | None = None
    ended: e.AttemptEnded | None = None
    landed: e.Landed | None = None

    @property
    def outcome(self) -> str:
        return self.ended.outcome if self.ended else "unfinished"

    def take(self, event: e.Event) -> None:
        match event:
            case e.GateRan(stage="attempt" | "rerun" | "merge"):
                self.gates[event.name] = event
            case e.CallStarted(role="work"):
                self.agent = f"{event.agent} {event.model}".strip()
            case e.CallEnded():
                self.usage += event.usage
            case e.Proposed():
                self.proposed = event
            case e.Judged():
                self.judged = event
            case e.Landed():
                self.landed = event
            case e.PagesSeen(stage="attempt"):
                self.pages = event
