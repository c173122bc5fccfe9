"""Taking the result out of what an agent says."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph import plans, skills
from ralph.authoring import asking, drafts
from ralph.errors import RalphError
from support.project import story

PLAN = {"project": "Calc", "branchName": "ralph/calc", "description": "Sums", "userStories": [story(1), story(2)]}
JSON = json.dumps(PLAN, indent=2)
SPEC = "# Export\n\n```sh\n# a comment\nshop export\n```\n"


def with_stories(*stories):
    return json.dumps({**PLAN, "userStories": stories})


@pytest.mark.parametrize(
    "reply",
    [
        JSON,
        f"Here it is:\n```json\n{JSON}\n```\nDone.",
        f"The plan is {json.dumps(PLAN)} as asked.",
        f'It uses {{braces}}, {{"a": 1}} and {{"broken": …}}.\n```\n{JSON}\n```\nLike {{"id": "US-009"}}.',
        f'```json\n{{"sample": …}}\n```\n```json\n{JSON}\n```',
        JSON.replace("userStories", "user_stories").replace("branchName", "branch_name"),
        with_stories(story(1, verify="touch ran"), story(2, priority="high")),
    ],
)
def test_plan_is_found_and_written_in_one_form(reply):
    assert drafts.read(reply).as_json() == JSON + "\n"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("I could not decide.", "no stories as JSON"),
        ('{"a":' * 100_000, "no stories as JSON"),
        (JSON[:-20], "not valid JSON"),
        (JSON.replace('"Sums",', '"Sums"'), "not valid JSON: Expecting ',' delimiter, near `.*Sums"),
        ('{"answer": 42}', "no list of tasks"),
        (with_stories(), "list of stories is empty"),
        (with_stories("US-001"), "must be an object"),
        (with_stories(story(1), story(1)), "duplicate id `US-001`"),
        (with_stories(story(1, dependsOn=["US-007"])), "unknown dependency"),
        (with_stories(story(1, dependsOn=["US-002"]), story(2, dependsOn=["US-001"])), "cycle"),
        (with_stories(story(1), story(2, acceptanceCriteria=[" "])), "No acceptanceCriteria for US-002"),
    ],
    ids=range(11),
)
def test_bad_plan_is_explained(reply, cause):
    with pytest.raises(RalphError, match=cause):
        drafts.read(reply)


@given(st.text(min_size=1).filter(str.strip), st.text(st.characters(exclude_characters='"', codec="utf-8")))
def test_any_title_survives_any_prose(title, prose):
    reply = f"{prose.replace('[', '')}\n{with_stories(story(1, title=title, dependsOn=[]))}\n{prose}"
    plan = plans.parse(drafts.read(reply).as_json().encode(), "TASKS.json")
    assert (plan.tasks[0].title, plan.states_dependencies) == (title.strip(), True)


def test_half_a_surrogate_pair_does_not_stop_the_saving():
    assert '"Log in?"' in drafts.read(with_stories(story(1, title="Log in\ud83d"))).as_json()


def test_example_in_the_skill_is_valid():
    example = re.search(r"```json\n(.*?)```", skills.read(skills.BUNDLED / "ralph-tasks").body, re.DOTALL)[1]
    assert json.loads(drafts.read(example).as_json()) == json.loads(example)


@pytest.mark.parametrize(
    "reply",
    [
        SPEC,
        f"Here is the spec.\n\n{SPEC}",
        f"Here it is:\n````markdown\n{SPEC}````\nEnjoy.",
        f"It is between <spec> tags:\n<spec>\n{SPEC}</spec>\nEnjoy.",
        f"Here: <spec>{SPEC}</spec>",
        f"<Spec>\n{SPEC}</SPEC>",
        f"<spec>\n````markdown\n{SPEC}````\n</spec>",
    ],
)
def test_document_is_found(reply):
    assert asking.document(reply, "spec") == SPEC


@pytest.mark.parametrize("reply", ["", "What do you mean?", "<spec>\n</spec>", f"<spec>\n{SPEC}"])
def test_chat_or_a_cut_off_document_is_no_document(reply):
    with pytest.raises(RalphError, match="no text between <spec>"):
        asking.document(reply, "spec")
