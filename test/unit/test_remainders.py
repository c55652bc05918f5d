"""How far a branch has landed, and what is left of it."""

import pytest

from support.branches import OLD, RECENT, branch, commit, land, numbered, start
from support.listing import LATER, clone, left, listed, states
from support.merges import collisions
from support.pulls import PAGE, RETRY, SCHEMA, TRY, push


@pytest.fixture
def repo(repo):
    return start(repo)


def merge_into(repo, name, *others):
    repo.git("switch", "--quiet", name)
    repo.git("merge", "--quiet", "--no-ff", "--no-edit", *others)
    repo.git("switch", "--quiet", "main")


@pytest.mark.parametrize(
    ("how", "follow_up"),
    [
        ("squash", {"page.html": None}),
        ("squash", {"lib.py": None}),
        ("squash", {"app.py": numbered()}),
        ("squash", RETRY),
        ("rebase", {"page.html": None}),
        ("merge", {"page.html": None}),
        ("fast-forward", {"page.html": None}),
    ],
)
def test_what_follows_a_landing_is_measured_from_there(repo, how, follow_up):
    branch(repo, "work", TRY, PAGE)
    if how != "fast-forward":
        commit(repo, {"NEWS": "more\n"})
    arrival = land(repo, "work", how)
    tip = push(repo, "work", follow_up)
    work = listed(repo)["work"]
    assert (work.state, work.reason) == ("active", f"landed as {arrival[:8]}, with 1 commit since")
    assert left(work) == ([tip], tuple(follow_up))
    assert len(work.commits) == 3


def test_the_last_of_several_landings_counts_and_the_remainder_can_land_too(repo):
    branch(repo, "work", TRY)
    land(repo, "work")
    push(repo, "work", PAGE)
    second = commit(repo, PAGE, "Land the page")
    third, fourth = push(repo, "work", SCHEMA), push(repo, "work", {"page.html": None})
    work = listed(repo)["work"]
    assert work.reason == f"landed as {second[:8]}, with 2 commits since"
    assert left(work) == ([fourth, third], ("page.html", "schema.sql"))
    last = commit(repo, SCHEMA | {"page.html": None}, "Land the rest")
    work = listed(repo)["work"]
    assert (work.state, work.landed_as, work.remainder) == ("landed", last, ())


def test_what_it_merged_in_after_its_squash_is_not_left_to_land(repo):
    branch(repo, "work", TRY)
    land(repo, "work")
    commit(repo, SCHEMA | {"app.py": numbered(l5="first try", l15="theirs")})
    follow_up = push(repo, "work", {"app.py": numbered(l5="first try", l25="draft")})
    merge_into(repo, "work", "main")
    assert left(listed(repo)["work"]) == ([repo.git("rev-parse", "work"), follow_up], ("app.py",))
    push(repo, "work", {"app.py": numbered(l5="first try", l15="theirs", l25="more")})
    commit(repo, {"app.py": numbered(l5="first try", l15="reworked")})
    land(repo, "work")
    assert states(repo) == {"work": "landed"}
    tip = push(repo, "work", PAGE)
    assert left(listed(repo)["work"]) == ([tip], ("page.html",))


@pytest.mark.parametrize(("how", "reason"), [("merge", "merged"), ("squash", "squashed, rebased or picked")])
def test_it_says_how_a_branch_landed(repo, how, reason):
    branch(repo, "work", TRY)
    land(repo, "work", how)
    assert listed(repo)["work"].reason == reason


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_a_follow_up_that_drops_one_hunk_of_its_last_commit_is_left(repo, how):
    branch(repo, "work", TRY, {"app.py": numbered(l5="first try", l25="debug")})
    commit(repo, SCHEMA)
    land(repo, "work", how)
    tip = push(repo, "work", TRY)
    assert left(listed(repo)["work"]) == ([tip], ("app.py",))


def test_a_follow_up_that_only_moves_a_file_or_changes_its_mode_is_left(repo):
    branch(repo, "moves", PAGE), branch(repo, "mode", TRY)
    land(repo, "moves"), land(repo, "mode")
    moved = push(repo, "moves", {"page.html": None, "site/page.html": PAGE["page.html"]})
    repo.git("switch", "--quiet", "mode")
    (repo.root / "app.py").chmod(0o755)
    mode = commit(repo, {})
    assert {name: left(it) for name, it in listed(repo).items()} == {
        "moves": ([moved], ("page.html", "site/page.html")),
        "mode": ([mode], ("app.py",)),
    }


