"""What counts as life on GitHub, read by REST and by GraphQL."""

import runpy
from pathlib import Path

import pytest

from support.github import GitHub, account, ago
from support.loopback import Reply
from tipstaff.adapters.forges import github as adapter, rest
from tipstaff.adapters.forges.activity import is_bot
from tipstaff.adapters.forges.result_comment import MARKER
from tipstaff.adapters.forges.shapes import User
from tipstaff.model.times import format_time
from tipstaff.records.abandoned_claims import load_abandoned_claims
from tipstaff.records.work import load_work

OPENED, EARLIER, LATELY = ago(days=9), ago(days=6), ago(hours=2)
STALE = "stale[bot]"


@pytest.fixture
def github(repo, monkeypatch):
    repo.policy("agents: {fleet: ['coder[bot]', builder], virtual: [Gatekeeper]}")
    with GitHub() as server:
        repo.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def comment(login, body="Any news?", at=LATELY, **more):
    return lambda github, number: github.comment(number, body, login, at, **more)


def event(name, login, at=LATELY):
    return lambda github, number: github.event(number, name, at, actor=account(login))


def review(login, state):
    return lambda github, number: github.review(number, login, state, LATELY)


def push(github, number):
    github.push(number, EARLIER)


def edit_description(github, number):
    github.pulls[number]["updated_at"] = LATELY


ON_A_PULL_REQUEST = {
    "an app's label": ([event("labeled", STALE)], OPENED),
    "an app's reminder, which names a person": ([comment(STALE), event("mentioned", "ann")], OPENED),
    "an app's edit of its old comment": ([comment(STALE, at=EARLIER, edited_at=LATELY)], OPENED),
    "a plain account that is named as a bot": ([comment("k8s-ci-robot")], OPENED),
    "a reviewing service": ([comment("gatekeeper")], OPENED),
    "a bot's review that only comments": ([review("critic[bot]", "COMMENTED")], OPENED),
    "the bot that opened it": ([comment("coder[bot]")], OPENED),
    "our results, under a person's name": ([comment("ann", f"{MARKER}\n\npassed")], OPENED),
    "a push, then a bot": ([push, comment(STALE)], EARLIER),
    "a person, then a bot": ([comment("ann", at=EARLIER), comment(STALE)], EARLIER),
    "a person, then more of a bot than a batch holds": (
        [comment("ann", at=EARLIER), *[comment(STALE, at=EARLIER)] * 60, comment(STALE)],
        EARLIER,
    ),
    "a person's comment": ([comment(STALE, at=EARLIER), comment("abbot")], LATELY),
    "a person's label": ([event("labeled", "ann"), comment(STALE)], LATELY),
    "a person's review that only comments": ([review("ann", "COMMENTED"), comment(STALE)], LATELY),
    "a bot's approval": ([review("critic[bot]", "APPROVED")], LATELY),
    "a bot ends the draft": ([event("ready_for_review", "coder[bot]")], LATELY),
    "a change that the timeline does not show": ([comment(STALE, at=EARLIER), edit_description], LATELY),
}


@pytest.mark.parametrize("batch_above", [0, 1000])
def test_a_pull_requests_last_sign_of_life(repo, github, monkeypatch, batch_above):
    monkeypatch.setattr(adapter, "BATCH_ABOVE", batch_above)
    for name, (happenings, _) in ON_A_PULL_REQUEST.items():
        number = github.pull(name, f"Fixes #{github.issue()}", at=OPENED, author="coder[bot]")
        for happen in happenings:
            happen(github, number)
    found = {it.title: format_time(it.last_sign_at) for it in load_work(repo.context()).pull_requests}
    assert found == {name: expected for name, (_, expected) in ON_A_PULL_REQUEST.items()}
    assert bool(github.asked("/timeline")) == bool(batch_above)


def test_without_a_timeline_the_forges_time_stands(repo, github):
    task = github.issue(at=OPENED, assignee=account("builder"))
    for number in (task, github.pull(body=f"Fixes #{task}", at=OPENED)):
        comment(STALE)(github, number)
    github.fault(f"/issues/{task}/timeline", Reply({"message": "Forbidden"}, 403))
    github.fault("/timeline", Reply({"message": "Not Found"}, 404))
    work = load_work(repo.context())
    assert format_time(work.pull_requests[0].last_sign_at) == LATELY
    assert (format_time(work.tasks[f"#{task}"].updated_at), work.partial) == (LATELY, set())


ON_A_CLAIM = {
    "a bot's label and comment": ([event("labeled", STALE), comment(STALE)], OPENED),
    "a bot assigns it": ([event("assigned", "triage[bot]", EARLIER), comment(STALE)], EARLIER),
    "its holder's label": ([event("labeled", "coder[bot]")], OPENED),
    "its holder's comment": ([comment("coder[bot]")], LATELY),
    "a person's comment": ([comment("ann"), comment(STALE)], LATELY),
}


def test_a_claimed_issues_last_sign_of_life(repo, github):
    for name, (happenings, _) in ON_A_CLAIM.items():
        number = github.issue(name, OPENED, assignee=account("coder[bot]"))
        for happen in happenings:
            happen(github, number)
    tasks = load_work(repo.context()).tasks.values()
    found = {task.title: format_time(task.updated_at) for task in tasks}
    assert found == {name: expected for name, (_, expected) in ON_A_CLAIM.items()}
    assert {format_time(task.touched_at or task.updated_at) for task in tasks} == {LATELY}


def test_few_issues_cost_a_request_and_none_the_second_time(repo, github, monkeypatch):
    monkeypatch.setattr(rest, "_MOST_CLAIMS_DATED", 2)
    comment(STALE)(github, github.issue("not claimed", OPENED))
    github.issue("new", LATELY, assignee=account("builder"))
    github.issue("untouched", OPENED, assignee=account("builder"))
    for _ in range(3):
        comment(STALE)(github, github.issue("in doubt", OPENED, assignee=account("builder")))
    load_work(repo.context())
    assert sorted(it.path.split("/")[-2] for it in github.asked("/timeline")) == ["4", "5"]
    github.spent.clear()
    load_work(repo.context())
    assert github.spent["core"] == 0


def test_who_is_a_bot():
    bots = ["a[bot]", "gitea-actions", "forgejo-actions", "renovate", "Stale-Bot", "ci_bot", "bot"]
    bots += ["GiteaBot", "renovatebot", "stalebot"]
    assert all(is_bot(User(login)) for login in bots) and is_bot(User("Copilot", "Bot"))
    assert not any(is_bot(User(login)) for login in ["talbot", "botond", "bot-hunter", "renovater", ""])


def test_a_claim_that_only_a_bot_has_touched_is_reported_but_licenses_no_stop(repo, github):
    touched, untouched = (github.issue(at=OPENED, assignee=account("builder")) for _ in range(2))
    comment(STALE)(github, touched)
    # The shipped rule may do nothing, so the engine would hide what a user's copy of it is offered.
    validator = runpy.run_path(str(Path(__file__).parents[2] / "validators/tasks/abandoned_claim.py"))
    context = repo.context()
    findings = validator["abandoned_claim"](load_abandoned_claims(context), context.policy, context.now)
    licensed = {finding.subject: bool(finding.licenses) for finding in findings}
    assert licensed == {f"#{touched}": False, f"#{untouched}": True}
