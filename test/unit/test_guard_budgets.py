import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from support.live_session import PRICES, LiveSession, ago
from tipstaff.adapters.agents.hooks import HookAnswer
from tipstaff.guard.inputs import InputReader
from tipstaff.model.budgets import SpendTotal
from tipstaff.records.budgets import load_budgets
from tipstaff.store.guard_records import record, recorded_spend
from tipstaff.store.opening import open_store

WAY_ON = "raise budgets.session_usd (.ai/repo/policy.yaml:2), or start a new session"


def limit(repo, **budgets):
    repo.policy(f"{PRICES}budgets: {budgets}\n")


def spend(session, usd, **fields):
    session.reply(usd=usd)
    return session.ask(**fields)


def session_on(branch, repo, home, **options):
    session = LiveSession(repo.root, home, **options)
    session.branch = branch
    return session


def switch(repo, session, branch, *options):
    repo.git("switch", "--quiet", *options, branch)
    session.branch = branch


def recorded(repo):
    with open_store(repo.context()) as store:
        return sorted((row.branch, row.task_id, row.usd) for row in recorded_spend(store))


def reported(repo):
    return {(it.scope, it.subject): it.usd for it in load_budgets(repo.context(now=None))}


def test_the_agent_is_told_once_then_stopped_until_the_budget_is_raised(repo, home):
    limit(repo, session_usd=1)
    session = LiveSession(repo.root, home)
    answers = [spend(session, usd) for usd in (0.7, 0.1, 0.1, 0.1)]
    assert [(bool(it.note), bool(it.refusal)) for it in answers] == [
        *((False, False), (True, False), (False, False), (False, True))
    ]
    assert answers[1].note.startswith("tipstaff: this session has spent $0.80 of its budget of $1.00.")
    assert [bool(it.notice) for it in answers] == [False, True, False, False]
    assert "$0.80" in answers[1].notice and WAY_ON in answers[1].notice
    for heard in (answers[1].note, answers[3].refusal):
        assert not any(word in heard for word in ("policy", "raise", "session_usd"))
    assert not session.ask(command="git commit -am saved").refusal
    assert not LiveSession(repo.root, home).ask().refusal
    limit(repo, session_usd=5)
    assert not session.ask().refusal


def test_a_variable_sets_a_budget(repo, home, monkeypatch):
    limit(repo, session_usd=50)
    session = LiveSession(repo.root, home)
    assert not spend(session, 2).refusal
    monkeypatch.setenv("TIPSTAFF_BUDGET_SESSION_USD", "1.5")
    assert session.ask().refusal


def test_a_branch_can_add_a_budget_but_not_raise_the_trunks(repo, home):
    limit(repo, task_usd=2)
    repo.commit()
    repo.git("switch", "--quiet", "--create", "work")
    limit(repo, task_usd=100, session_usd=1.5)
    assert "this session" in spend(session_on("work", repo, home), 1.5).refusal
    assert "the branch work has spent $2.00" in spend(session_on("work", repo, home), 0.5).refusal


def test_sessions_share_a_tasks_budget_after_their_logs_are_gone(repo, home):
    limit(repo, task_usd=1, day_usd=10)
    repo.write(".beads/issues.jsonl", '{"id": "bd-7", "status": "in_progress"}\n')
    repo.commit()
    repo.git("switch", "--quiet", "--create", "first/bd-7")
    spend(session_on("first/bd-7", repo, home), 0.6)
    shutil.rmtree(home / ".claude")
    repo.git("switch", "--quiet", "--create", "second/bd-7")
    session = session_on("second/bd-7", repo, home)
    assert "the task bd-7 has spent $1.10" in spend(session, 0.5).refusal
    today = datetime.now(UTC).date().isoformat()
    assert reported(repo) == {("task", "bd-7"): 1.1, ("day", today): 1.1}
    assert not any(it.unpriced_tokens for it in load_budgets(repo.context(now=None)))
    repo.git("switch", "--quiet", "main")
    assert not session.ask().refusal


