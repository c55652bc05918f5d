"""Both sides of each boundary of the rules on trackers' tasks."""

from support.records import ago, findings, kinds, pull, said, table, task, work
from tipstaff.model.idle import AbandonedClaim, Sign, UnpushedWork
from tipstaff.model.out_of_date import FinishedSpec, LandedTask, LeftBehind, Overwrite, OverwrittenTask
from tipstaff.model.work import BrokenTask
from tipstaff.records.landed_tasks import merged_pull_requests


def needs(id, *others, state="open", **fields):
    return task(id, state, depends_on=others, **fields)


@table(
    {
        "no claim": ([], []),
        "an idle claim": ([AbandonedClaim(task(), Sign(ago(9000), "t", "an update"))], ["WARN t"]),
        "an undated claim": ([AbandonedClaim(task(), None)], ["SKIP t"]),
    }
)
def test_abandoned_claim(given, expected):
    assert said("abandoned_claim", abandoned_claims=given) == expected


@table({"its own": ("t", "an update"), "a subtask's": ("t.1", "an update, in its subtask t.1")})
def test_an_abandoned_claim_says_whose_the_last_sign_was(given, expected):
    claim = AbandonedClaim(task(), Sign(ago(9000), given, "an update"))
    (found,) = findings("abandoned_claim", abandoned_claims=[claim])
    assert (found.evidence["last_sign"], found.evidence["idle_minutes"]) == (expected, 9000)


def ring(size):
    return [needs(f"t{number}", f"t{(number + 1) % size}") for number in range(size)]


@table(
    {
        "a chain": ([needs("a", "b"), needs("b", "c"), needs("c")], []),
        "a diamond": ([needs("a", "b", "c"), needs("b", "d"), needs("c", "d"), needs("d")], []),
        "itself": ([needs("a", "a")], ["a -> a"]),
        "a pair": ([needs("b", "a"), needs("a", "b")], ["a -> b -> a"]),
        "broken by a finished task": ([needs("a", "b"), needs("b", "a", state="completed")], []),
        "a task between two cycles": (
            [needs("a", "a", "b"), needs("b", "c"), needs("c", "c")],
            ["c -> c", "a -> a"],
        ),
        "a knot": (
            [needs("a", "b"), needs("b", "a", "c"), needs("c", "b")],
            ["a -> b -> a; further cycles join it to 1 other task"],
        ),
        "a cycle that also waits for others": (
            [needs("a", "x", "b", "c"), needs("b", "c"), needs("c", "a"), needs("x")],
            ["a -> c -> a; further cycles join it to 1 other task"],
        ),
        "six are shown whole": (ring(6), ["t0 -> t1 -> t2 -> t3 -> t4 -> t5 -> t0"]),
        "seven are cut short": (ring(7), ["t0 -> t1 -> t2 -> (4 more) -> t0"]),
    }
)
def test_dependency_cycle(given, expected):
    messages = [found.message for found in findings("dependency_cycle", work=work(*given))]
    assert messages == [f"waits for itself: {cycle}" for cycle in expected]


@table(
    {
        "both live": (("open", "running"), ["WARN t"]),
        "one finished": (("completed", "open"), ["WARN t"]),
        "one stopped": (("completed", "stopped"), ["WARN t"]),
        "both finished": (("completed", "cancelled"), []),
    }
)
def test_duplicate_task_id(given, expected):
    copies = [task(state=state) for state in given]
    assert said("duplicate_task_id", work=work(copies[0], duplicates=[copies])) == expected


@table(
    {
        "it is missing": (work(needs("t", "gone"), needs("u", "t")), ["WARN t"]),
        "it is finished": (work(needs("t", "u"), task("u", "completed")), []),
        "it exists, though not as a task": (work(needs("t", "note"), other_ids={"note"}), []),
        "the task is finished": (work(needs("t", "gone", state="completed")), []),
        "its source was read in part": (work(needs("t", "gone"), partial={"ledger"}), []),
        "another source was": (work(needs("t", "gone"), partial={"beads"}), ["WARN t"]),
    }
)
def test_missing_dependency(given, expected):
    assert said("missing_dependency", work=given) == expected


@table(
    {
        "nothing": ({}, []),
        "a commit": ({"commits": {"b": ["c1"]}}, ["WARN unpushed_work"]),
        "a changed file": ({"files": {"../w": ["a.py"]}}, ["WARN unpushed_work"]),
        "a branch that is not fetched": ({"unseen": ["b"]}, ["SKIP push_unseen"]),
        "both": ({"unseen": ["a"], "commits": {"b": ["c1"]}}, ["SKIP push_unseen", "WARN unpushed_work"]),
    }
)
def test_unpushed_work(given, expected):
    assert kinds("unpushed_work", unpushed=[UnpushedWork(task(state="stopped"), **given)]) == expected


