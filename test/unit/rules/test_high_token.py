"""Both sides of each boundary of the rule on spend."""

from support.records import SECOND, ago, reversed_by_a_person, said, spend, table, task, work

RULE = "high_token_without_publication"
STOP = "FAIL t stop_task:t"


def burning(tokens=250_000, from_logs=False, agent=None, **fields):
    return task(spend=(spend(tokens, 50, from_logs=from_logs, agent=agent),), **fields)


def released(at):
    return work(burning(owner="w1"), reversals=reversed_by_a_person("hold_agent", "w1", at))


@table(
    {
        "at the threshold": (work(burning()), [STOP]),
        "one token under it": (work(burning(249_999)), []),
        "in two parts": (work(task(spend=(spend(1), spend(249_999)))), [STOP]),
        "cache reads do not count": (work(task(spend=(spend(1, cache_read_tokens=900_000),))), []),
        "published": (work(burning(published_at=ago(5))), []),
        "running again since": (work(burning(published_at=ago(70), since=60)), ["FAIL t"]),
        "reported late, by a task that never stopped": (work(burning(published_at=ago(70))), []),
        "logged since a publication": (work(burning(from_logs=True, published_at=ago(70))), ["WARN t"]),
        "the same, in review": (work(burning(from_logs=True, published_at=ago(70), state="reviewing")), []),
        "logged, then committed": (work(burning(from_logs=True), last_commits={"t": ago(50)}), []),
        "committed, then logged": (work(burning(from_logs=True), last_commits={"t": ago(51)}), ["WARN t"]),
        "a commit excuses no ledger's spend": (work(burning(), last_commits={"t": ago(5)}), [STOP]),
        "over": (work(burning(state="failed")), []),
        "a worker's": (work(burning(owner="w1")), [f"{STOP} hold_agent:w1"]),
        "a worker's, but not in flight": (work(burning(owner="w1", state="blocked")), [STOP]),
        "a person's": (work(burning(owner="lead")), [STOP]),
        "an unlisted owner who spent it": (work(burning(owner="x", agent="x")), [f"{STOP} hold_agent:x"]),
        "spent by another than the owner": (work(burning(owner="w1", agent="x")), [f"{STOP} hold_agent:x"]),
        "spent by two, neither enough": (
            work(task(owner="w1", spend=(spend(200_000, agent="x"), spend(200_000)))),
            [STOP],
        ),
        "the owner was released as it was spent": (released(50), [STOP]),
        "or just before": (released(50 + SECOND), [f"{STOP} hold_agent:w1"]),
        "from the logs": (work(burning(from_logs=True, owner="w1")), ["WARN t"]),
        "no source": (work(has_spend_source=False), ["SKIP tipstaff.high-token-without-publication"]),
    }
)
def test_by_the_shipped_threshold(given, expected):
    assert said(RULE, work=given) == expected


@table({"at it": (1000, [STOP]), "one token under it": (999, [])})
def test_logs_count_in_full_against_ones_own_threshold(given, expected):
    policy = {"judgement": {"high_tokens": 1000}}
    assert said(RULE, work=work(burning(given, from_logs=True)), policy=policy) == expected


def test_a_task_that_has_published_is_stopped_only_against_ones_own_threshold():
    again = work(burning(published_at=ago(70), since=60))
    assert said(RULE, work=again, policy={"judgement": {"high_tokens": 250_000}}) == [STOP]
