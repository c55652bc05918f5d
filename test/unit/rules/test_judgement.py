"""Both sides of each boundary of the rules on reviews, dependencies and pull requests."""

from support.records import (
    SECOND,
    action,
    ago,
    attempt,
    findings,
    kinds,
    pull,
    reversed_by_a_person,
    review,
    said,
    spend,
    table,
    task,
    work,
)
from tipstaff.model.rejections import Rejections, recorded_for

STOP = "FAIL t stop_task:t"


def rejections_in(given):
    return Rejections(given, [recorded_for(given, it) for it in given.reviewed_tasks()])


def restarted(at):
    return reversed_by_a_person("stop_task", "t", at)


def looping(second_attempt=None, second_review=None, more=(), **fields):
    """Two good attempts, rejected 200 and 100 minutes ago."""
    attempts = (attempt(1, 210), second_attempt or attempt(2, 110), *more)
    reviews = (review(1, 200, "rejected"), second_review or review(2, 100, "rejected"))
    return task(attempts=attempts, reviews=reviews, **fields)


def owned(spent_at, agent=None, **fields):
    return looping(**{"owner": "w1", "spend": (spend(1, spent_at, agent=agent),)} | fields)


@table(
    {
        "two good attempts rejected": (work(looping()), [STOP]),
        "one attempt rejected twice": (work(looping(second_review=review(1, 100, "rejected"))), []),
        "the second had failed": (work(looping(attempt(2, 110, passed=False))), []),
        "the second was not pushed": (work(looping(attempt(2, 110, pushed=False))), []),
        "evidence at the moment of the rejection": (work(looping(attempt(2, 100))), [STOP]),
        "evidence just after it": (work(looping(attempt(2, 100 - SECOND))), []),
        "the latest evidence counts": (work(looping(more=[attempt(2, 105, passed=False)])), []),
        "the second was approved": (work(looping(second_review=review(2, 100, "approved"))), []),
        "a person rejected it": (work(looping(second_review=review(2, 100, "rejected", "lead"))), []),
        "a worker rejected it": (work(looping(second_review=review(2, 100, "rejected", "w2"))), [STOP]),
        "the task is over": (work(looping(state="failed")), []),
        "spend at the last rejection": (work(owned(100)), [f"{STOP} hold_agent:w1"]),
        "spend just before it": (work(owned(100 + SECOND)), [STOP]),
        "the owner's own spend": (work(owned(50, "w1")), [f"{STOP} hold_agent:w1"]),
        "another's spend": (work(owned(50, "w2")), [STOP]),
        "evidence no later than the rejection": (
            work(owned(50, more=[attempt(3, 100)])),
            [f"{STOP} hold_agent:w1"],
        ),
        "new evidence since": (work(owned(50, more=[attempt(3, 100 - SECOND)])), [STOP]),
        "a person owns it": (work(owned(50, owner="lead")), [STOP]),
        "the owner was released between the rejections": (
            work(owned(50), reversals=reversed_by_a_person("hold_agent", "w1", 200 - SECOND)),
            [STOP],
        ),
        "the owner was released at the first": (
            work(owned(50), reversals=reversed_by_a_person("hold_agent", "w1", 200)),
            [f"{STOP} hold_agent:w1"],
        ),
    }
)
def test_review_rejection_loop(given, expected):
    assert said("review_rejection_loop", rejections=rejections_in(given)) == expected


def gated(*gates, passed=True, last=None):
    reviews = [review(1, 100, "rejected", gate=gate) for gate in gates] + ([last] if last else [])
    return work(task(attempts=(attempt(1, 110, passed), attempt(2, 60)), reviews=tuple(reviews)))


@table(
    {
        "three gates": (gated("a", "b", "c"), [STOP]),
        "two gates": (gated("a", "b"), []),
        "one gate twice": (gated("a", "b", "b"), []),
        "the attempt had failed": (gated("a", "b", "c", passed=False), []),
        "the third approved": (gated("a", "b", last=review(1, 100, "approved", gate="c")), []),
        "the third is of another attempt": (gated("a", "b", last=review(2, 50, "rejected", gate="c")), []),
        "a later attempt with fewer": (
            gated("a", "b", "c", last=review(2, 50, "rejected", gate="a")),
            [STOP],
        ),
    }
)
def test_too_many_gates(given, expected):
    assert said("too_many_gates", rejections=rejections_in(given)) == expected