def test_a_day_counts_sessions_without_hooks_and_not_yesterday(repo, home):
    limit(repo, day_usd=1)
    unguarded = LiveSession(repo.root, home)
    unguarded.reply(usd=5, at=datetime.now(UTC) - timedelta(days=1))
    unguarded.reply(usd=0.5)
    session = LiveSession(repo.root, home)
    assert not spend(session, 0.2).refusal
    assert "has spent $1.00" in spend(session, 0.3).refusal


def test_spend_that_is_recorded_while_a_call_waits_for_its_lock_counts(repo, home, monkeypatch):
    limit(repo, day_usd=1)
    session, find_worktree = LiveSession(repo.root, home), InputReader.answering_worktree
    assert not spend(session, 0.1).refusal

    def slowly(reader):
        worktree = find_worktree(reader)
        row = SpendTotal(session="other", agent="claude", day=datetime.now(UTC).date().isoformat(), usd=2)
        with open_store(repo.context(), write=True) as store:
            record(store, [row], [])
        return worktree

    monkeypatch.setattr(InputReader, "answering_worktree", slowly)
    assert "has spent $2.10" in session.ask().refusal


def test_by_hand_the_guard_counts_logs_that_no_hook_has_seen(repo, home):
    limit(repo, task_usd=1)
    repo.commit()
    repo.git("switch", "--quiet", "--create", "work")
    session_on("work", repo, home).reply(usd=1.5)
    assert "the branch work has spent $1.50" in repo.run("guard", expect=15).out


def test_with_no_budget_spend_is_recorded_once_on_the_branch_that_made_it(repo, home):
    repo.policy(PRICES)
    repo.commit()
    session = LiveSession(repo.root, home)
    spend(session, 1)
    switch(repo, session, "work", "--create")
    session.ask()
    spend(session, 2)
    session.finish("Done.")
    shutil.rmtree(repo.root / ".git/tipstaff-cache")
    session.finish("Done again.")
    assert recorded(repo) == [("main", "", 1), ("work", "", 2)]


def test_unpriced_tokens_are_not_free_in_silence(repo, home):
    limit(repo, session_usd=1)
    session = LiveSession(repo.root, home, model="home-made")
    assert not spend(session, 9).refusal
    assert "no price for home-made" in session.faults["prices"]
    assert repo.doctor(now=None, expect=0).subjects("budget_unchecked") == ["home-made"]


@pytest.mark.parametrize(
    "text", ["budgets: {day_usd: lots}", "budgets: {day_usd: }", "budgets: {day: 5}", "day_usd: 5"]
)
def test_a_mistyped_budget_is_told(repo, home, text):
    repo.policy(text)
    session = LiveSession(repo.root, home)
    assert not session.ask().refusal
    assert "policy.yaml:1" in session.faults["policy"]


def test_a_long_session_is_counted_exactly_though_old_turns_are_kept_only_as_totals(repo, home):
    limit(repo, session_usd=100)
    session = LiveSession(repo.root, home)
    for _ in range(3):
        for _ in range(150):
            session.reply(usd=0.01)
        session.ask()
    copy = session.transcript.with_suffix("") / "subagents/agent-a1.jsonl"
    copy.parent.mkdir(parents=True)
    rows = map(json.loads, session.transcript.read_text().splitlines())
    copy.write_text(
        "".join(json.dumps(row | {"timestamp": datetime.now(UTC).isoformat()}) + "\n" for row in rows)
    )
    spend(session, 0.5)
    session.finish("Done.")
    assert sum(usd for *_, usd in recorded(repo)) == pytest.approx(5)


def test_the_last_message_tells_the_person_how_to_go_on(repo, home):
    limit(repo, session_usd=1)
    obedient, stubborn = LiveSession(repo.root, home), LiveSession(repo.root, home)
    assert spend(obedient, 2).refusal
    assert not obedient.ask("SubagentStop", agent_id="a1").notice
    assert f"To go on, {WAY_ON}." in obedient.finish("Saved.").notice
    assert not obedient.ask("Stop").notice
    *_, last = [spend(stubborn, 2) for _ in range(3)]
    assert f"To go on, {WAY_ON}." in last.ending and WAY_ON in last.notice


