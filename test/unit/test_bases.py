"""Which branch a branch is meant for, and which one it is stacked on."""

import pytest

from support.branches import branch, commit, land, start
from support.listing import LATER, clone, left, listed, states
from support.pulls import PAGE, SCHEMA, TRY, push
from tipstaff.records.landed_tasks import load_landed_tasks

USUAL = ["dev", "develop", "next", "staging", "production", "stable", "release/2.4", "release/spring"]
VERSIONS = ["v1.x", "2.4", "release-1.2", "4.2-stable"]
LOOKALIKES = ["dev-tools", "fix/next", "v2-rewrite", "release-notes", "1234", "mergify-config"]
QUEUES = [
    "gh-readonly-queue/main/pr-12-1a2b3c4d",
    "mergify/merge-queue/1a2b3c4d",
    "trunk-merge/pr-12/1a2b3c4d",
    "gtmq_spec_1a2b3c_1700000000",
    "mq-bot-1a2b3c4d",
]


@pytest.fixture
def repo(repo):
    return start(repo)


@pytest.fixture
def fleet(fleet):
    return start(fleet)


def land_on(repo, base, name, how="squash"):
    repo.git("switch", "--quiet", base)
    arrival = land(repo, name, how)
    repo.git("switch", "--quiet", "main")
    return arrival


def open_pull(fleet, number, name, base, then=None):
    fleet.add("pr.opened", 300, number=number, title="Work", branch=name, base=base)
    if then:
        fleet.add(then, 100, number=number)
    fleet.save()


@pytest.mark.parametrize(
    ("names", "are_bases", "state"),
    [(USUAL + VERSIONS, True, "active"), (QUEUES, False, "active"), (LOOKALIKES, False, "stranded")],
    ids=["long-lived", "merge queues", "lookalikes"],
)
def test_long_lived_branches_and_merge_queues_are_never_stranded(repo, names, are_bases, state):
    branch(repo, names[0], TRY)
    for name in names[1:]:
        repo.git("branch", name, names[0])
    found = {name: (it.base, it.state) for name, it in listed(clone(repo), now=LATER).items()}
    assert found == {name: (name if are_bases else "main", state) for name in names}


@pytest.mark.parametrize("name", ["dev", QUEUES[0]])
def test_uncommitted_files_are_stranded_even_there(repo, name):
    branch(repo, name, TRY)
    repo.git("worktree", "add", "--quiet", "../tree", name)
    assert states(repo, now=LATER) == {name: "active"}
    repo.write("../tree/draft.txt", "draft")
    assert states(repo, now=LATER) == {name: "stranded"}


@pytest.mark.parametrize(("base", "how"), [("v1.x", "squash"), ("dev", "merge"), ("release/2.4", "squash")])
def test_a_branch_is_judged_against_the_one_that_it_was_cut_from(repo, base, how):
    branch(repo, base, SCHEMA)
    tip = branch(repo, "work", TRY, base=base)
    branch(repo, "plain", PAGE)
    commit(repo, TRY, "The same fix, on the trunk")
    found = listed(repo)
    assert (found["work"].base, found["plain"].base, found[base].base) == (base, "main", base)
    assert (left(found["work"]), found["work"].stacked_on) == (([tip], ("app.py",)), None)
    assert left(found[base]) == ([], ())
    arrival = land_on(repo, base, "work", how)
    work = listed(repo)["work"]
    assert (work.state, work.base, work.landed_as) == ("landed", base, arrival)


def test_of_two_long_lived_branches_it_is_the_one_that_it_was_cut_from(repo):
    branch(repo, "dev", SCHEMA)
    branch(repo, "early", TRY, base="dev")
    branch(repo, "release/2.4", {"VERSION": "2.4\n"}, base="dev")
    branch(repo, "late", PAGE, base="release/2.4")
    found = listed(clone(repo))
    assert (found["early"].base, found["late"].base) == ("dev", "release/2.4")


@pytest.mark.parametrize("target", ["dev", "main"])
def test_where_both_have_its_start_landing_on_either_counts(repo, target):
    branch(repo, "dev", SCHEMA)
    branch(repo, "work", TRY, base="dev")
    land(repo, "dev", "merge")
    assert states(repo)["work"] == "active"
    land_on(repo, target, "work")
    work = listed(repo)["work"]
    assert (work.state, work.base) == ("landed", target)


