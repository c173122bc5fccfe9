"""The command `ralph checkpoint`."""

from collections.abc import Iterator, Sequence

import click
import msgspec

from ralph.checkpoints.catalog import Checkpoint, Checkpoints, FileStat
from ralph.cli import common
from ralph.text import listing, one_line, plural
from ralph.views import style
from ralph.views.style import NEXT, PASS, WARN, Line, accent, bad, columns, dim, echo, good

LISTED = 20
_METRICS = {"test_passed": "Passing tests", "failures": "Failures", "warnings": "Warnings"}
_PATCH_TONES: dict[str, style.Tone] = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}

patch_option = click.option("--patch", is_flag=True, help="Add the changed lines.")


@click.group
def checkpoint_command() -> None:
    """Every verified commit and every kept attempt is a checkpoint.

    An ID is the start of a checkpoint's id, its ref, a task's id for that task's newest, or a commit such as HEAD.

    Examples:
      ralph checkpoint list
      ralph checkpoint restore 3f2a91c
    """


@checkpoint_command.command("list")
@click.option(
    "--last", "-l", type=click.IntRange(min=1), metavar="N", help=f"How many; by default {LISTED}, or all as JSON."
)
@click.option("--task", metavar="ID", help="Only those of this task.")
@common.json_option
def list_(last: int | None, task: str | None, as_json: bool) -> None:
    """List the checkpoints, newest first.

    Examples:
      ralph checkpoint list --task US-002 --json
    """
    found = [each for each in _checkpoints().all if not task or (each.task or "").lower() == task.lower()]
    if as_json:
        common.print_json(found[:last])
    elif found:
        shown = found[: last or LISTED]
        style.show(columns([[*map(dim, ("ID", "Made", "What", "Task", "Description"))], *map(_row, shown)]))
        if len(shown) < len(found):
            echo(dim(f"{len(found) - len(shown):,} more; `--last {len(found)}` shows all."))
    else:
        echo(f"Task {task} has no checkpoint." if task else "No checkpoints yet. Each attempt of a run makes one.")


@checkpoint_command.command
@click.argument("name", metavar="ID")
@patch_option
@common.json_option
def show(name: str, patch: bool, as_json: bool) -> None:
    """Show what a checkpoint changed, and what Ralph found in it.

    Examples:
      ralph checkpoint show US-002 --patch
    """
    checkpoints = _checkpoints()
    found = checkpoints.find(name)
    if not as_json:
        style.show(columns(_facts(found)))
    _show_changes(checkpoints, (found,), patch, as_json, msgspec.structs.asdict(found))


@checkpoint_command.command
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@patch_option
@common.json_option
def diff(first: str, second: str, patch: bool, as_json: bool) -> None:
    """Show how the files, tests and warnings changed from A to B.

    Examples:
      ralph checkpoint diff 3f2a91c HEAD --patch
    """
    checkpoints = _checkpoints()
    old = checkpoints.find(first)
    new = checkpoints.find(second)
    before, after = msgspec.to_builtins((old.metrics, new.metrics))
    deltas = {name: after[name] - before[name] for name in after} if before and after else None
    if not as_json:
        style.show(columns([(dim("From"), *_row(old)), (dim("To"), *_row(new))]))
        if deltas:
            rows = [(dim(_METRICS[key]), f"{before[key]:,} → {after[key]:,}") for key in deltas]
            style.show([(), *columns(rows)])
    _show_changes(checkpoints, (new, old), patch, as_json, {"from": old, "to": new, "metrics": deltas})


@checkpoint_command.command
@click.argument("name", metavar="ID")
@common.json_option
def restore(name: str, as_json: bool) -> None:
    """Put a checkpoint's files back. The present ones are saved first; untracked files and the branch stay.

    Examples:
      ralph checkpoint restore 3f2a91c
    """
    from ralph.checkpoints import restoring

    checkpoints = _checkpoints()
    found = checkpoints.find(name)
    done = restoring.restore(common.project(), found, checkpoints.brought_in_after(found))
    if as_json:
        common.print_json(done)
        return
    if done.saved:
        echo(PASS, f"Restored {found.id}: {listing(done.files)}")
        echo(NEXT, f"To go back to the files as they were: ralph checkpoint restore {done.saved}")
    else:
        echo(f"There is nothing to change for {found.id}.")
    if done.left_alone:
        echo(WARN, f"Not restored, since untracked files of yours are in the way: {listing(done.left_alone)}")
    if done.saved and done.uncommitted and not found.shadow:
        echo(NEXT, "The changes are staged. To keep them, check them with `ralph verify` and `git commit`.")


def _checkpoints() -> Checkpoints:
    return Checkpoints(common.project(), common.journal())


def _row(each: Checkpoint) -> Line:
    made = style.clock(each.created_at.timestamp())
    return accent(each.id), made, _what(each), one_line(each.task or "", 24), one_line(each.description, 70)


def _what(each: Checkpoint) -> style.Span:
    if each.kind == "commit":
        return (good if each.verified else bad)(f"commit, {each.evidence}")
    if each.attempt:
        words = f"attempt {each.attempt}, {each.outcome or 'not verified'}"
        return bad(words) if each.outcome == "refused" else words
    return "commit" if each.kind == "other" else each.kind


def _facts(each: Checkpoint) -> Iterator[Line]:
    counts = each.metrics
    gates = f"{plural(counts.test_passed, 'passing test')}, {plural(counts.failures, 'failure')}" if counts else None
    facts = {
        "Checkpoint": accent(each.id),
        "What": _what(each),
        "Task" if each.task else "Description": one_line(f"{each.task or ''} {each.description}"),
        "Made": style.clock(each.created_at.timestamp()),
        "Session": each.session_id,
        "Branch": each.git_branch,
        "Ref": each.ref,
        "Folder": each.shadow,
        "Gates": gates,
    }
    yield from ((dim(label), value) for label, value in facts.items() if value)
    yield from ((dim("Found"), one_line(finding, 400)) for finding in each.findings)


def _show_changes(
    checkpoints: Checkpoints, ends: Sequence[Checkpoint], with_patch: bool, as_json: bool, fields: dict[str, object]
) -> None:
    """Show what a checkpoint changed, or what it has changed since another. `fields` lead the JSON."""
    files = checkpoints.files(*ends)
    patch = checkpoints.patch(*ends) if with_patch else None
    if as_json:
        common.print_json(fields | {"files_modified": [file.path for file in files], "changes": files, "patch": patch})
        return
    echo(f"\n{plural(len(files), 'file')} changed")
    style.show(columns(map(_file_row, files), right=(1, 2)))
    if patch:
        lines = f"\n{patch}".split("\n")[:-1]
        style.show([style.Toned(line, _PATCH_TONES.get(line[:1], ""))] for line in lines)


def _file_row(file: FileStat) -> Line:
    if file.added is None:
        return "", dim("binary"), "", file.path
    return "", good(f"+{file.added}"), bad(f"-{file.removed}"), file.path
