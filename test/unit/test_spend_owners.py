"""Which branch, task and outcome spend belongs to, and what it costs."""

import json
import shutil
from datetime import timedelta

import pytest
from genai_prices import Usage, calc_price

from support.agent_logs import START, Claude, codex_header, codex_record, spent, time, write
from tipstaff.cli.commands.usage import parse_bound
from tipstaff.engine.check import check
from tipstaff.errors import BadInput
from tipstaff.model.budgets import SpendTotal
from tipstaff.records.sessions import listed_sessions
from tipstaff.records.work import load_work
from tipstaff.sessions.task_claims import claims_in_command
from tipstaff.store.guard_records import record
from tipstaff.store.opening import open_store
from tipstaff.views.usage import usage_rows


@pytest.fixture(autouse=True)
def tracked(repo):
    rows = ({"id": f"bd-{n}", "status": "in_progress", "updated_at": time(0)} for n in (1, 2))
    write(repo.root / ".beads/issues.jsonl", *rows)
    repo.commit(at=time(-90_000))


@pytest.fixture
def log(home):
    return lambda *rows, name="s1": write(home / f".claude/projects/p/{name}.jsonl", *rows)


@pytest.fixture
def rollout(home):
    return lambda *rows: write(home / ".codex/sessions/a.jsonl", *rows)


@pytest.fixture
def git(repo):
    """Runs git at a time, in seconds after the logs' start."""

    def run(at, *arguments):
        return repo.git(*arguments, env={"GIT_COMMITTER_DATE": time(at), "GIT_AUTHOR_DATE": time(at)})

    return run


def commit(repo, name, at):
    repo.write(name, name)
    return repo.commit(name, at=time(at))


def test_a_subagents_worktree_is_its_own_branch_and_its_parents_task(repo, log, git):
    git(0, "switch", "-qc", "fix/bd-1")
    folder = repo.root / ".claude/worktrees/agent-a1"
    git(0, "worktree", "add", "-qb", "worktree-agent-a1", folder)
    log(Claude(repo.root, branch="fix/bd-1").answer(1))
    log(Claude(folder, branch="fix/bd-1").answer(10), name="s1/subagents/agent-a1")
    for _ in ("while it is there", "once it is removed"):
        assert spent(repo, "branch") == {"worktree-agent-a1": 10, "fix/bd-1": 1}
        assert spent(repo) == {"bd-1": 11}
        shutil.rmtree(folder, ignore_errors=True)
        git(0, "worktree", "prune")
    git(0, "branch", "-d", "worktree-agent-a1")
    assert spent(repo, "branch") == {"fix/bd-1": 11}


def test_the_reflog_shows_a_switch_that_codex_does_not_log(repo, rollout, git):
    rollout(codex_header(repo.root), codex_record(1, 10), codex_record(10, 30), codex_record(100, 50))
    git(20, "switch", "-qc", "first")
    git(21, "branch", "-m", "bd-1")
    git(40, "switch", "-q", "main")
    assert spent(repo, "branch") == {"main": 101, "bd-1": 10}


def test_a_detached_worktrees_spend_follows_the_branch_that_is_made_in_it(repo, home, rollout, git):
    folder, start = home / ".codex/worktrees/ab12/repo", repo.git("rev-parse", "HEAD")
    git(0, "worktree", "add", "-q", "--detach", folder)
    rollout(codex_header(folder, branch=None, commit=start), codex_record(5, 10))
    (folder / "new.txt").write_text("x")
    assert (spent(repo, "branch"), spent(repo, "outcome")) == ({str(folder): 5}, {"active": 5})
    git(20, "-C", folder, "switch", "-qc", "codex/bd-2")
    assert (spent(repo, "branch"), spent(repo)) == ({"codex/bd-2": 5}, {"bd-2": 5})
    git(30, "worktree", "remove", "--force", folder)
    assert (spent(repo, "branch"), spent(repo)) == ({"codex/bd-2": 5}, {"bd-2": 5})


def test_commits_that_were_made_detached_lead_to_their_branch(repo, home, rollout, git):
    folder, start = home / ".codex/worktrees/ab12/repo", repo.git("rev-parse", "HEAD")
    git(0, "worktree", "add", "-q", "--detach", folder)
    rollout(codex_header(folder, branch=None, commit=start), codex_record(5, 10))
    git(15, "-C", folder, "commit", "-q", "--allow-empty", "-m", "work")
    git(20, "-C", folder, "branch", "codex/bd-2")
    assert spent(repo, "branch") == {"codex/bd-2": 5}
    git(30, "worktree", "remove", "--force", folder)
    assert spent(repo, "branch") == {"codex/bd-2": 5}