@pytest.mark.parametrize("how", ["squash", "merge"])
def test_one_that_was_cut_where_the_two_were_level_may_land_on_either(repo, how):
    repo.git("branch", "dev")
    branch(repo, "work", TRY, base="dev")
    commit(repo, PAGE)
    land_on(repo, "dev", "work", how)
    work = listed(repo)["work"]
    assert (work.state, work.base) == ("landed", "dev")


def test_where_the_trunk_lacks_its_start_landing_there_does_not_count(repo):
    branch(repo, "v1.x", SCHEMA)
    branch(repo, "work", TRY, base="v1.x")
    land(repo, "work")
    work = listed(repo)["work"]
    assert (work.state, work.base) == ("active", "v1.x")


def test_a_pull_requests_base_outranks_where_it_was_cut(fleet):
    branch(fleet, "v1.x", SCHEMA)
    branch(fleet, "work", TRY)
    land(fleet, "work")
    open_pull(fleet, 1, "work", "v1.x", then="pr.closed")
    assert states(fleet)["work"] == "landed"
    open_pull(fleet, 2, "work", "v1.x")
    work = listed(fleet)["work"]
    assert (work.state, work.base) == ("active", "v1.x")


def test_three_merged_pull_requests_make_a_base_unless_it_has_one_of_its_own(fleet):
    branch(fleet, "team", SCHEMA)
    branch(fleet, "work", TRY, base="team")

    def found():
        branches = listed(fleet, now=LATER)
        return branches["team"].state, branches["work"].base

    for number, then in enumerate(("pr.merged", "pr.merged", "pr.closed", None), 1):
        open_pull(fleet, number, f"gone-{number}", "team", then)
    assert found() == ("stranded", "main")
    open_pull(fleet, 5, "gone-5", "team", "pr.merged")
    assert found() == ("active", "team")
    open_pull(fleet, 6, "team", "main")
    assert found() == ("stranded", "main")


def test_githubs_queue_is_compared_with_the_base_in_its_name(repo):
    queue = "gh-readonly-queue/release/2.4/pr-12-1a2b3c4d"
    repo.git("branch", "release/2.4")
    branch(repo, queue, TRY)
    assert listed(repo)[queue].base == "release/2.4"
    land_on(repo, "release/2.4", queue)
    assert states(repo)[queue] == "landed"


@pytest.mark.parametrize("base", ["main", "dev"])
def test_a_stacked_branch_keeps_its_base_and_is_stacked_until_the_lower_one_lands(repo, base):
    if base != "main":
        branch(repo, base, {"VERSION": "2\n"})
    branch(repo, "lower", SCHEMA, base=base)
    tip = branch(repo, "upper", PAGE, base="lower")
    push(repo, "lower", TRY)
    found = listed(repo)
    assert (found["upper"].base, found["upper"].stacked_on, found["lower"].stacked_on) == (
        base,
        "lower",
        None,
    )
    land_on(repo, base, "lower")
    upper = listed(repo)["upper"]
    assert (upper.stacked_on, left(upper)) == (None, ([tip], ("page.html",)))


def test_a_pull_request_for_an_ordinary_branch_is_stacked_on_it(fleet):
    branch(fleet, "lower", SCHEMA), branch(fleet, "upper", PAGE)
    open_pull(fleet, 1, "upper", "lower")
    upper = listed(fleet)["upper"]
    assert (upper.base, upper.stacked_on) == ("main", "lower")


@pytest.mark.parametrize(("base", "delivered"), [("main", ["t-1"]), ("dev", [])])
def test_a_task_is_delivered_only_by_a_landing_on_the_trunk(fleet, base, delivered):
    fleet.add("task.created", 10**7, task="t-1", title="Work")
    branch(fleet, "dev", SCHEMA)
    branch(fleet, "t-1", TRY, base=base)
    land_on(fleet, base, "t-1")
    fleet.save()
    assert states(fleet)["t-1"] == "landed"
    assert [it.task.id for it in load_landed_tasks(fleet.context())] == delivered