def in_review(minutes, reviewer="bot", id="t", verifying_until=None, **fields):
    reviews = (review(1, minutes, reviewer=reviewer, verifying_until=verifying_until),) if reviewer else ()
    return task(id, **{"state": "reviewing", "since": minutes, "reviews": reviews} | fields)


@table(
    {
        "at the limit": (work(in_review(120)), []),
        "just past it": (work(in_review(120 + SECOND)), [STOP]),
        "with no review pending": (work(in_review(121, None, state="needs_review")), [STOP]),
        "not in review": (work(in_review(121, state="running")), []),
        "published": (work(in_review(121, published_at=ago(5))), []),
        "dated only by its update": (work(in_review(121, since=None, updated_at=ago(121))), [STOP]),
        "not dated": (work(in_review(121, since=None)), []),
        "a person, at the limit": (work(in_review(4320, "lead")), []),
        "a person, just past it": (work(in_review(4320 + SECOND, "lead")), ["FAIL t"]),
        "still being verified": (work(in_review(121, verifying_until=ago(-SECOND))), []),
        "the verification has just expired": (work(in_review(121, verifying_until=ago(0))), [STOP]),
        "a worker's verification is no excuse": (
            work(in_review(121, "w1", verifying_until=ago(-5))),
            [f"{STOP} hold_agent:w1"],
        ),
        "a worker released at the limit": (
            work(in_review(500, "w1"), reversals=reversed_by_a_person("hold_agent", "w1", 120)),
            [STOP],
        ),
        "a worker released just before it": (
            work(in_review(500, "w1"), reversals=reversed_by_a_person("hold_agent", "w1", 120 + SECOND)),
            [f"{STOP} hold_agent:w1"],
        ),
    }
)
def test_stuck_reviewing(given, expected):
    assert said("stuck_reviewing", work=given) == expected


def population(stalled, others=0, before=0, reviewer="bot", state="open"):
    late = [in_review(9000, reviewer, f"s{number}") for number in range(stalled)]
    rest = [task(f"o{number}", state) for number in range(others)]
    return work(*late, *rest, previously_stalled=frozenset(one.id for one in late[:before]))


@table(
    {
        "nothing stalled": (population(0), []),
        "19 stalled": (population(19, before=19), []),
        "20, seen for the first time": (population(20), ["INFO fleet"]),
        "20, of which 19 were stalled before": (population(20, before=19), ["INFO fleet"]),
        "20 that persist": (population(20, before=20), ["FAIL fleet pause_fleet:fleet"]),
        "exactly a tenth": (population(30, 270, before=30), ["FAIL fleet pause_fleet:fleet"]),
        "just under a tenth": (population(30, 271, before=30), []),
        "finished tasks do not dilute it": (population(20, 500, state="completed"), ["INFO fleet"]),
        "stopped tasks do": (population(20, 500, state="stopped"), []),
        "waiting for people": (population(20, before=20, reviewer="lead"), []),
    }
)
def test_excessive_reviewing_population(given, expected):
    assert said("excessive_reviewing_population", work=given) == expected


def assigned(*ids, **fields):
    return work(*(in_review(60, "w1", id) for id in ids), **fields)


REDEPLOY = "pause_fleet:fleet redeploy:fleet resume_fleet:fleet"
ONLY_STOPS = [f"FAIL {id} stop_task:{id}" for id in "abc"]
SYSTEMIC = [f"{line} {REDEPLOY}" for line in ONLY_STOPS]


@table(
    {
        "a worker": (assigned("t"), [STOP]),
        "a service": (work(in_review(60, "bot")), []),
        "a person": (work(in_review(60, "lead")), []),
        "decided": (work(task(reviews=(review(1, 60, "retracted", "w1"),))), []),
        "a person restarted it at the request": (assigned("t", reversals=restarted(60)), ["FAIL t"]),
        "or just before": (assigned("t", reversals=restarted(60 + SECOND)), [STOP]),
        "two": (assigned("a", "b"), ONLY_STOPS[:2]),
        "three": (assigned(*"abc"), SYSTEMIC),
        "three, and one restarted": (assigned(*"abct", reversals=restarted(5)), [*SYSTEMIC, "FAIL t"]),
        "three, at the last redeploy": (assigned(*"abc", redeployed_at=ago(60)), ONLY_STOPS),
        "three, just after it": (assigned(*"abc", redeployed_at=ago(60 + SECOND)), SYSTEMIC),
        "three, and a person lifted the pause since": (
            assigned(*"abc", reversals=reversed_by_a_person("pause_fleet", "fleet", 5)),
            ONLY_STOPS,
        ),
    }
)
def test_semantic_reviewer_still_assigned(given, expected):
    assert said("semantic_reviewer_still_assigned", work=given) == expected


