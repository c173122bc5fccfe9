"""`ralph pr` up to the push: find the work, make the next version of the branch, and move the branch to it."""

from dataclasses import dataclass

from msgspec.structs import replace

from ralph.decisions.project import Project
from ralph.delivery import branch, removal
from ralph.delivery.forges.model import PullRequest
from ralph.delivery.pr.assembly import Assembly, Version
from ralph.delivery.pr.plan_branch import BranchRecord, PlanBranch
from ralph.delivery.pr.work import PlanWork
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.events import Emit, Notice
from ralph.journal.history import History
from ralph.journal.store import Journal
from ralph.system import files
from ralph.system.files import StateFile
from ralph.system.repo.git import Git
from ralph.system.state import project_folder
from ralph.text import one_line


@dataclass(frozen=True)
class BranchProposal:
    """The next version of the branch, which is yet to be verified."""

    topic: PlanBranch
    work: PlanWork
    version: Version
    record: BranchRecord  # as it is once the branch has moved
    remote: str | None  # the branch's tip there


def source_branch(git: Git, journal: Journal, base: str) -> str:
    """Choose the branch with the work: the one that is checked out, unless the user has gone back to the base."""
    current = git.branch()
    last = runs.last_worked(journal)
    worked_on = last.event.branch if last and current in (None, base) else None
    for name in worked_on, current:
        if name and git.resolve(f"refs/heads/{name}"):
            return name
    raise RalphError("No branch with commits is checked out.", "Switch to the branch that has the work.")


def last_name(git: Git, source: str) -> StateFile[str]:
    """Open the name of the branch that was last made of this one."""
    return StateFile(project_folder(git.root, git) / "pulls" / f"{files.slug(source)}.name", str)


def propose(
    topic: PlanBranch, journal: Journal, source: str, base_branch: str, *, online: bool, with_plan: bool
) -> BranchProposal:
    """Make the next version of the branch. Raises `Stop` if there is nothing to propose."""
    git = topic.git
    if topic.branch in (source, base_branch):
        raise RalphError(
            f"The branch to merge must be neither {source} nor the base, {base_branch}.",
            f"Switch to the branch that the loop worked on, or name another than {topic.branch} with `--branch`.",
        )
    topic.require_free()
    base = topic.fetch_base() if online else _local_base(topic, base_branch, source)
    remote = topic.fetch() if online else topic.pushed()
    pull = topic.repo.forge.find_pull(topic.branch, base_branch) if online and topic.repo.has_forge else None
    record = topic.record
    if record.source not in ("", source) and (topic.tip() or remote):
        raise RalphError(f"The branch {topic.branch} was made of {record.source}.", "Name another with `--branch`.")
    if pull and pull.state == "closed" and pull.head == remote:
        raise topic.ending("closed", pull=pull)
    if pull and pull.state == "merged":
        record = _after_merge(git, record, pull)
    work = PlanWork(journal, source, base, record.merged, with_plan=with_plan)
    tips = [tip for tip in _tips(topic, remote) if not git.contains(record.merged_head or base, tip)]
    version = Assembly(topic, work, record, tips, is_pushed=bool(remote)).next_version()
    if git.contains(base, version.tip):
        state = pull.state if pull else ""
        ending = {"merged": "merged", "open": "emptied"}.get(state, "empty")
        raise topic.ending(ending, pull=pull, source=source, base=base_branch)
    _refuse_sent_back(topic, journal, version)
    record = replace(
        record,
        source=source,
        base=version.base,
        made=tuple(version.made),
        earlier=record.own,
        runs=tuple(work.runs),
        title=_title(work, journal, version),
    )
    return BranchProposal(topic, work, version, record, remote)


def adopt(proposal: BranchProposal, emit: Emit) -> None:
    """Move the branch to the verified version. What it no longer holds is kept under a ref."""
    topic = proposal.topic
    tip = proposal.version.tip
    git = topic.git
    old = topic.tip()
    if branch.settled_tip(topic) != tip:
        removal.remove_worktree(topic, emit)
        topic.state_file("merge", branch.PendingMerge).clear()
        replaced = [each for each in (proposal.remote, old) if each and not git.contains(tip, each)]
        for ref in removal.keep(topic, replaced).values():
            emit(Notice(f"{topic.branch} is made anew. Its earlier version is kept in {ref}."))
        git("update-ref", "-m", "ralph pr", topic.ref, tip, old or "")
    topic.record_file.put(proposal.record)
    last_name(git, proposal.work.name).put(topic.branch)


def _local_base(topic: PlanBranch, name: str, source: str) -> str:
    """Choose the newer of the base branch and the remote's as it was last fetched, asking nobody."""
    git = topic.git
    local = git.resolve(f"refs/heads/{name}") if name != source else None
    fetched = git.resolve(f"refs/remotes/{topic.repo.base_remote.name}/{name}")
    base = local if local and (not fetched or git.contains(local, fetched)) else fetched
    if not base:
        raise RalphError(
            f"There is no branch {name} to build on, apart from the work itself, and no remote's is known.",
            "Fetch it, or name the branch to merge into as `repo.base_branch` in .wralph/config.yaml.",
        )
    git("update-ref", topic.base_ref, base)
    return base


def _tips(topic: PlanBranch, remote: str | None) -> list[str]:
    """List the branch's tips, here and on the remote, that hold something which the other lacks."""
    local = branch.settled_tip(topic)
    if local and remote:
        pushed = topic.pushed()
        if local == pushed or topic.git.contains(remote, local):
            return [remote]
        if remote == pushed or topic.git.contains(local, remote):
            return [local]
    return list(filter(None, [local, remote]))


def _after_merge(git: Git, record: BranchRecord, pull: PullRequest) -> BranchRecord:
    """Note what a merged pull request has delivered. Later tasks start a new one."""
    if pull.head == record.merged_head or not git.resolve(f"{pull.head}^{{commit}}"):
        return record
    delivered = [each for each in record.made if git.contains(pull.head, each.commit or record.base)]
    return replace(
        record,
        made=(),
        earlier=record.own,
        merged=(*record.merged, *(source for each in delivered for source in each.sources)),
        merged_head=pull.head,
    )


def _refuse_sent_back(topic: PlanBranch, journal: Journal, version: Version) -> None:
    included = {source for each in version.made for source in each.sources}
    for task in History.outline(journal).worked_on():
        if task.state not in ("done", "dropped") and included.intersection(task.commits):
            raise topic.ending("skipped" if task.state == "skipped" else "sent_back", task=task.id)


def _title(work: PlanWork, journal: Journal, version: Version) -> str:
    """Name the pull request after its one commit, or else after the plan."""
    if len(version.commits) == 1:
        return one_line(work.git("log", "-1", "--no-show-signature", "--format=%s", *version.commits), 120)
    try:
        plan = Project(journal, work.plan_files[-1]).plan()
    except (RalphError, IndexError):
        return work.name
    description = plan.context.partition("\n")[0] if plan.kind == "stories" else ""
    return one_line(description or plan.name, 120) or work.name