@pytest.mark.parametrize("gap", [0, 20])
@pytest.mark.parametrize("fix", ["    flush()\n    close()\n", ""], ids=["adds", "removes"])
def test_the_same_edit_in_another_place_has_not_landed(repo, gap, fix):
    def module(read="    close()\n", write="    close()\n"):
        before, after = "    a()\n    b()\n    c()\n", "    x()\n    y()\n    z()\n"
        return f"def read():\n{before}{read}{after}" + "#\n" * gap + f"def write():\n{before}{write}{after}"

    commit(repo, {"io.py": module()})
    tip = branch(repo, "work", {"io.py": module(write=fix)})
    commit(repo, {"io.py": module(read=fix)}, "Work on work, step 1")
    assert left(listed(repo)["work"]) == ([tip], ("io.py",))
    land(repo, "work")
    assert states(repo) == {"work": "landed"}


def test_a_state_that_the_trunk_itself_never_had_does_not_count(repo):
    tip = branch(repo, "work", TRY)
    branch(repo, "other", TRY | PAGE, RETRY)
    land(repo, "other", "merge")
    work = listed(repo)["work"]
    assert (work.state, work.landed_as, left(work)) == ("active", "", ([tip], ("app.py",)))


def test_a_squash_into_a_file_that_the_trunk_had_renamed_stays_landed_when_reworked(repo):
    branch(repo, "work", TRY)
    commit(repo, {"app.py": None, "src/app.py": numbered(l25="theirs")})
    arrival = land(repo, "work")
    commit(repo, {"src/app.py": numbered(l5="reworked", l25="theirs")})
    work = listed(repo)["work"]
    assert (work.state, work.landed_as) == ("landed", arrival)


@pytest.mark.parametrize("joined", ["merged into", "cut from"])
def test_a_branch_lands_inside_another_that_reworked_it(repo, joined):
    branch(repo, "inner", TRY)
    branch(repo, "outer", PAGE, base="inner" if joined == "cut from" else "main")
    if joined == "merged into":
        merge_into(repo, "outer", "inner")
    push(repo, "outer", RETRY)
    arrival = land(repo, "outer")
    branch(repo, "later", {"app.py": numbered(l5="third try")})
    inner = listed(repo, now=LATER)["inner"]
    assert (inner.state, inner.landed_as, inner.reason) == ("landed", arrival, "carried by another branch")
    assert collisions(repo) == {}

    tip = push(repo, "inner", SCHEMA)
    assert left(listed(repo)["inner"]) == ([tip], ("schema.sql",))


def test_a_branch_does_not_land_inside_one_that_dropped_all_of_it(repo):
    tip = branch(repo, "inner", TRY)
    branch(repo, "outer", PAGE | {"app.py": numbered()}, base="inner")
    land(repo, "outer")
    inner = listed(repo, now=LATER)["inner"]
    assert (inner.state, left(inner)) == ("stranded", ([tip], ("app.py",)))


@pytest.mark.parametrize("how", ["squash", "merge", "rebase"])
def test_a_new_branch_that_is_cut_from_landed_work_has_not_begun(repo, how):
    branch(repo, "work", TRY)
    commit(repo, PAGE)
    land(repo, "work", how)
    repo.git("branch", "fresh", "work")
    repo.git("worktree", "add", "--quiet", "-b", "tree", "../tree", "work")
    assert states(repo, now=LATER) == {"work": "landed", "fresh": "active", "tree": "active"}
    assert listed(repo)["fresh"].reason == "it has no commit of its own"


@pytest.mark.parametrize("commits", [({},), (PAGE, {"page.html": None})])
def test_commits_that_change_nothing_have_not_landed(repo, commits):
    branch(repo, "work", *commits)
    commit(repo, TRY)
    work = listed(repo)["work"]
    assert (work.state, work.reason, work.files) == ("active", "its commits change nothing", ())