def test_a_removed_folder_is_ours_only_if_git_shows_work_there_at_that_time(repo, log, rollout, git):
    folder = repo.root.with_name("beside")
    git(-5, "worktree", "add", "-qb", "fix/bd-1", folder)
    git(20, "-C", folder, "commit", "-q", "--allow-empty", "-m", "work")
    git(30, "worktree", "remove", folder)
    log(Claude(folder / "src", branch="fix/bd-1").answer(1, 10))
    log(Claude("/another/project", "s2", "fix/bd-1").answer(10, -30 * 86_400), name="s2")
    log(Claude("/another/project", "s3", "main").answer(100, -90_000), name="s3")
    rollout(codex_header("/another/worktrees/repo", branch=None, commit="1" * 40), codex_record(1000))
    git(0, "switch", "-qc", "develop")
    log(Claude("/another/project", "s4", "develop").answer(10_000, 5), name="s4")
    git(35, "switch", "-q", "main")
    assert spent(repo) == {"bd-1": 1}
    git(40, "merge", "-q", "fix/bd-1")
    git(40, "branch", "-d", "fix/bd-1")
    assert (spent(repo), spent(repo, "outcome")) == ({"bd-1": 1}, {"landed": 1})


def test_on_the_trunk_spend_is_a_tasks_from_its_claim_to_its_close(repo, log):
    claude = Claude(repo.root)
    commands = ("ls", "bd update bd-1 --claim", "ls", "bd close bd-1", "ls", "bd update bd-9 --claim")
    log(*(row for n, it in enumerate(commands) for row in claude.run(it, tokens=10**n, at=n * 10)))
    log(claude.answer(5, at=25), name="s1/subagents/agent-a1")
    log(Claude(repo.root, "s2").answer(2, at=25), name="s2")
    assert (spent(repo), spent(repo, "branch")) == ({"bd-1": 1115, None: 110_003}, {"main": 111_118})


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd x && bd update web-7.1 --status=in_progress --json", [("web-7.1", True)]),
        ("bd update --claim web-7", [("web-7", True)]),
        ("bd update web-7 -s open", [("web-7", False)]),
        ("bd close web-7 --reason done; bd update web-8 --claim", [("web-7", False), ("web-8", True)]),
        ("backlog task edit 12 -a @me -s 'In Progress'", [("12", True)]),
        ("npx task-master set-status --id=3.1 --status=in-progress", [("3.1", True)]),
        ("task-master set-status 3 done", [("3", False)]),
        ("tipstaff ledger record task.state task=t-1 state=running", [("t-1", True)]),
        ("bd update web-7 --notes later", []),
        ("echo 'run bd update web-7 --claim'", []),
    ],
)
def test_what_takes_a_task_and_what_gives_it_up(command, expected):
    assert [claim[1:] for claim in claims_in_command(command, 0)] == expected


def test_spend_goes_by_what_came_of_it(repo, log, git):
    for name, at in (("squashed", 0), ("fresh", 0), ("old", -30 * 86_400)):
        git(at, "switch", "-qc", name, "main")
        commit(repo, f"{name}.txt", at)
    git(5, "switch", "-q", "main")
    git(5, "merge", "-q", "--squash", "squashed")
    repo.commit(at=time(5))
    branches = ("squashed", "fresh", "old", "main", "deleted")
    log(*(Claude(repo.root, branch=name).answer(10**n) for n, name in enumerate(branches)))
    expected = {"landed": 1, "active": 10, "stranded": 100, "trunk": 1000, "unknown": 10_000}
    assert list(spent(repo, "outcome").items()) == list(expected.items())


@pytest.mark.parametrize(
    "model", ["claude-sonnet-4-6", "claude-sonnet-4-5-20250929", "gpt-5.4", "gemini-2.5-pro", "deepseek-chat"]
)
def test_each_turn_costs_what_the_library_says_whatever_its_date_and_size(repo, log, model):
    expected = 0
    for at, read in ((0, 5000), (3600 * 9, 400_000), (-200 * 86_400, 400_000), (-200 * 86_400, 0)):
        counts = {"cache_creation_input_tokens": 700, "cache_read_input_tokens": read, "output_tokens": 90}
        lifetimes = {"cache_creation": {"ephemeral_1h_input_tokens": 300}}
        log(Claude(repo.root, model=model).answer(1000, at, usage=counts | lifetimes))
        usage = Usage(
            input_tokens=1700 + read,
            cache_write_tokens=700,
            cache_write_1h_tokens=300,
            cache_read_tokens=read,
            output_tokens=90,
        )
        expected += calc_price(
            usage, model, genai_request_timestamp=START + timedelta(seconds=at)
        ).total_price
    assert usage_rows(repo.context())[0].usd == pytest.approx(float(expected))


