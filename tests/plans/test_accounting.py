"""No open box and no task heading is lost, whatever the format and the setting."""

import random
import re

import pytest

from ralph.errors import RalphError
from ralph.plans import Origin, mark, parse

NAMES = ["PLAN.md", ".kiro/specs/a/tasks.md", "openspec/changes/a/tasks.md", "docs/superpowers/plans/a.md"]
SECTIONS = ["Open", "Tasks", "Success Criteria", "Notes", "Optional", "Verification", "Risks", "Whatever", "Sprint 1"]
HEADINGS = ["Task {n}: {word}", "Phase {n}: {word}", "Step {n} - {word}", "{n}. {word}", "US-{n}: {word}"]
BOXES = ["{word}", "{word}", "{word}", "{n}. {word}", "1.{n} {word}"]
PROSE = ["", "Some words.", "{n}. An item", "- a bullet", "---", "```\n- [ ] only text\n```", "<!-- - [ ] text -->"]


def generate(rng):
    """Return a plan's text, and the line of each word that stands for an open box or a task heading."""
    lines, words = [rng.choice(["# Plan", "# Story 1.1: Cart", ""])], {}
    boxes = [*BOXES, "T0{n:02} {word}"] if rng.random() < 0.2 else BOXES
    for n in range(1, rng.randint(2, 25)):
        word, roll = f"w{n}x", rng.random()
        if roll < 0.15:
            lines.append(f"{'#' * rng.randint(2, 4)} {rng.choice(SECTIONS)}")
        elif roll < 0.35:
            lines.append(f"{'#' * rng.randint(2, 4)} {rng.choice(HEADINGS).format(n=n, word=word)}")
            words[word] = len(lines)
        elif roll < 0.8:
            box = rng.choice(["[ ]", "[ ]", "[x]", "[~]", "[ ]*"])
            lead = rng.choice(["- ", "- ", "* ", "  - ", "    - ", "1. "])
            lines.append(f"{lead}{box} {rng.choice(boxes).format(n=n, word=word)}")
            if box != "[x]":
                words[word] = len(lines)
        else:
            lines += rng.choice(PROSE).format(n=n).split("\n")
    return lines, words


def warned_lines(plan):
    for warning in plan.warnings:
        yield int(warning.split(":")[1])
        for listed in re.findall(r"\(lines ([^)]*)\)", warning):
            for first, last in re.findall(r"(\d+)-?(\d*)", listed):
                yield from range(int(first), int(last or first) + 1)


def heads_a_task(lines, number, plan):
    """A heading is a group if a task lies between it and the next heading of its level."""
    level = len(lines[number - 1]) - len(lines[number - 1].lstrip("#"))
    below = re.split(rf"(?m)^#{{1,{level}}} ", "\n".join(lines[number:]))[0] if level else ""
    return any(task.title in below for task in plan.tasks)


@pytest.mark.parametrize("seed", range(4))
def test_each_open_box_and_task_heading_is_in_a_task_or_in_a_warning(seed):
    rng = random.Random(seed)
    refused = 0
    for _ in range(300):
        lines, words = generate(rng)
        data = rng.choice(["\n", "\r\n"]).join(lines).encode()
        origin = Origin(rng.choice(NAMES), rng.choice(["auto", "auto", "auto", "headings", "boxes", "items"]))
        try:
            plan = parse(data, origin, allow_empty=True)
        except RalphError:
            refused += 1
            continue
        warned = set(warned_lines(plan))
        open_tasks = " ".join(f"{t.title} {t.section} {t.criteria}" for t in plan.tasks if not t.done)
        has_own_format = b"# Task " in data or not plan.reading.startswith("Markdown")
        any_task = repr(plan.tasks)
        for word, number in words.items():
            holders = any_task if lines[number - 1].startswith("#") else open_tasks
            is_section = re.match(r"#+ (\d|US)", lines[number - 1]) and (origin.unit != "auto" or has_own_format)
            is_told = number in warned or not plan.is_certain
            assert word in holders or is_told or is_section or heads_a_task(lines, number, plan), (word, data, origin)
        for task in plan.queue[:3]:
            data = mark(data, origin, task.id)
        assert [task.id for task in parse(data, origin, allow_empty=True).tasks] == [task.id for task in plan.tasks]
    assert refused < 10