@pytest.mark.parametrize("rework", [{}, RETRY], ids=["the trunk has its tree", "the trunk never had it"])
@pytest.mark.parametrize("other", [SCHEMA, {"app.py": numbered(l25="more")}], ids=["two files", "one file"])
def test_what_came_from_either_of_two_merge_bases_is_not_its_work(repo, other, rework):
    branch(repo, "one", TRY), branch(repo, "other", other)
    repo.git("branch", "work", "one")
    merge_into(repo, "work", "other")
    land(repo, "one", "merge"), commit(repo, rework), land(repo, "other", "merge")
    assert len(repo.git("merge-base", "--all", "main", "work").split()) == 2
    assert listed(repo)["work"].remainder == ()

    tip = push(repo, "work", PAGE)
    work = listed(repo)["work"]
    assert (work.remainder[0].id, work.files) == (tip, ("page.html",))
    commit(repo, PAGE, "Land the page")
    assert states(repo)["work"] == "landed"


@pytest.mark.parametrize(
    "rewrite",
    [
        ("--msg-filter", "sed s/^/core:/"),
        ("--index-filter", "git update-index --force-remove lib.py"),
        ("--index-filter", "git update-index --force-remove secret"),
    ],
    ids=["new subjects", "without a file of the first commit", "without a later file"],
)
def test_the_trunks_former_commits_are_not_its_work(repo, rewrite):
    commit(repo, {"secret": "x\n"} | SCHEMA, "Add the schema", "2026-05-02T12:00:00Z")
    for day in (3, 4):
        commit(repo, {"NEWS": f"{day}\n"}, f"News of day {day}", f"2026-05-0{day}T12:00:00Z")
    tip = branch(repo, "work", PAGE)
    repo.git("filter-branch", *rewrite, "main", env={"FILTER_BRANCH_SQUELCH_WARNING": "1"})
    work = listed(repo)["work"]
    assert (work.state, left(work)) == ("active", ([tip], ("page.html",)))
    repo.git("cherry-pick", tip)
    assert states(repo) == {"work": "landed"}


def test_a_commit_that_only_shares_a_date_and_a_subject_with_the_new_history_is_its_own(repo):
    tip = branch(repo, "work", PAGE)
    repo.git("commit", "--quiet", "--amend", "--message", "A new start", "--date", OLD)
    commit(repo, SCHEMA, "Work on work, step 1", RECENT)
    assert left(listed(repo)["work"]) == ([tip], ("page.html",))


def test_with_no_reflog_an_older_commit_of_the_trunk_cannot_be_told(repo):
    branch(repo, "work", TRY)
    land(repo, "work", "fast-forward")
    commit(repo, PAGE)
    repo.git("branch", "level")
    assert states(repo) == {"work": "landed", "level": "active"}
    ours = clone(repo)
    assert states(ours) == {"work": "unknown", "level": "active"}
    assert "nothing shows whether it was made on this branch" in listed(ours)["work"].reason


def test_a_shallow_clone_cannot_tell_until_it_has_the_start(repo):
    branch(repo, "work", TRY, PAGE)
    land(repo, "work")
    ours = clone(repo, "--depth=1", "--no-single-branch")
    work = listed(ours)["work"]
    assert (work.state, "shallow" in work.reason) == ("unknown", True)
    ours.git("fetch", "--quiet", "--unshallow")
    assert states(ours) == {"work": "landed"}


def test_a_squash_has_landed_though_merging_it_again_would_conflict(repo):
    def module(call="respond(plan)", more=""):
        return f"if asked:\n    {call}\n}}\n{more}\nif other:\n    go()\n}}\n"

    commit(repo, {"server.py": module()})
    branch(repo, "work", {"server.py": module("respond(plan, url)")})
    commit(repo, {"server.py": module(more="\nif doc:\n    a()\n}\n\nif diff:\n    b()\n}\n")})
    arrival = land(repo, "work")
    assert listed(repo)["work"].landed_as == arrival


@pytest.mark.parametrize("commits", [[TRY | {"new.py": numbered()}], [TRY, {"new.py": numbered()}]])
def test_a_follow_up_that_removes_a_file_which_landed_reworked_is_left(repo, commits):
    branch(repo, "work", *commits)
    commit(repo, TRY | {"new.py": numbered(l9="reviewed")}, "Land it, with a fix")
    push(repo, "work", {"new.py": None})
    assert listed(repo)["work"].state == "active"