def test_a_model_without_a_price_is_never_free_and_the_policy_can_price_any(repo, log):
    log(Claude(repo.root, model="our-model-1.5").answer(10**6, usage={"cache_read_input_tokens": 10**6}))
    log(Claude(repo.root, model="anthropic/claude-haiku-4-5").answer(10**6))

    def priced():
        return {row.key: (row.usd, row.unpriced_tokens) for row in usage_rows(repo.context(), "model")}

    assert priced() == {"our-model-1.5": (None, 10**6), "anthropic/claude-haiku-4-5": (1, 0)}
    table = repo.run("usage", "--by", "model", expect=0).out
    assert all(
        words in table for words in (" unpriced ", "$1.00+", "list prices", "no price for our-model-1.5")
    )
    own = {"Our-Model-1.5": {"input": 2, "output": 9, "cache_read": 0.5}}
    repo.policy(json.dumps({"prices": own | {"anthropic/claude-haiku-4-5": {"input": 0, "output": 0}}}))
    assert priced() == {"our-model-1.5": (2.5, 0), "anthropic/claude-haiku-4-5": (0, 0)}


def test_days_and_bounds_part_a_session(repo, log):
    claude = Claude(repo.root)
    log(claude.answer(1, 0), claude.answer(10, 14 * 3600 - 1), claude.answer(100, 14 * 3600))
    assert spent(repo, "day") == {"2026-06-01": 11, "2026-06-02": 100}
    assert spent(repo, until=parse_bound("--until", "2026-06-01", START)) == {None: 11}
    assert spent(repo, until=parse_bound("--until", "2026-06-01 10:00", START)) == {None: 1}
    assert spent(repo, since=parse_bound("--since", "20260602", START)) == {None: 100}
    assert spent(repo, since=parse_bound("--since", "2h", START + timedelta(hours=15))) == {None: 110}
    with pytest.raises(BadInput, match=r"--since: 'soon' is not a time"):
        parse_bound("--since", "soon", START)


@pytest.mark.parametrize(
    ("reports", "total"),
    [
        ([(60, 300)], 300),
        ([(0, 100), (30, 200)], 300),
        ([(60, 120)], 300),
        ([(60, 450)], 450),
        ([(90 * 86_400, 300)], 300),
        ([(90 * 86_400, 50)], 350),
        ([(-3600, 50)], 350),
    ],
)
def test_what_a_ledger_reports_of_logged_turns_is_not_added_again(repo, log, reports, total):
    claude = Claude(repo.root, branch="bd-1")
    log(claude.answer(100, 0), claude.answer(200, 30))
    event = {"event": "usage.recorded", "task": "bd-1", "output_tokens": 0}
    events = "".join(json.dumps(event | {"ts": time(at), "input_tokens": n}) + "\n" for at, n in reports)
    repo.run("ledger", "import", repo.write(".git/events.jsonl", events), expect=0)
    [row] = usage_rows(repo.context())
    assert (row.tokens, row.log_tokens, sum(spent(repo, "day").values())) == (total, 300, total)
    assert load_work(repo.context()).tasks["bd-1"].tokens == total


def test_what_the_hooks_recorded_stands_in_for_a_log_that_is_gone(repo, log):
    path = log(Claude(repo.root, branch="bd-1").answer(10**6))
    row = SpendTotal(session="s1", agent="claude", day="2026-06-01", branch="bd-1", tokens=900_000, usd=2.7)
    with open_store(repo.context(), write=True) as store:
        record(store, [row], [])
    assert [(it.tokens, it.usd) for it in listed_sessions(repo.context())] == [(10**6, 3)]
    path.unlink()
    assert [(it.task, it.tokens, it.usd) for it in listed_sessions(repo.context())] == [
        ("bd-1", 900_000, 2.7)
    ]


def test_logged_spend_is_high_only_since_the_last_commit_unless_the_policy_sets_the_limit(repo, log, git):
    def warnings():
        found = check(repo.context(), ["high-token-without-publication"]).findings
        return [(it.level, it.evidence["tokens"]) for it in found if it.subject == "bd-1"]

    claude = Claude(repo.root, branch="fix/bd-1")
    git(0, "switch", "-qc", "fix/bd-1")
    for number in range(3):
        log(claude.answer(185_000, number * 4 + 1))
        commit(repo, f"edit{number}", number * 4 + 2)
    log(claude.answer(185_000, 13))
    assert warnings() == []
    log(claude.answer(65_000, 14))
    assert warnings() == [("WARN", 250_000)]
    repo.policy("judgement: {high_tokens: 250000}")
    assert warnings() == [("FAIL", 805_000)]


def test_a_judges_calls_are_priced_with_the_rest(repo):
    names = ("attempt", "gate_type", "generator", "generator_model", "judge", "judge_model")
    used = [{"model": "claude-haiku-4-5", "input_tokens": 10**6, "output_tokens": 0}]
    with open_store(repo.context(), write=True) as store:
        store.record(
            "judge.verdict",
            **dict.fromkeys(names, "x"),
            outcome="pass",
            scores={"a": 1},
            branch="fix/bd-1",
            spend=used,
        )
    assert [(row.key, row.usd, row.log_tokens) for row in usage_rows(repo.context())] == [("bd-1", 1, 0)]
    assert spent(repo, "agent") == {"judge": 10**6}
