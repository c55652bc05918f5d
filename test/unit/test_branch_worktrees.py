"""What a branch's worktrees, and the checkout's owner, change about its state."""

import os
import shutil

import pytest

from support.branches import branch, commit, land, start
from support.listing import LATER, listed, states
from support.pulls import PAGE, SCHEMA, TRY
from support.trackers import BEADS, bead, card

CARD = "backlog/tasks/task-1 - Search.md"


@pytest.fixture
def repo(repo):
    start(repo)
    commit(repo, {BEADS: bead("bd-1"), CARD: card("task-1"), ".gitignore": "*.log\n"})
    branch(repo, "work", TRY)
    land(repo, "work")
    return repo


def worktree(repo, name="tree", *options):
    folder = repo.root.parent / name
    repo.git("worktree", "add", "--quiet", "--force", *options, folder, "work")
    return folder


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("app.py", True),
        ("notes/draft.txt", True),
        ("backlog/tasks/task-2 - New.md", True),
        (CARD, True),
        (".beads/new.jsonl", True),
        (BEADS, False),
        ("build.log", False),
    ],
)
def test_a_file_that_is_only_in_its_worktree_keeps_it_from_having_landed(repo, path, counts):
    worktree(repo)
    repo.write(f"../tree/{path}", bead("bd-2"))
    work = listed(repo)["work"]
    assert (work.state, work.uncommitted) == (("active", (path,)) if counts else ("landed", ()))


@pytest.mark.parametrize(("first", "second"), [(1, 0), (0, 1), (2, 1), (1, 2)])
def test_of_two_worktrees_the_one_with_most_uncommitted_files_is_named(repo, first, second):
    folders = {first: worktree(repo, "a"), second: worktree(repo, "b")}
    for count, folder in folders.items():
        for number in range(count):
            (folder / f"draft{number}").write_text("draft")
    (work,) = listed(repo).values()
    assert (work.state, work.worktree) == ("active", str(folders[max(folders)]))
    assert len(work.uncommitted) == max(folders)


@pytest.mark.parametrize("has_another", [False, True])
def test_a_locked_worktree_that_is_out_of_reach_makes_it_unknown(repo, has_another):
    if has_another:
        worktree(repo, "clean")
    folder = worktree(repo, "tree", "--lock")
    assert states(repo) == {"work": "landed"}
    shutil.rmtree(folder)
    work = listed(repo)["work"]
    assert (work.state, work.reason) == ("unknown", "its worktree is locked, and out of reach")
    repo.git("worktree", "unlock", folder)
    assert states(repo) == {"work": "landed"}


def test_a_detached_worktree_is_a_row_of_its_own_even_while_it_is_away(repo):
    folder = worktree(repo, "tree", "--lock", "--detach")
    (folder / "page.html").write_text("<p>\n")
    repo.git("-C", folder, "add", "page.html")
    repo.git("-C", folder, "commit", "--quiet", "--message", "Add a page")
    assert states(repo, now=LATER) == {"work": "landed", str(folder): "stranded"}
    shutil.rmtree(folder)
    assert states(repo) == {"work": "landed", str(folder): "unknown"}


def test_a_worktree_in_the_middle_of_a_rebase_stays_with_its_branch(repo):
    branch(repo, "busy", SCHEMA)
    repo.git("worktree", "add", "--quiet", "../busy", "busy")
    repo.git("-C", "../busy", "-c", "sequence.editor=sed -i s/pick/edit/", "rebase", "--interactive", "HEAD~")
    rows = [it.name for it in listed(repo).values() if it.worktree == str(repo.root.with_name("busy"))]
    assert rows == ["busy"]


def test_a_worktree_that_cannot_be_read_makes_it_unknown_and_the_command_fail(repo):
    worktree(repo)
    repo.write(".git/worktrees/tree/index", "damaged")
    run = repo.run("branches", "--json", expect=12)
    assert [(row["state"], row["reason"]) for row in run.rows] == [("unknown", "its worktree cannot be read")]
    assert "git worktree repair" in run.err


def test_a_tracker_that_cannot_be_read_is_only_a_warning(repo):
    repo.write(".taskmaster/tasks/tasks.json", "{")
    run = repo.run("branches", "--all", "--json", expect=0)
    assert [row["state"] for row in run.rows] == ["landed"] and "taskmaster" in run.err


@pytest.mark.parametrize("given_in", ["the user's settings", "the environment"])
def test_a_checkout_of_another_owner_is_read_if_git_accepts_it(repo, given_in):
    branch(repo, "open", PAGE)
    settings = repo.root.parent / "settings"
    variables = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    if os.geteuid() == 0:
        # That variable means nothing to pygit2.
        for folder in (repo.root, repo.root / ".git"):
            os.chown(folder, 12345, 12345)
    assert "dubious ownership" in repo.run("branches", env=variables).err
    if given_in == "the environment":
        repo.git("config", "--file", settings, "safe.directory", repo.root)
        variables["GIT_CONFIG_GLOBAL"] = str(settings)
    else:
        repo.git("config", "--global", "safe.directory", repo.root)
    rows = repo.run("branches", "--all", "--json", "--now", LATER, env=variables, expect=0).rows
    assert {row["branch"]: row["state"] for row in rows} == {"work": "landed", "open": "stranded"}
