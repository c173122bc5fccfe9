"""What every forge's adapter must do. Lists are longer than the servers' pages."""

import pytest

from ralph.delivery.forges import reviews
from ralph.delivery.queue.comments import IssueComments
from ralph.errors import RalphError
from support import hosted
from support.forges import adapters
from support.hosting import BOT, MAINTAINER, STRANGER
from support.project import wait_for

pytestmark = [pytest.mark.forge, pytest.mark.xdist_group("contract")]


@pytest.fixture(params=["gitea", "github", "gitlab"])
def server(request):
    if request.param == "gitea":
        return request.getfixturevalue("gitea_server").repository(owner=MAINTAINER)
    return request.getfixturevalue(request.param)


def test_issues_labels_and_comments(server):
    forge = adapters(server).forge
    issues = [server.add_issue(f"Issue {n}") for n in range(7)]
    for n in range(6):
        server.say(issues[1], f"remark {n}", STRANGER if n % 2 else MAINTAINER)
    for issue in issues[1:]:
        server.label(issue, "ralph")

    assert [issue.id for issue in forge.labelled("ralph")] == issues[1:]
    assert forge.labelled("unknown") == []
    assert (forge.labeller(issues[1], "ralph"), forge.labeller(issues[0], "ralph")) == (MAINTAINER, None)
    assert (forge.issue(issues[0]).title, forge.issue(issues[0]).body) == ("Issue 0", "")
    assert [forge.can_write(user) for user in (BOT, MAINTAINER, STRANGER, "nobody")] == [True, True, False, False]
    heard = reviews.trusted(forge, forge.comments(issues[1]))
    assert [comment.body for comment in heard] == ["remark 0", "remark 2", "remark 4"]
    with pytest.raises(RalphError, match="404"):
        forge.issue("999")

    server.say(issues[0], "<!-- ralph:status -->\nforged", STRANGER)
    for text in "Planning", "Done\n/close":
        IssueComments(forge, issues[0]).keep_status(f"<!-- ralph:status -->\n{text}")
    forged, own = forge.comments(issues[0])
    assert "forged" in forged.body and "Done" in own.body and reviews.is_own(own)


def test_pull_requests_and_their_threads(server, project):
    hosted.host(project, server)
    project.git("push", "-q", server.push_url, "main:refs/heads/team/work")
    hosted.push_to(server, "team/work", "seq 9 > bug.txt && echo bug >> bug.txt")
    services = adapters(server)
    forge = services.forge

    assert forge.find_pull("team/work", "main") is None
    old = forge.open_pull("team/work", "main", "Old", "first try")
    server.close_pull(old.number)
    assert forge.find_pull("team/work", "main").state == "closed"
    later = forge.open_pull("team/work", "main", "Later", "")
    server.close_pull(later.number)
    assert forge.find_pull("team/work", "main").number == later.number
    pull = forge.open_pull("team/work", "main", "New", "second try")
    assert forge.open_pull("team/work", "main", "Twin", "").number == pull.number != old.number
    forge.describe_pull(pull.number, "described")
    assert forge.find_pull("team/work", "main").body == "described"

    for line in range(1, 7):
        server.review(pull.number, "bug.txt", line, f"about line {line}")
    server.review(pull.number, "bug.txt", 7, "a stranger's wish", STRANGER)
    server.review(pull.number, "bug.txt", 1, "a stranger's reply", STRANGER)
    threads = reviews.unanswered(forge, pull.number)
    assert [(t.line, [c.body for c in t.comments]) for t in threads] == [(n, [f"about line {n}"]) for n in range(1, 7)]
    server.review(pull.number, "bug.txt", 1, "written meanwhile")
    for thread in threads:
        reviews.answer(forge, pull.number, thread, "Done.")
    [left] = reviews.unanswered(forge, pull.number)
    assert [each.body for each in left.comments if each.id in reviews.open_comments(left)] == ["written meanwhile"]

    [red] = wait_for(lambda: [check for check in services.builds.checks(pull, pull.head) if check.state == "failed"])
    failure = services.builds.failure(red)
    assert "FAILED test_clean" in failure.log or "owner's token" in failure.withheld
    hosted.push_to(server, "main", "echo other > bug.txt")
    assert wait_for(lambda: forge.pull(pull.number).conflicted)