def behind(parent_state, state="open", reversals=None, published_at=None, **fields):
    child = task(state=state, **{"depends_on": ("p",)} | fields)
    parents = task("p", parent_state, since=100, published_at=published_at), task("q", "failed", since=10)
    return work(*parents, child, reversals=reversals or {})


@table(
    {
        **{f"behind {state}": (behind(state), [STOP]) for state in ("failed", "cancelled")},
        **{f"behind {state}": (behind(state), []) for state in ("completed", "stopped", "running")},
        **{f"itself {state}": (behind("failed", state), [STOP]) for state in ("waiting", "blocked")},
        **{
            f"itself {state}": (behind("failed", state), [])
            for state in ("running", "needs_input", "stopped")
        },
        "cancelled after it published": (behind("cancelled", published_at=ago(200)), ["FAIL t"]),
        "failed after it published": (behind("failed", published_at=ago(200)), [STOP]),
        "it does not need success": (behind("failed", join="all_settled"), []),
        "a person restarted it at the failure": (behind("failed", reversals=restarted(100)), ["FAIL t"]),
        "or just before": (behind("failed", reversals=restarted(100 + SECOND)), [STOP]),
        "or between two failures": (behind("failed", reversals=restarted(50), depends_on=("p", "q")), [STOP]),
    }
)
def test_failed_dependency_deadlock(given, expected):
    assert said("failed_dependency_deadlock", work=given) == expected


def stopped_in(state):
    return {"t": action("stop_task", "t", details={"state": state})}


def done_in_a_tracker(minutes, opened=9000, **fields):
    return work(task(state="completed", since=minutes, source="beads", **fields), pull(opened=opened))


BLOCKED = task(state="blocked", since=100)


@table(
    {
        **{state: (work(task(state=state), pull()), ["WARN #1"]) for state in ("failed", "waiting")},
        **{state: (work(task(state=state), pull()), []) for state in ("running", "reviewing", "completed")},
        "blocked": (work(BLOCKED, pull()), ["WARN #1 stop_task:t"]),
        "a person restarted it as it blocked": (work(BLOCKED, pull(), reversals=restarted(100)), ["WARN #1"]),
        "it blocked again after the restart": (
            work(BLOCKED, pull(), reversals=restarted(100 + SECOND)),
            ["WARN #1 stop_task:t"],
        ),
        "the pull request is newer than the restart": (
            work(BLOCKED, pull(opened=10), reversals=restarted(50)),
            ["WARN #1 stop_task:t"],
        ),
        "act has stopped it": (work(task(state="stopped"), pull(), stops=stopped_in("blocked")), []),
        "published": (work(task(state="failed", published_at=ago(5)), pull()), []),
        "closed": (work(BLOCKED, pull(state="closed")), []),
        "nobody's": (work(BLOCKED, pull(task=None)), []),
        "done in a tracker, at the limit": (done_in_a_tracker(4320), []),
        "done in a tracker, just past it": (done_in_a_tracker(4320 + SECOND), ["WARN #1"]),
        "done long ago, but opened since": (done_in_a_tracker(9000, opened=4320), []),
        "no source": (work(has_pull_request_source=False), ["SKIP tipstaff.unlanded-pull-request"]),
    }
)
def test_unlanded_pull_request(given, expected):
    assert said("unlanded_pull_request", work=given, comparisons={}) == expected


CLOSE = "FAIL #1 close_pr:#1"
MERGED = pull(2, state="merged", merged_at=ago(100))


