"""What is stored in comments and ledgers comes back as it was, whatever it holds."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.config.queue import Queue
from ralph.delivery.queue import comments
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.ledger import Ledger
from ralph.journal.events import Usage
from support.forges import adapters

PIECES = ["```", "````", "markdown", "\n", " ", "-->", "<!-- ralph:case {} -->", "/ralph approve", "@all", "é", "x"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
TODAY = time.strftime("%Y-%m-%d", time.gmtime())
KEYS = st.sampled_from([f"{TODAY} 1 a", f"{TODAY} 1 b", f"{TODAY} 11 c", "2001-01-01 1 d"])
ENTRIES = st.dictionaries(KEYS, st.builds(Usage, st.integers(0, 9)))


@pytest.mark.forge
@settings(max_examples=25)
@given(plan=TEXTS.filter(str.strip), detail=TEXTS, why=TEXTS)
def test_no_text_breaks_out_of_a_plan_or_a_status(github, plan, detail, why):
    forge, state = adapters(github).forge, IssueState(github.add_issue("Any"), stage="failed", detail=detail)
    comments.post_plan(forge, state, plan, "approved")
    comments.post_status(forge, state, why)

    read = comments.IssueComments(forge, state.issue)

    assert (read.plan()[1], read.record(), read.orders(0)) == (f"{plan.rstrip()}\n", state, {})


@settings(max_examples=25)
@given(ours=ENTRIES, theirs=ENTRIES)
def test_ledgers_agree_in_whichever_order_they_meet(tmp_path_factory, ours, theirs):
    first, second = (Ledger(tmp_path_factory.mktemp("ledger"), Queue()) for _ in range(2))
    first.merge(ours)
    second.merge(theirs)

    assert first.merge(theirs) == second.merge(ours) == second.merge(theirs)
    most = [max(side.get(f"{TODAY} 1 {turn}", Usage()).tokens for side in (ours, theirs)) for turn in "ab"]
    assert first.total("1").tokens == sum(most)
