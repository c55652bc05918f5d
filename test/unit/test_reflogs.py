"""What the readers of branches and reflogs make of what git really writes."""

import subprocess

import pytest

from support.sandbox import Sandbox
from tipstaff.git.references import LOCAL, REMOTE, branch_references, head_of, list_references
from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.git.reflogs import detached_tip, last_commit_time, read_reflog

COMMIT = "git commit --allow-empty -m"
MAIN_MOVES = f"git switch main; {COMMIT} on; git switch x"


def shell(repo, script):
    done = subprocess.run(["sh", "-ec", script], cwd=repo.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def clone(repo, tmp_path, ref_format):
    """`repo` is its remote, where `x` and `team/x` have a commit each."""
    shell(repo, f"{COMMIT} a; {COMMIT} b; git switch -c x; {COMMIT} x; git switch -c team/x; {COMMIT} t")
    repo.git("switch", "main")
    repo.git("config", "receive.denyCurrentBranch", "ignore")
    repo.git("clone", *ref_format, ".", tmp_path / "clone")
    clone = Sandbox(tmp_path / "clone")
    shell(clone, f"git switch -c other; {COMMIT} other; git switch main")
    return clone


def tip_of(repo, name="x"):
    return read_reflog(str(repo.root / ".git"), LOCAL + name, repo.git("rev-parse", name), "main")[0]


@pytest.mark.parametrize(
    "script",
    [
        "git branch x",
        "git switch -c x other",
        "git worktree add -b x ../tree origin/main",
        "git branch y; git branch -m y x",
        "git branch -c other x",
        "git branch -c main y; git branch -m y x",
        "git branch x origin/team/x",
        "git branch mine/x other; git branch x mine/x",
        f"git branch x; {COMMIT} on; git branch -f x main",
        f"git branch x; {MAIN_MOVES}; git reflog expire --expire=all main; git merge main",
        f"git branch x; {MAIN_MOVES}; git rebase main",
        f"git switch -c x origin/main; (cd $(git remote get-url origin); {COMMIT} on); git pull",
        f"git branch x other; git switch other; {COMMIT} on; git switch x; git merge other",
        "git switch -c x; git reset --hard; git reset --hard HEAD~1",
    ],
)
def test_a_branch_that_never_got_a_commit_is_unused(clone, script):
    shell(clone, script)
    assert tip_of(clone).unused and not tip_of(clone).made


@pytest.mark.parametrize(
    "script",
    [
        f"git switch -c x; {COMMIT} own; git reset --hard main",
        f"git branch -c main x; git switch x; {COMMIT} own",
        "git branch -m other x",
        "git switch x",
        "git branch x origin/x; git remote rename origin upstream",
        "git switch team/x; git branch -m x",
        "git fetch origin x; git branch x FETCH_HEAD",
        "git fetch origin x:x",
        "git switch -c x; git pull --ff-only origin x",
        "git switch -c x; git branch -u origin/x; git pull --rebase",
        "git switch -c x; git reset --hard origin/x",
        "git switch -c x; git rebase other",
        "git branch domain other; git switch -c x; git merge domain",
        f"git branch x other; {MAIN_MOVES}; git merge --no-edit main",
        "git switch -c x; git reset --hard other; git switch main; git merge x",
        "git switch -c x; git reset --hard other; git push origin x:main",
    ],
)
def test_one_that_may_hold_work_is_not(clone, script, monkeypatch):
    # Within one second, the times do not tell which branch had a commit first.
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2030-01-01T00:00:00Z")
    shell(clone, script)
    assert not tip_of(clone).unused


def test_work_that_reached_the_trunk_later_was_not_taken_from_it(clone):
    shell(clone, "git switch -c x; git reset --hard other; git switch main")
    clone.git("merge", "other", env={"GIT_COMMITTER_DATE": "2090-01-01T00:00:00Z"})
    assert not tip_of(clone).unused


def test_a_move_that_was_not_logged_is_not_taken_for_standing_still(clone):
    clone.git("branch", "x")
    moved_to = clone.git("rev-parse", "other")
    assert not read_reflog(str(clone.root / ".git"), LOCAL + "x", moved_to, "main")[0].unused


@pytest.mark.parametrize(
    ("script", "unused"),
    [
        ("git switch --detach other", True),
        (f"git switch --detach; {COMMIT} own", False),
        (f"git switch --detach; {COMMIT} own; git switch main; git switch --detach HEAD@{{1}}", False),
        ("git switch --detach; git merge --no-ff --no-edit other", False),
        ("git switch --detach other; git reflog expire --expire=all --all", False),
    ],
)
def test_a_detached_worktree_is_unused_only_if_its_reflog_shows_it(clone, script, unused):
    shell(clone, script)
    assert detached_tip(str(clone.root / ".git"), clone.git("rev-parse", "HEAD"))[0].unused == unused


def test_a_copy_does_not_inherit_the_time_of_the_originals_commit(clone):
    clone.git("switch", "other")
    clone.commit(at="2030-01-01T00:00:00Z")
    clone.git("branch", "--copy", "x")
    times = [last_commit_time(str(clone.root / ".git"), LOCAL + name) for name in ("other", "x")]
    assert times == [1893456000, None]


def test_a_subject_is_not_taken_for_a_time_nor_a_name_for_a_path(clone):
    git_dir, subject = str(clone.root / ".git"), "quote <a@b> 5 +0000"
    commit = clone.commit(subject, at="2030-01-01T00:00:00Z")
    assert reflog_entries(git_dir, "HEAD")[-1] == (commit, 1893456000, f"commit: {subject}")
    assert reflog_entries(git_dir, f"{LOCAL}../../HEAD") == []


def test_branches_are_told_from_their_remotes(clone, repo):
    clone.git("remote", "add", "--fetch", "our/fork", repo.root)
    clone.git("tag", "other")
    git_dir = str(clone.root / ".git")
    found = branch_references(git_dir)
    assert sorted(found) == ["main", "other", "team/x", "x"]
    assert [copy.short_name for copy in found["team/x"]] == ["origin/team/x", "our/fork/team/x"]
    holders = list_references(git_dir, f"--contains={LOCAL}other", LOCAL, REMOTE)
    assert [it.branch for it in holders] == ["other"]


def test_a_worktree_that_is_gone_or_has_no_commit_has_no_head(repo):
    assert head_of(str(repo.root)) is head_of(str(repo.root / "gone")) is None
    commit = repo.commit(at="2030-01-01T00:00:00Z")
    head = head_of(str(repo.root))
    assert (head.commit, head.committed_at) == (commit, 1893456000)