@table(
    {
        **{state: (work(task(state=state), pull()), [CLOSE]) for state in ("completed", "cancelled")},
        **{state: (work(task(state=state), pull()), []) for state in ("failed", "running", "stopped")},
        "a person reopened it": (work(task(state="cancelled"), pull(reopened_at=ago(5))), ["FAIL #1"]),
        "done in a tracker": (done_in_a_tracker(9000), []),
        "done in a tracker, and published": (done_in_a_tracker(9000, published_at=ago(5)), [CLOSE]),
        "another merged": (work(task(), pull(), pull(2, state="merged")), [CLOSE]),
        "another merged into another base": (work(task(), pull(), pull(2, state="merged", base="v1")), []),
        "opened after another merged": (work(task(since=101), pull(opened=50), MERGED), [CLOSE]),
        "and after the task was reopened": (work(task(since=99), pull(opened=50), MERGED), []),
        "opened before another merged": (work(task(since=99), pull(opened=101), MERGED), [CLOSE]),
        "stacked on the one that merged": (work(task(), pull(former_bases=("b2",)), MERGED), []),
        "another was closed": (work(task(), pull(), pull(2, state="closed")), []),
    }
)
def test_orphaned_pull_request(given, expected):
    assert said("orphaned_pull_request", work=given, comparisons={}) == expected


NEWER = pull(2, opened=10)


@table(
    {
        "one": (work(task(), pull()), []),
        "two": (work(task(), pull(), NEWER), [CLOSE]),
        "the older has the higher number": (work(task(), NEWER, pull(3)), ["FAIL #3 close_pr:#3"]),
        "opened together": (work(task(), pull(2), pull(1)), [CLOSE]),
        "of two tasks": (work(task(), task("u"), pull(task="u"), NEWER), []),
        "into two bases": (work(task(), pull(base="v1"), NEWER), []),
        "both are orphans": (work(task(state="cancelled"), pull(), NEWER), []),
        "it may hold the only copy": (work(BLOCKED, pull(), NEWER), ["FAIL #1"]),
        "as it did when act stopped its task": (
            work(task(state="stopped"), pull(), NEWER, stops=stopped_in("blocked")),
            ["FAIL #1"],
        ),
        "a person reopened it": (work(task(), pull(reopened_at=ago(5)), NEWER), ["FAIL #1"]),
    }
)
def test_duplicate_pull_request(given, expected):
    assert said("duplicate_pull_request", work=given, comparisons={}) == expected


def green(state="open", reviews=(), **fields):
    return work(task(state=state, reviews=reviews), pull(**{"checks_passed": True} | fields))


@table(
    {
        "at the limit": (green(opened=4320), []),
        "just past it": (green(opened=4320 + SECOND), ["WARN #1"]),
        **{
            f"{sign} since": (green(**{sign: ago(4320)}), [])
            for sign in ("pushed_at", "reopened_at", "updated_at")
        },
        "failing": (green(checks_passed=False), ["WARN #1"]),
        "a draft": (green(draft=True), []),
        "approved": (green(approved=True), []),
        "a reviewer was asked": (green(reviews=(review(1, 8000),)), []),
        "only earlier work was reviewed": (green(reviews=(review(1, 9500, "rejected"),)), ["WARN #1"]),
        "nobody's": (green(task=None), []),
        **{
            f"its task is {state}": (green(state), [])
            for state in ("reviewing", "failed", "completed", "stopped")
        },
    }
)
def test_idle_pull_request(given, expected):
    assert said("idle_pull_request", work=given, comparisons={}) == expected


@table(
    {
        "it could be either's": (pull(task=None, conflict=("a", "b")), ["INFO #1"]),
        "it names no task": (pull(task=None), []),
        "it has merged": (pull(task=None, conflict=("a", "b"), state="merged"), []),
    }
)
def test_pull_request_owner_unclear(given, expected):
    assert said("pull_request_owner_unclear", work=work(given)) == expected


@table(
    {
        "a person stopped it": (work(task(state="stopped")), []),
        "act stopped it": (work(task(state="stopped"), stops=stopped_in("running")), ["WARN task_stopped"]),
        "act paused the fleet": (work(pauses=[action("pause_fleet", "fleet")]), ["WARN fleet_paused"]),
    }
)
def test_stopped_by_act(given, expected):
    assert kinds("stopped_by_act", work=given) == expected


def test_a_stop_names_the_open_pull_requests_and_the_tasks_that_it_holds_up():
    waiting = task("u", "open", depends_on=("t",)), task("v", "open", depends_on=("u",))
    started = task("w", "running", depends_on=("t",))
    pulls = pull(1), pull(2, state="closed"), pull(3, task="u")
    given = work(task(state="stopped"), *waiting, started, *pulls, stops=stopped_in("running"))
    (found,) = findings("stopped_by_act", work=given)
    assert (found.evidence["pull_requests"], found.evidence["dependants"]) == ([1], ["u", "v"])
