"""Whether a branch has landed, in real repositories."""

import os
import shutil

import pytest

from support.branches import OLD, branch, commit, land, numbered, revert, start
from support.sandbox import Sandbox
from tipstaff.records.branch_conflicts import load_collisions
from tipstaff.records.branches import load_branches

WORK = ({"app.py": numbered(l5="five")}, {"new.py": "new\n"})


@pytest.fixture
def repo(repo):
    return start(repo)


def listed(repo, **options):
    return {branch.name: branch for branch in load_branches(repo.context(**options))}


def states(repo, **options):
    return {name: branch.state for name, branch in listed(repo, **options).items()}


def clone(repo, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--quiet", *options, f"file://{repo.root}", repo.root.with_name("clone"))
    return Sandbox(repo.root.with_name("clone"))


@pytest.mark.parametrize("how", ["squash", "rebase", "merge", "fast-forward"])
def test_work_lands_stays_landed_when_reworked_and_is_undone_by_a_revert(repo, how):
    branch(repo, "work", *WORK)
    if how != "fast-forward":
        commit(repo, {"app.py": numbered(l25="theirs")})
    assert states(repo) == {"work": "active"}
    arrival = land(repo, "work", how)
    landed = listed(repo)["work"]
    assert (landed.state, landed.landed_as, landed.files) == ("landed", arrival, ("app.py", "new.py"))
    assert [commit.subject[-6:] for commit in landed.commits] == ["step 2", "step 1"]

    # Of a rebase or a fast-forward, this takes back only the second commit.
    revert(repo)
    assert "reverted" in listed(repo)["work"].reason and states(repo) == {"work": "active"}
    revert(repo)
    commit(repo, {"app.py": numbered(l5="reworked"), "new.py": "reworked\n"})
    assert states(repo) == {"work": "landed"}


@pytest.mark.parametrize("how", ["squash", "merge"])
@pytest.mark.parametrize("beside", [{}, {"lib.py": "other\n"}])
def test_a_revert_counts_whatever_its_message(repo, how, beside):
    branch(repo, "work", *WORK)
    land(repo, "work", how)
    commit(repo, {"app.py": numbered(l25="later"), "new.py": None} | beside, "Tidy up")
    assert states(repo) == {"work": "active"}


@pytest.mark.parametrize("how", ["squash", "merge", "fast-forward"])
def test_a_branch_stays_landed_when_it_catches_up_with_the_trunk(repo, how):
    branch(repo, "work", *WORK)
    land(repo, "work", how)
    for number in range(5):
        commit(repo, {"NEWS": f"{number}\n"})
    repo.git("switch", "--quiet", "work")
    repo.git("merge", "--quiet", "--no-edit", "main")
    assert states(repo) == {"work": "landed"}
    repo.git("reset", "--quiet", "--hard", "main")
    assert states(repo) == {"work": "landed"}


def test_moving_or_deleting_files_is_ordinary_work(repo):
    branch(repo, "edits", {"app.py": numbered(l5="five")})
    branch(repo, "deletes", {"app.py": None})
    branch(repo, "moves", {"lib.py": None, "src/lib.py": numbered(l1="# lib", l2="two")})
    branch(repo, "adds", {"plan.md": numbered(l1="plan", l2="")[:40]})
    commit(repo, {"app.py": None, "src/app.py": numbered(), "lib.py": numbered(l1="# lib", l29="x")})
    assert set(states(repo).values()) == {"active"}
    for name in ("edits", "moves", "adds"):
        land(repo, name)
    plan = (repo.root / "plan.md").read_text()
    commit(repo, {"src/app.py": numbered(l5="reworked"), "plan.md": None, "archive/plan.md": plan})
    assert states(repo) == {"edits": "landed", "moves": "landed", "adds": "landed", "deletes": "active"}


@pytest.mark.parametrize(
    ("old", "ours", "theirs"),
    [
        (b"\0old", b"\0ours", b"\0theirs"),
        (b"if a:\n    b\nc\n", b"if a:\n    b\n    d\nc\n", b"if a:\n    b\nd\nc\n"),
        (b"caf\xe9\n", b"th\xe9\n", b"th\xe8\n"),
    ],
)
def test_a_similar_change_is_not_the_same_one(repo, old, ours, theirs):
    commit(repo, {"file": old})
    branch(repo, "work", {"file": ours})
    commit(repo, {"file": theirs})
    assert states(repo) == {"work": "active"}


def test_text_that_is_not_utf_8_is_merged_and_a_mode_is_a_change(repo):
    def latin(**changes):
        return numbered(l1="café", **changes).encode("latin-1")

    name = "café.txt"
    commit(repo, {name: latin()})
    branch(repo, "text", {name: latin(l5="five")})
    repo.git("switch", "--quiet", "--create", "mode")
    (repo.root / "app.py").chmod(0o755)
    commit(repo, {})
    repo.git("switch", "--quiet", "main")
    commit(repo, {name: latin(l25="theirs"), "app.py": numbered(l9="nine")})
    land(repo, "text")
    assert states(repo) == {"text": "landed", "mode": "active"}


def test_a_part_that_landed_or_a_branch_that_reverts_the_trunk_has_not_landed(repo):
    branch(repo, "half", *WORK)
    repo.git("cherry-pick", "half~")
    branch(repo, "undo", {"app.py": numbered()})
    commit(repo, {"app.py": numbered(l5="five", l25="later")})
    assert states(repo) == {"half": "active", "undo": "active"}


def test_a_branch_with_no_work_of_its_own_is_neither_landed_nor_stranded(repo):
    repo.git("branch", "fresh")
    repo.git("branch", "follower")
    branch(repo, "work", *WORK)
    repo.git("branch", "copy", "work")
    land(repo, "work", "merge")
    repo.git("worktree", "add", "--quiet", "../follower", "follower")
    repo.git("-C", "../follower", "merge", "--quiet", "main")
    repo.git("worktree", "add", "--quiet", "--detach", "../detached", "work")
    later = states(repo, now="2099-01-01T00:00:00Z")
    assert later.pop("work") == "landed" and list(later.values()) == ["active"] * 4


def test_idle_work_is_stranded_from_the_seventh_day_and_an_edit_is_a_sign_of_life(repo):
    branch(repo, "work", *WORK, at="2026-05-25T12:00:00Z")
    assert states(repo, now="2026-06-01T11:59:59Z") == {"work": "active"}
    assert states(repo) == {"work": "stranded"}
    repo.git("worktree", "add", "--quiet", "../tree", "work")
    draft = repo.write("../tree/draft.txt", "draft")
    assert states(repo) == {"work": "active"}
    land(repo, "work")
    os.utime(draft, (0, 0))
    work = listed(repo)["work"]
    assert (work.state, work.uncommitted, bool(work.landed_at)) == ("stranded", ("draft.txt",), True)


def test_a_branch_is_listed_once_and_its_copy_with_the_most_at_stake_speaks_for_it(repo):
    for name in ("same", "ahead", "behind", "remote"):
        branch(repo, name, {name: "work"}, {name: "more work"})
        land(repo, name)
    ours = clone(repo)
    ours.git("branch", "same", "origin/same")
    ours.git("branch", "behind", "origin/behind~")
    branch(ours, "ahead", {"extra": "work"}, base="origin/ahead")
    found = {name: (it.state, it.local, it.remotes, it.pushed) for name, it in listed(ours).items()}
    assert found == {
        "same": ("landed", True, ("origin",), True),
        "behind": ("landed", True, ("origin",), True),
        "ahead": ("active", True, ("origin",), False),
        "remote": ("landed", False, ("origin",), True),
    }


@pytest.mark.parametrize(
    "options",
    [
        ("--depth=2", "--no-single-branch"),
        ("--depth=4", "--no-single-branch"),
        ("--filter=blob:none",),
        ("--filter=tree:0",),
    ],
)
def test_a_clone_with_gaps_never_calls_unlanded_work_landed(repo, options):
    branch(repo, "open", {"app.py": numbered(l9="nine")})
    for name, how in (("squashed", "squash"), ("merged", "merge")):
        branch(repo, name, {"app.py": numbered(l5=name)})
        land(repo, name, how)
        revert(repo, message="Back it out")
    if "tree" not in options[0]:
        branch(repo, "silent", {"app.py": numbered(l5="silent")})
        land(repo, "silent", "merge")
        commit(repo, {"app.py": numbered(), "NEWS": "tidy\n"}, "Tidy up")
    commit(repo, {"app.py": numbered(l25="later")})
    branch(repo, "last", {"last": "work"})
    land(repo, "last", "merge")
    ours = clone(repo, *options)
    before = sorted((ours.root / ".git/objects").rglob("*"))
    found = listed(ours)
    assert {name for name, it in found.items() if it.state == "landed"} == {"last"}
    assert all(it.reason for it in found.values() if it.state == "unknown")
    assert sorted((ours.root / ".git/objects").rglob("*")) == before


def test_where_pygit2_cannot_read_ancestry_counts_and_the_rest_is_unknown(tmp_path):
    repo = start(Sandbox(tmp_path / "other", "--object-format=sha256"))
    for name, how in (
        ("merged", "merge"),
        ("forward", "fast-forward"),
        ("squashed", "squash"),
        ("reverted", "merge"),
    ):
        branch(repo, name, {name: "work"})
        land(repo, name, how)
    revert(repo)
    assert states(repo) == {
        "merged": "landed",
        "forward": "landed",
        "squashed": "unknown",
        "reverted": "active",
    }
    assert "pygit2 cannot open" in listed(repo)["squashed"].reason


def test_collisions_are_real_conflicts_and_nothing_is_written_to_the_repository(repo):
    branch(repo, "one", {"app.py": numbered(l5="one")})
    branch(repo, "apart", {"app.py": numbered(l25="apart")})
    branch(repo, "idle", {"app.py": numbered(l5="idle")}, at=OLD)
    branch(repo, "landed", {"lib.py": numbered(l1="# lib", l5="five")})
    commit(repo, {"lib.py": numbered(l1="# lib", l25="theirs")})
    land(repo, "landed")
    repo.git("worktree", "add", "--quiet", "-b", "editing", "../tree")
    repo.write("../tree/app.py", numbered(l5="not committed"))

    def objects():
        return {file: file.stat().st_mtime_ns for file in (repo.root / ".git/objects").rglob("*")}

    before = objects()
    (collision,) = load_collisions(repo.context())
    assert (collision.one.name, collision.other.name, collision.files) == ("editing", "one", ("app.py",))
    assert objects() == before


def test_the_command_leaves_out_what_has_landed_and_the_cache_changes_no_answer(repo):
    for name in ("landed", "kept", "open"):
        branch(repo, name, {name: "work"})
    land(repo, "landed"), land(repo, "kept")
    repo.git("worktree", "add", "--quiet", "../kept", "kept")
    cold = repo.run("branches", "--all", "--json", expect=0).rows
    assert cold[0].keys() >= {"branch", "state", "task", "worktree", "dirty", "last_at", "tokens", "usd"}
    assert repo.run("branches", "--json", expect=0).rows == [row for row in cold if row["branch"] != "landed"]
    shutil.rmtree(repo.root.with_name("kept"))
    assert "1 branch; --all adds 2 landed" in repo.run("branches", expect=0).out
