"""A session that has long been silent, or whose branch has landed, is not looping."""

from datetime import UTC, datetime, timedelta

import pytest

from support.live_session import LiveSession
from support.sandbox import NOW
from support.troubles import feed
from tipstaff.model.times import format_time
from tipstaff.views.status import status_of


@pytest.fixture(params=["log", "ledger"])
def looping(request, repo, home):
    """A session loops on the branch `work`, by its log or by its guard's event. Gives when that was."""
    repo.write("a", "1")
    repo.commit()
    repo.git("switch", "-qc", "work")
    repo.write("a", "2")
    repo.commit()
    if request.param == "log":
        session = LiveSession(repo.root, home, "s-1")
        session.branch = "work"
        session.reply(usd=1)
        for _ in range(3):
            session.log_call("make deploy", "no rule", failed=True)
        return datetime.now(UTC)
    # No release finds this pattern any more, and its events still show.
    trouble = {"session": "s-1", "agent": "claude", "kind": "session_loop", "pattern": "undone_edit"}
    feed(repo, [(0, "session.trouble", trouble | {"branch": "work", "at": NOW})])
    return repo.context().now


def is_looping(repo, at):
    now = format_time(at)
    warned = [it for it in repo.doctor("--rule", "session-loop", now=now).rows if it["level"] == "WARN"]
    stuck = [it for it in status_of(repo.context(now=now)).stuck if it.kind == "session_loop"]
    assert len(warned) == len(stuck)
    return bool(warned)


def test_it_is_over_after_two_hours_of_silence(repo, looping):
    assert is_looping(repo, looping + timedelta(minutes=119))
    assert not is_looping(repo, looping + timedelta(minutes=121))
    repo.policy("judgement: {silent_session_minutes: 180}")
    assert is_looping(repo, looping + timedelta(minutes=121))


@pytest.mark.parametrize(
    "landing",
    [
        [("merge", "--squash", "work"), ("commit", "-qm", "Squashed")],
        [("merge", "--no-ff", "--no-edit", "work"), ("branch", "-d", "work")],
    ],
)
def test_it_is_over_once_its_branch_has_landed(repo, looping, landing):
    repo.git("switch", "-q", "main")
    assert is_looping(repo, looping)
    for command in landing:
        repo.git(*command)
    assert not is_looping(repo, looping)