@table(
    {
        "on a branch": ({"remote": "origin"}, "git push --set-upstream origin b"),
        "with no remote": ({}, "merge it, or add a remote"),
        "detached": ({"remote": "origin", "detached": ["b"]}, "commit it to a branch and push"),
        "uncommitted": ({"files": {"../w": ["a.py"]}}, "commit it to a branch and merge"),
    }
)
def test_the_fix_for_unpushed_work_can_be_carried_out(given, expected):
    (found,) = findings("unpushed_work", unpushed=[UnpushedWork(task(), {"b": ["c1"]}, **given)])
    assert found.fix.startswith(expected)


@table(
    {
        "none": ([], []),
        "one": ([("a", 2)], ["a:2: bad"]),
        "two in one file": ([("a", 2), ("a", 5)], ["a:2: bad; 1 more fault, on line 5"]),
        "one in each of two": ([("a", 2), ("b", 5)], ["a:2: bad", "b:5: bad"]),
    }
)
def test_unreadable_task(given, expected):
    broken = [BrokenTask("beads", path, line, "bad") for path, line in given]
    assert [found.message for found in findings("unreadable_task", work=work(broken=broken))] == expected


def landed(*items):
    """What the record makes of this work, where git shows nothing."""
    found = work(*items)
    return [LandedTask(found.tasks[name], pulls) for name, pulls in merged_pull_requests(found).items()]


@table(
    {
        "still running": ((task(), pull(state="merged", full_id=True)), ["WARN t complete_task:t"]),
        "twice merged": (
            (task(), *(pull(n, state="merged", full_id=True) for n in (1, 2))),
            ["WARN t complete_task:t"],
        ),
        "another part is open": ((task(), pull(1, state="merged", full_id=True), pull(2)), []),
        "named only by a prefix": ((task(), pull(state="merged")), []),
        "done": ((task(state="completed"), pull(state="merged", full_id=True)), []),
        "not merged": ((task(), pull(full_id=True)), []),
        "nobody's": ((task(), pull(task=None, state="merged")), []),
    }
)
def test_merged_task_not_reconciled(given, expected):
    assert said("merged_task_not_reconciled", landed_tasks=landed(*given)) == expected


def test_a_landed_branch_alone_licenses_nothing():
    assert said("merged_task_not_reconciled", landed_tasks=[LandedTask(task(), branches=["t"])]) == ["WARN t"]


def family(parent, *children):
    return work(task("p", parent), *(task(f"p.{n}", state, parent="p") for n, state in enumerate(children)))


@table(
    {
        "every subtask is finished": (family("open", "completed", "cancelled"), ["WARN p"]),
        "one is not": (family("open", "completed", "stopped"), []),
        "all were cancelled": (family("open", "cancelled"), []),
        "it awaits its review": (family("reviewing", "completed"), []),
        "done too early": (family("completed", "open", "running"), ["WARN p"]),
        "done, with the rest deferred": (family("completed", "stopped"), []),
    }
)
def test_parent_out_of_step(given, expected):
    assert said("parent_out_of_step", work=given) == expected


@table({"a week": (10080, ["WARN t"]), "a minute less": (10079, [])})
def test_finished_spec_not_archived(given, expected):
    spec = FinishedSpec(task(state="completed"), ago(given), 3, "openspec archive t")
    assert said("finished_spec_not_archived", finished_specs=[spec]) == expected


@table({"an export": (True, "if its database is newer"), "the tracker itself": (False, "close what is")})
def test_tracker_left_behind(given, expected):
    left = LeftBehind("beads", "x", ago(50_000), 20, [task(), task("u", "open")], given)
    (found,) = findings("tracker_left_behind", trackers_left_behind=[left])
    assert found.message.endswith("2 unfinished tasks, 1 of them in progress")
    assert found.fix.startswith(expected)


@table({"closed": ("completed", "1 task, and reopened 1: t"), "claimed": ("running", "1 task: t")})
def test_task_overwritten(given, expected):
    lost = OverwrittenTask(task(state="open"), "c" * 40, "b" * 40, given, ago(10))
    (found,) = findings("task_overwritten", overwrites=[Overwrite("beads", "x", [lost])])
    assert found.message == f"cccccccc put an older copy over {expected}"
