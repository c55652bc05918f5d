"""Results of `verify` are evidence, and verdicts are reviews, for any task and for a bare branch."""

import pytest

from support.github import GitHub, ago
from support.hub import Hub, ago as hub_ago
from support.judging import ChatServer, judge
from support.trackers import bead, card, write_tags
from support.verdicts import RULES, Laptop
from tipstaff.engine.check import check
from tipstaff.records.work import load_work


@pytest.fixture
def laptop(tmp_path):
    return Laptop(tmp_path / "repo")


@pytest.fixture
def on_task(laptop):
    laptop.record("agent.registered", agent="bot", virtual=True)
    laptop.task()
    laptop.start("task-1-search")
    return laptop


@pytest.fixture
def on_branch(laptop):
    laptop.start("search")
    return laptop


@pytest.fixture
def github(laptop, monkeypatch):
    with GitHub() as server:
        laptop.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def test_three_fails_on_three_green_commits_with_the_real_commands(laptop, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    with ChatServer() as server:
        endpoint = f"{{local: {{url: '{server.url}/v1', model: qwen3-coder}}}}"
        laptop.policy(f"verify: {{command: [sh, -c, 'echo > left.log']}}\njudge: {{endpoints: {endpoint}}}\n")
        laptop.bead()
        laptop.commit()
        laptop.start("bd-7vk-search")
        answer = server.answer

        def harsh(request):
            reply = answer(request)
            for choice in reply.body.get("choices", ()):
                text = choice["message"]["content"]
                choice["message"]["content"] = text.replace("0.9", "0.1").replace("Sound.", "Off by one.")
            return reply

        server.answer = harsh
        for number in range(3):
            laptop.write("work.txt", f"{number}\n")
            laptop.run("verify", expect=0)
            laptop.commit("Search\n\nCo-Authored-By: Claude <noreply@anthropic.com>")
            judge(laptop, "run", "--judge", "local", expect=10)
    (finding,) = laptop.doctor(now=None, expect=10).of("review_rejection_loop")
    assert finding["subject"] == "bd-7vk"
    assert finding["message"].startswith("3 attempts passed their tests, and were then rejected by ")
    assert "stop_task" in laptop.run("act", expect=0).out
    assert "rejected repeatedly  bd-7vk" in laptop.run("status").out
    assert "  > Off by one." in laptop.run("context").out.splitlines()
    events = [it["event"] for it in laptop.run("tasks", "show", "bd-7vk", "--json").rows[0]["timeline"]]
    assert [it for it in events if it != "task.state"] == ["verify.result", "judge.verdict"] * 3


def test_with_nothing_to_read_the_rules_are_skipped(on_branch):
    on_branch.change()
    on_branch.verified()
    assert [it.level for it in check(on_branch.context(now=None), RULES).findings] == ["SKIP", "SKIP"]


@pytest.mark.parametrize("source", ["beads", "backlog", "taskmaster"])
def test_a_trackers_task_loops_until_it_is_done(laptop, source):
    def write(done):
        if source == "beads":
            laptop.bead("task-7", "closed" if done else "in_progress")
        elif source == "backlog":
            laptop.write(
                "backlog/tasks/task-7 - Search.md", card("task-7", "Done" if done else "In Progress")
            )
        else:
            write_tags(
                laptop, master=[{"id": 7, "title": "Search", "status": "done" if done else "in-progress"}]
            )

    write(False)
    laptop.commit()
    laptop.start("task-7-search")
    laptop.rounds()
    (task,) = load_work(laptop.context()).tasks
    assert laptop.said() == [f"{task} 2 stop_task"]
    write(True)
    assert laptop.said() == []


def test_a_branch_with_no_task_loops_by_itself_and_licenses_nothing(on_branch):
    on_branch.rounds(1)
    assert on_branch.said() == []
    on_branch.rounds(1, outcome="revise")
    assert on_branch.said() == ["search 2"]


def test_one_content_is_one_attempt(on_branch):
    on_branch.rounds(1)
    for _ in range(2):
        on_branch.commit("the same files")
        on_branch.verified()
        on_branch.judged()
    assert on_branch.said() == []


OTHER = "a" * 40


@pytest.mark.parametrize(
    ("result", "verdict", "loops"),
    [
        (lambda tree: {"result": "flaky"}, {}, True),
        (lambda tree: {"commit": OTHER, "uncommitted": True}, {}, True),
        (lambda tree: {"tree": OTHER, "tree_with_outputs": tree, "uncommitted": True}, {}, True),
        (lambda tree: {"tree": OTHER, "branch_tree": tree, "base_commit": OTHER, "commit": OTHER}, {}, True),
        (lambda tree: {"result": "failed"}, {}, False),
        (lambda tree: {"result": "failed"}, {"checks_passed": True}, False),
        (lambda tree: {"tree": OTHER, "uncommitted": True}, {}, False),
        (lambda tree: {"tree": OTHER, "branch_tree": tree, "merged_with": ["other"]}, {}, False),
        (lambda tree: {}, {"despite": "its checks are red"}, False),
        (lambda tree: {}, {"judge": "human"}, False),
        (lambda tree: {}, {"outcome": "error"}, False),
    ],
)
def test_which_result_makes_a_verdicts_commit_green(on_branch, result, verdict, loops):
    on_branch.rounds(1)
    on_branch.change()
    on_branch.verified(**result(on_branch.git("rev-parse", "HEAD^{tree}")))
    on_branch.judged(**verdict)
    assert on_branch.said() == (["search 2"] if loops else [])


def test_a_later_pass_ends_the_loop_and_the_count_starts_again(on_branch):
    on_branch.rounds(2)
    on_branch.judged("pass", "docs_polish")
    assert on_branch.said() == ["search 2"]
    on_branch.rounds(1, outcome="pass")
    on_branch.rounds(1)
    assert on_branch.said() == []
    on_branch.rounds(1)
    assert on_branch.said() == ["search 2"]


def test_a_withdrawn_verdict_does_not_count(on_branch):
    on_branch.rounds(1, attempt="first")
    on_branch.rounds(1)
    on_branch.judged(attempt="first", replaces=True)
    assert on_branch.said() == []


def test_gates_are_counted_as_they_were_asked_for(on_task):
    on_task.rounds(1)
    on_task.judged(gate="security", raised="the word schema")
    on_task.judged(gate="Code-Style")
    on_task.judged(gate="code_style")
    assert on_task.said() == []
    on_task.judged(gate="security")
    assert on_task.said() == ["task-1 3g stop_task"]


def test_verdicts_from_before_verify_was_set_up_stop_nothing(on_task):
    commits = []
    for _ in range(2):
        commits.append(on_task.change())
        on_task.judged()
    on_task.judged(gate="design")
    on_task.judged(gate="contract")
    assert on_task.said() == []
    for commit in commits:
        on_task.verified(commit=commit, tree=on_task.git("rev-parse", f"{commit}^{{tree}}"))
    assert sorted(on_task.said()) == ["task-1 2", "task-1 3g"]
    assert "stop_task" not in on_task.run("act", expect=0).out
    task = load_work(on_task.context(now=None)).tasks["task-1"]
    assert (task.attempts, task.reviews) == ((), ())


def test_a_person_who_undoes_the_stop_gives_a_fresh_start(on_task):
    on_task.rounds()
    (stop,) = on_task.run("act", "--apply", "--json", expect=0).rows
    assert (stop["action"], stop["status"], on_task.said()) == ("stop_task", "done", [])
    on_task.run("act", "undo", on_task.run("act", "log", "--json").rows[0]["id"], expect=0)
    on_task.rounds(1)
    assert on_task.said() == []
    on_task.rounds(1)
    assert on_task.said() == ["task-1 2 stop_task"]


def test_a_new_result_is_new_evidence_against_a_hold(on_task):
    on_task.rounds()
    on_task.record("usage.recorded", task="task-1", agent="w1", input_tokens=5, output_tokens=5)
    assert on_task.said() == ["task-1 2 stop_task hold_agent"]
    on_task.change()
    on_task.verified()
    assert on_task.said() == ["task-1 2 stop_task"]


def test_a_result_is_evidence_for_a_review_in_the_ledger(on_task):
    for attempt, result in enumerate(("passed", None, "failed"), 1):
        on_task.change()
        if result:
            on_task.verified(result)
        on_task.reviewed(attempt)
    assert on_task.said() == []
    on_task.change()
    on_task.verified()
    on_task.reviewed(4)
    assert on_task.said() == ["task-1 2 stop_task"]


def test_an_orchestrators_own_evidence_outranks_a_result(on_task):
    for attempt in (1, 2):
        on_task.change()
        on_task.verified()
        on_task.record("evidence.recorded", task="task-1", attempt=attempt, passed=False, pushed=True)
        on_task.reviewed(attempt)
    assert on_task.said() == []


@pytest.mark.parametrize("records_first", [True, False])
def test_what_an_orchestrator_records_of_a_verdict_is_not_counted_twice(on_task, records_first):
    on_task.policy("judgement: {gates_per_attempt: 2}")
    for attempt, expected in ((1, []), (2, ["task-1 2 stop_task"])):
        on_task.change()
        on_task.verified()
        if not records_first:
            on_task.judged()
        on_task.record("evidence.recorded", task="task-1", attempt=attempt, passed=True, pushed=True)
        if records_first:
            on_task.judged()
        on_task.reviewed(attempt)
        assert on_task.said() == expected


def test_an_orchestrators_evidence_makes_a_verdict_green_but_licenses_nothing(on_task):
    for attempt in (1, 2):
        on_task.change()
        on_task.record("evidence.recorded", task="task-1", attempt=attempt, passed=True, pushed=True)
        on_task.judged()
    assert on_task.said() == ["task-1 2"]


@pytest.mark.parametrize("names_heads", [True, False])
def test_checks_in_the_ledger_make_a_commit_green(on_branch, names_heads):
    for passed, expected in ((True, []), (False, []), (True, ["search 2"])):
        head = on_branch.change()
        on_branch.record(
            "pr.opened", number=1, title="Search", branch="search", head=head if names_heads else None
        )
        on_branch.record("pr.checked", number=1, passed=passed)
        on_branch.judged()
        assert on_branch.said() == expected


def pushed(laptop, github, number, check=None):
    github.pulls[number]["head"]["sha"] = laptop.change()
    if check:
        github.check(number, check)


@pytest.mark.parametrize("has_task", [True, False])
def test_a_forges_checks_make_earlier_commits_green_but_license_nothing(on_branch, github, has_task):
    number = github.pull(body=f"Fixes #{github.issue()}" if has_task else "", branch="search")
    for conclusion in ("success", "failure", None, "success", "success"):
        pushed(on_branch, github, number, conclusion)
        on_branch.judged()
    assert on_branch.said() == ["#1 3" if has_task else "search 3"]


@pytest.mark.parametrize("has_task", [True, False])
def test_a_result_is_evidence_for_a_forges_review_unless_its_checks_failed(on_branch, github, has_task):
    on_branch.record("agent.registered", agent="critic", virtual=True)
    number = github.pull(body=f"Fixes #{github.issue()}" if has_task else "", branch="search")
    for hours, conclusion in ((9, None), (7, "failure"), (5, None)):
        pushed(on_branch, github, number, conclusion)
        on_branch.verified(ts=ago(hours=hours + 1))
        github.review(number, "critic", "CHANGES_REQUESTED", ago(hours=hours))
    assert on_branch.said() == ["#1 2 stop_task" if has_task else "search 2"]


def test_a_forges_review_and_a_verdict_on_one_commit_are_one_attempt(on_branch, github):
    on_branch.record("agent.registered", agent="critic", virtual=True)
    number = github.pull(body=f"Fixes #{github.issue()}", branch="search")
    pushed(on_branch, github, number, "success")
    github.review(number, "critic", "CHANGES_REQUESTED", ago(hours=5))
    on_branch.judged()
    assert on_branch.said() == []
    pushed(on_branch, github, number, "success")
    on_branch.judged()
    assert on_branch.said() == ["#1 2"]


def test_a_forks_pull_request_is_not_our_branch_of_that_name(on_branch):
    on_branch.change()
    on_branch.record("pr.opened", number=4, title="Search", branch="search", fork=True)
    for commit in ("a" * 40, "b" * 40):
        on_branch.judged(commit=commit, attempt=commit, branch=None, pull_request=4, checks_passed=True)
    assert on_branch.said() == ["#4 2"]
    on_branch.record("pr.closed", number=4)
    assert on_branch.said() == []


def test_amended_rebased_and_renamed_work_keeps_its_verdicts(on_branch):
    on_branch.rounds(2, amend=True)
    on_branch.git("reset", "--soft", "HEAD~1")
    on_branch.rounds(1)
    on_branch.git("switch", "--quiet", "main")
    on_branch.change("other.txt")
    on_branch.git("rebase", "--quiet", "main", "search")
    on_branch.git("branch", "--move", "find")
    on_branch.start("search")
    on_branch.rounds(1)
    assert on_branch.said() == ["find 3"]


def test_a_branch_on_top_of_another_does_not_take_its_loop(on_branch):
    on_branch.rounds()
    on_branch.start("more", "search")
    on_branch.rounds(1)
    assert on_branch.said() == ["search 2"]


@pytest.mark.parametrize("way", ["deleted", "reset", "recreated"])
def test_a_name_that_is_used_again_starts_afresh(on_branch, way):
    on_branch.rounds()
    if way == "reset":
        on_branch.git("reset", "--hard", "main")
    elif way == "recreated":
        on_branch.git("checkout", "--quiet", "-B", "search", "main")
    else:
        on_branch.git("switch", "--quiet", "main")
        on_branch.git("branch", "-D", "search")
        assert on_branch.said() == []
        on_branch.start("search")
    on_branch.rounds(1)
    assert on_branch.said() == []


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash"])
@pytest.mark.parametrize("place", ["on_branch", "on_task"])
def test_landing_ends_the_loop_even_if_the_branch_goes_on(request, place, how):
    laptop = request.getfixturevalue(place)
    laptop.rounds(3, amend=True)
    name = laptop.git("branch", "--show-current")
    laptop.git("switch", "--quiet", "main")
    laptop.git("merge", "--quiet", how, name, "-m", "Land it")
    laptop.commit("Land it")
    assert laptop.said() == []
    laptop.git("switch", "--quiet", name)
    laptop.change("next.txt")
    laptop.verified()
    laptop.judged()
    assert laptop.said() == []


def test_a_task_keeps_the_verdicts_of_a_deleted_branch_while_its_work_goes_on(on_task):
    on_task.rounds()
    on_task.git("switch", "--quiet", "main")
    on_task.git("branch", "-D", "task-1-search")
    assert on_task.said() == []
    on_task.start("task-1-again")
    on_task.rounds(1)
    assert on_task.said() == ["task-1 3 stop_task"]


def test_a_shared_ledger_shows_a_loop_on_a_branch_that_is_elsewhere(laptop):
    laptop.task()
    for commit in ("a" * 40, "b" * 40):
        laptop.verified(commit=commit, tree=commit[:-1] + "c", branch="task-1-search")
        laptop.judged(commit=commit, attempt=commit, branch="task-1-search")
    assert laptop.said() == ["task-1 2 stop_task"]
    laptop.record("publication.recorded", task="task-1")
    assert laptop.said() == []


def test_on_the_trunk_only_tries_at_one_change_are_a_loop(laptop):
    for _ in range(3):
        base = laptop.git("rev-parse", "HEAD")
        laptop.rounds(1, base=base)
    assert laptop.said() == []
    laptop.rounds(1, base=base)
    assert laptop.said() == ["main 2"]
    laptop.change()
    assert laptop.said() == []
    laptop.git("update-ref", "refs/remotes/origin/main", base)
    assert laptop.said() == ["main 2"]


def test_odd_values_in_a_verdict_break_nothing(on_branch):
    on_branch.change()
    for odd in ("--all", "HEAD", "a\nb", 7):
        on_branch.judged(commit=odd, critique={"a": 1}, base=[], pull_request="x", reason=3)
    on_branch.judged(branch="../../HEAD", commit=None)
    assert on_branch.said() == []
    on_branch.run("context", expect=0)


def test_a_shallow_clone_tells_a_loop_by_the_base_that_was_judged(on_branch, tmp_path):
    base = on_branch.git("rev-parse", "main")
    commits = [on_branch.change(), on_branch.change()]
    on_branch.git(
        "clone", "--quiet", "--depth=1", "--no-single-branch", f"file://{on_branch.root}", tmp_path / "ci"
    )
    on_branch.root = tmp_path / "ci"
    on_branch.git("remote", "set-head", "origin", "main")
    for commit in commits:
        on_branch.judged(commit=commit, attempt=commit, base=base, checks_passed=True)
    assert on_branch.said() == ["search 2"]


@pytest.mark.parametrize("sign", [Laptop.verified, Laptop.judged])
def test_a_result_or_a_verdict_is_a_sign_of_life(laptop, sign):
    laptop.write(".beads/issues.jsonl", bead("bd-7vk", "in_progress"))
    laptop.commit(at=ago(days=10))
    laptop.git("checkout", "--quiet", "--detach")
    rule = ("--rule", "tipstaff.abandoned-claim")
    assert laptop.doctor(*rule).subjects("abandoned_claim") == ["bd-7vk"]
    sign(laptop, branch="bd-7vk-search", ts=ago(hours=1))
    assert laptop.doctor(*rule).subjects("abandoned_claim") == []


def test_a_run_of_the_branch_merged_with_its_base_is_evidence(laptop):
    laptop.policy("verify: {command: [test, -e, theirs.txt]}")
    laptop.commit()
    laptop.git("branch", "search")
    laptop.change("theirs.txt")
    laptop.git("switch", "--quiet", "search")
    for _ in range(2):
        laptop.change()
        laptop.run("verify", "search", expect=0, env={"TIPSTAFF_TRUST": "1"})
        laptop.judged()
    assert laptop.said() == ["search 2"]


def test_a_hubs_rejection_and_a_later_verdict_add_up(laptop, monkeypatch):
    with Hub() as hub:
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        task = hub.task("running")
        hub.evidence(task, hub_ago(hours=2))
        hub.review(task, "rejected", hub_ago(hours=1))
        laptop.start(f"{task}-search")
        assert laptop.said() == []
        laptop.rounds(1)
        assert laptop.said() == [f"{task} 2 stop_task"]
