"""Working a person's words into an issue's open pull request."""

from msgspec import Struct

from ralph.delivery import steps
from ralph.delivery.flow import patiently, see_through
from ralph.delivery.forges.model import PullRequest
from ralph.delivery.worktree import IssueWorktree
from ralph.run.session.stop import Stop
from ralph.text import plural


class Feedback(Struct, frozen=True):
    """The user's words, noted until CI has spoken on them."""

    message: str
    since: str


def take_feedback(worktree: IssueWorktree, pull: PullRequest, message: str, *, threads: bool) -> Stop:
    """Work in the message, the review threads or both, and follow CI. With no message, one that was cut off goes on."""
    topic, note = worktree.topic, worktree.topic.state_file("feedback", Feedback)
    worktree.session.begin_step(topic.command("feedback") + (" --from-pr" if threads else ""))
    earlier = note.get()
    if message and not (earlier and earlier.message == message):
        note.put(Feedback(message, pull.head))
    if given := note.get():
        try:
            steps.revise(worktree, given.message, given.since)
        except Stop as stop:
            if stop.reason == "blocked":
                note.clear()
            raise
    answered, declined = patiently(worktree, steps.answer_threads, pull) if threads else (0, 0)
    if threads and not answered:
        worktree.say("No review thread by someone with write access waits for an answer.")
    worktree.session.begin_step(topic.command("execute"))
    outcome = see_through(worktree)
    note.clear()
    if declined and outcome.reason == "complete":
        why = f"{outcome.why} The agent declined {plural(declined, 'review thread')}, and says why there."
        return Stop("blocked", why, f"reply there, then {topic.command('feedback')} --from-pr")
    return outcome