@pytest.mark.parametrize(("branch", "policy"), [("main", ""), ("develop", ""), ("ours", "trunk: ours\n")])
def test_a_branch_that_work_lands_on_is_no_task(repo, home, branch, policy):
    repo.policy(f"{PRICES}{policy}budgets: {{task_usd: 2, day_usd: 10}}\n")
    repo.commit()
    repo.git("switch", "--quiet", "--force-create", branch)
    session = session_on(branch, repo, home)
    assert spend(session, 5) == HookAnswer()
    repo.run("guard", expect=0)
    assert [scope for scope, _ in reported(repo)] == ["day"]
    assert "$10.00" in spend(session, 5).refusal


@pytest.mark.parametrize(("branch", "may_leave"), [("main", True), ("develop", True), ("fix", False)])
def test_a_stopped_agent_may_save_to_a_new_branch_unless_that_escapes_a_budget(repo, home, branch, may_leave):
    limit(repo, session_usd=1, task_usd=9)
    repo.commit()
    repo.git("switch", "--quiet", "--force-create", branch)
    session = session_on(branch, repo, home)
    assert spend(session, 2).refusal
    assert bool(session.ask(command="git switch -c saved").refusal) is not may_leave


@pytest.mark.parametrize("was_guarded", [True, False])
def test_what_a_session_spent_on_another_branch_stays_there(repo, home, was_guarded):
    limit(repo, task_usd=2)
    repo.write(".beads/issues.jsonl", '{"id": "bd-7", "status": "in_progress"}\n')
    repo.commit()
    session = LiveSession(repo.root, home)
    switch(repo, session, "fix/bd-7", "--create")
    if was_guarded:
        spend(session, 0)
    session.reply(usd=5)
    switch(repo, session, "new", "--create")

    assert spend(session, 1) == HookAnswer()

    assert recorded(repo) == [("fix/bd-7", "bd-7", 5), ("new", "", 1)]
    assert reported(repo) == {("task", "bd-7"): 5, ("task", "new"): 1}
    shutil.rmtree(repo.root / ".git/tipstaff-cache")
    assert "the branch new has spent $2.00" in spend(session, 1).refusal
    switch(repo, session, "fix/bd-7")
    assert "the task bd-7 has spent $5.00" in session.ask().refusal


def test_a_session_that_went_on_elsewhere_without_hooks_is_charged_there(repo, home):
    limit(repo, task_usd=2)
    repo.commit()
    resumed = LiveSession(repo.root, home)
    switch(repo, resumed, "first", "--create")
    spend(resumed, 1)
    switch(repo, resumed, "second", "--create")
    resumed.reply(usd=5)
    repo.git("switch", "--quiet", "first")
    assert not spend(session_on("first", repo, home), 0.5).refusal
    repo.git("switch", "--quiet", "second")
    assert "the branch second has spent $5.00" in repo.run("guard", expect=15).out


def test_what_a_resumed_session_spent_in_another_project_is_no_branchs(repo, home, tmp_path):
    limit(repo, task_usd=2, session_usd=7)
    repo.commit()
    session = session_on("secret", repo, home)
    session.folder = str(tmp_path)
    session.reply(usd=5)
    session.folder = str(repo.root)
    switch(repo, session, "work", "--create")
    assert not spend(session, 1).refusal
    assert recorded(repo) == [("", "", 5), ("work", "", 1)]


def test_a_new_price_charges_each_branch_for_its_own_turns(repo, home):
    repo.policy("budgets: {task_usd: 2}")
    repo.commit()
    session = LiveSession(repo.root, home)
    spend(session, 5)
    switch(repo, session, "work", "--create")
    spend(session, 1)
    limit(repo, task_usd=2)
    repo.commit()
    repo.git("branch", "--force", "main")
    assert not session.ask().refusal
    assert recorded(repo) == [("main", "", 5), ("work", "", 1)]


def test_a_budget_holds_though_no_cache_can_be_written(repo, home):
    limit(repo, session_usd=1)
    repo.write(".git/tipstaff-cache", "in the way")
    (home / ".cache").write_text("in the way")
    session = LiveSession(repo.root, home)
    assert not spend(session, 0.9).refusal and "cache" in session.faults
    assert "$1.10" in spend(session, 0.2).refusal


def test_a_log_whose_counts_cannot_be_read_is_not_free_in_silence(repo, home):
    limit(repo, session_usd=1)
    session = LiveSession(repo.root, home)
    assert not spend(session, 0.1).refusal and not session.faults
    changed = LiveSession(repo.root, home)
    for _ in range(3):
        changed.reply(usd=2)
    changed.transcript.write_text(changed.transcript.read_text().replace('"usage"', '"billed"'))
    assert not changed.ask().refusal
    assert "no budget can hold" in changed.faults["format"]


def test_a_person_on_a_branch_is_told_that_the_budget_is_the_trunks(repo, home):
    limit(repo, task_usd=1)
    repo.commit()
    session = LiveSession(repo.root, home)
    switch(repo, session, "work", "--create")
    limit(repo, task_usd=9, session_usd=1)
    spend(session, 2)
    notice = session.finish("Saved.").notice
    assert "task_usd (.ai/repo/policy.yaml:2) on the branch main" in notice
    assert "session_usd (.ai/repo/policy.yaml:2), or start a new session" in notice
    fixes = [it["fix"] for it in repo.doctor(now=None, expect=0).of("over_budget")]
    assert sorted("on the branch main" in it for it in fixes) == [False, True]


@pytest.fixture
def git_at(repo):
    def run(minutes_ago, *arguments):
        repo.git(*arguments, env={"GIT_COMMITTER_DATE": f"@{int(ago(minutes_ago).timestamp())} +0000"})

    limit(repo, task_usd=2)
    repo.commit()
    return run


@pytest.mark.parametrize("was_guarded", [True, False])
@pytest.mark.parametrize(("start", "usd"), [("HEAD", 0.5), ("origin/fix", 5.5)])
def test_a_name_that_is_used_again_starts_from_nothing(repo, home, git_at, was_guarded, start, usd):
    git_at(9, "switch", "--create", "fix")
    earlier = session_on("fix", repo, home, started_at=ago(9))
    earlier.reply(usd=5, at=ago(8))
    assert not was_guarded or earlier.ask().refusal
    git_at(7, "update-ref", "refs/remotes/origin/fix", "HEAD")
    git_at(7, "switch", "main")
    git_at(7, "branch", "--delete", "fix")
    git_at(6, "switch", "--create", "fix", start)

    assert bool(spend(session_on("fix", repo, home), 0.5).refusal) == (usd > 2)
    assert reported(repo) == {("task", "fix"): usd}


@pytest.mark.parametrize("was_guarded", [True, False])
def test_a_renamed_branch_keeps_its_spend(repo, home, git_at, was_guarded):
    git_at(9, "switch", "--create", "first")
    earlier = session_on("first", repo, home, started_at=ago(9))
    earlier.reply(usd=1.5, at=ago(8))
    assert not (was_guarded and earlier.ask().refusal)
    git_at(7, "branch", "--move", "second")
    git_at(6, "switch", "--create", "first")
    assert not spend(session_on("first", repo, home), 1.25).refusal
    git_at(0, "switch", "second")

    assert "the branch second has spent $2.50" in spend(session_on("second", repo, home), 1).refusal
    assert reported(repo) == {("task", "first"): 1.25, ("task", "second"): 2.5}


def test_the_guard_and_doctor_both_charge_a_subagents_worktree_to_its_parent(repo, home):
    limit(repo, task_usd=2)
    repo.commit()
    session = LiveSession(repo.root, home)
    switch(repo, session, "work", "--create")
    spend(session, 1)
    folder = repo.root / ".claude/worktrees/agent-a1"
    repo.git("worktree", "add", "--quiet", "-b", "worktree-agent-a1", folder)
    helper = LiveSession(folder, home)
    helper.id, helper.branch = session.id, "work"
    helper.transcript = session.transcript.with_suffix("") / "subagents/agent-a1.jsonl"
    helper.transcript.parent.mkdir(parents=True)
    helper.reply(usd=1.5)

    assert "the branch work has spent $2.50" in session.ask().refusal
    assert reported(repo) == {("task", "work"): 2.5}
