"""`tipstaff restore` lists saves, and undoes each kind of removal."""

import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from support.sandbox import Sandbox
from support.saved import add_worktree, collect_garbage, paste_last_command, save_worktree, snapshot, state
from tipstaff.model.saved import Stash


@pytest.fixture
def repo(repo):
    repo.write(".gitignore", ".env\n*.db\nnode_modules/\n.worktrees/\n")
    repo.write("a.txt", "one\n")
    repo.write("src/b.txt", "two\n")
    repo.commit("Start")
    return repo


def leave_work(tree):
    tree.write("a.txt", "staged\n")
    tree.git("add", "a.txt")
    tree.write("a.txt", "edited\n")
    tree.write("new/file.sh", "new\n").chmod(0o750)
    tree.write(".env", "KEY=dummy\n").chmod(0o600)
    (tree.root / "src/b.txt").unlink()
    (tree.root / "empty").mkdir(0o700)
    (tree.root / "link").symlink_to("nowhere")


def wipe(tree, *target):
    tree.git("reset", "--hard", *target)
    tree.git("clean", "-fdx")


def remove(repo, tree, branch):
    repo.git("worktree", "remove", "--force", tree.root)
    repo.git("branch", "-D", branch)
    collect_garbage(repo)


def list_of(repo, id):
    return repo.root / f".git/tipstaff/saved/{id}.json"


def test_the_list(repo):
    assert "nothing is saved" in repo.run("restore", expect=0).out
    assert not (repo.root / ".git/tipstaff").exists()
    leave_work(repo)
    id = save_worktree(repo)
    (row,) = repo.run("restore", "--json", expect=0).rows
    assert (row["id"], row["branch"], row["reason"]) == (id, "main", "git reset --hard")
    assert row["paths"] == [".env", "a.txt", "link", "new/file.sh", "src/b.txt"]
    assert datetime.now(UTC) - datetime.fromisoformat(row["at"]) < timedelta(hours=1)
    assert "already in place" in paste_last_command(repo, repo.run("restore", expect=0))


def test_a_wipe_is_undone_and_a_second_restore_changes_nothing(repo):
    leave_work(repo)
    before, id = state(repo), save_worktree(repo)
    wipe(repo)
    collect_garbage(repo)
    assert "a.txt" in repo.run("restore", id[:5], expect=0, env={"CLAUDECODE": "1"}).out
    assert state(repo) == before
    assert "already in place" in repo.run("restore", id, expect=0).out
    assert state(repo) == before
    for path in (".env", "new/file.sh", "a.txt"):
        assert repo.git("hash-object", path) not in repo.git(
            "cat-file", "--batch-check", "--batch-all-objects"
        )


@pytest.mark.parametrize("has_reflog", [True, False])
@pytest.mark.parametrize("target", ["HEAD~2", "origin/main"])
def test_commits_return_after_a_reset(repo, target, has_reflog):
    repo.write("theirs/file", "theirs\n")
    repo.git("update-ref", "refs/remotes/origin/main", repo.commit("Theirs"))
    repo.git("reset", "--hard", "HEAD~")
    repo.write("theirs", "a file where they have a folder\n")
    repo.commit("Mine")
    repo.write("a.txt", "committed\n")
    repo.commit("More")
    leave_work(repo)
    before, id = state(repo), save_worktree(repo)
    wipe(repo, target)
    if not has_reflog:
        collect_garbage(repo)
    assert "moved the branch main back" in repo.run("restore", id, expect=0).out
    assert state(repo) == before


@pytest.mark.parametrize(
    "command",
    [
        "checkout -- .",
        "checkout -f",
        "checkout -f -B main HEAD~",
        "checkout HEAD~ -- a.txt",
        "restore --source=HEAD~ a.txt",
        "restore --staged --worktree .",
        "reset HEAD~",
        "reset --soft HEAD~",
    ],
)
def test_other_wipes(repo, command):
    repo.write("a.txt", "committed\n")
    repo.commit("More")
    leave_work(repo)
    before, id = state(repo), save_worktree(repo, f"git {command.split()[0]}")
    repo.git(*command.split())
    repo.run("restore", id, expect=0)
    assert state(repo) == before


def test_a_reset_forwards_is_taken_back_only_if_it_replaced_a_saved_file(repo):
    repo.write("a.txt", "theirs\n")
    repo.git("update-ref", "refs/remotes/origin/main", repo.commit("Theirs"))
    for path, stays_at in (("src/b.txt", "origin/main"), ("a.txt", "origin/main~")):
        repo.git("reset", "--hard", "origin/main~")
        repo.write(path, "edited\n")
        id = save_worktree(repo)
        wipe(repo, "origin/main")
        repo.run("restore", id, expect=0)
        assert repo.git("diff", "--name-only", stays_at) == repo.git("diff", "--name-only") == path


def test_the_save_of_a_clean_or_a_stash_leaves_the_branch_as_it_is_now(repo):
    repo.commit("Dropped on purpose later")
    repo.write("new", "new\n")
    id = save_worktree(repo, "git clean, git stash drop")
    wipe(repo, "HEAD~")
    repo.run("restore", id, expect=0)
    assert (repo.git("log", "--format=%s"), repo.git("status", "--short")) == ("Start", "?? new")


def test_in_a_submodule_and_from_a_bare_repository(repo, tmp_path):
    outer = Sandbox(tmp_path / "outer")
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", repo.root, "inner")
    repo.git("clone", "--bare", ".", tmp_path / "bare.git")
    repo.git("-C", tmp_path / "bare.git", "worktree", "add", tmp_path / "tree", "main")
    for tree in (Sandbox(outer.root / "inner"), Sandbox(tmp_path / "tree")):
        tree.write("c.txt", "committed\n")
        tree.commit("More")
        leave_work(tree)
        before, id = state(tree), save_worktree(tree)
        wipe(tree, "HEAD~")
        tree.run("restore", id, expect=0)
        assert state(tree) == before


def test_an_edit_follows_a_forced_switch_as_it_would_have_without_force(repo):
    repo.git("branch", "other")
    repo.write("a.txt", "edited\n")
    id = save_worktree(repo, "git checkout -f")
    repo.git("checkout", "-f", "other")
    repo.run("restore", id, expect=0)
    assert repo.git("status", "--short", "--branch") == "## other\n M a.txt"


def test_a_detached_head_is_taken_back(repo):
    repo.git("checkout", "--detach")
    repo.write("c.txt", "three\n")
    repo.commit("Detached")
    before, id = state(repo), save_worktree(repo)
    wipe(repo, "HEAD~")
    repo.run("restore", id, expect=0)
    assert state(repo) == before


def test_a_conflict_comes_back_with_its_stages(repo):
    repo.write("a.txt", "stashed\n")
    repo.git("stash")
    repo.write("a.txt", "committed\n")
    repo.commit("More")
    assert subprocess.run(["git", "stash", "pop"], cwd=repo.root, capture_output=True).returncode
    before, id = state(repo), save_worktree(repo)
    wipe(repo)
    repo.run("restore", id, expect=0)
    assert state(repo) == before and repo.git("status", "--short") == "UU a.txt"


def test_line_ends_that_git_converts_are_no_edit(repo):
    repo.write(".gitattributes", "*.txt eol=crlf\n")
    repo.commit("Convert")
    repo.write("a.txt", "edited\r\n")
    id = save_worktree(repo)
    wipe(repo)
    assert (repo.root / "a.txt").read_bytes() == b"one\r\n"
    repo.run("restore", id, expect=0)
    assert (repo.root / "a.txt").read_bytes() == b"edited\r\n"


def test_before_the_first_commit(tmp_path):
    repo = Sandbox(tmp_path / "new", "--object-format=sha256")
    repo.write("staged", "1")
    repo.git("add", "staged")
    repo.write("untracked", "2")
    before, id = snapshot(repo.root), save_worktree(repo)
    wipe(repo)
    repo.run("restore", id, expect=0)
    assert snapshot(repo.root) == before and repo.git("status", "--short") == "A  staged\n?? untracked"


def test_a_removed_worktree_returns_with_all_of_its_branch_and_runs_no_hook(repo, tmp_path):
    tree = add_worktree(repo, tmp_path / "it's $here", "feature/x")
    tree.root.chmod(0o700)
    repo.git("config", "branch.feature/x.description", "Two\nlines")
    for merged in ("refs/heads/x", "refs/heads/y"):
        repo.git("config", "--add", "branch.feature/x.merge", merged)
    dropped = tree.commit("Dropped")
    tree.git("commit", "--amend", "--allow-empty", "-m", "Amended")
    stashes = []
    for message in ("older", "newer"):
        tree.write("a.txt", message)
        tree.git("stash", "push", "-m", message)
        stashes.insert(0, Stash(tree.git("rev-parse", "stash"), f"On feature/x: {message}"))
    leave_work(tree)
    tree.write("node_modules/x/index.js", "rebuilt")
    save_worktree(tree, "prune", stashes=stashes, other_commits=[dropped])
    shutil.rmtree(tree.root / "node_modules")
    before = state(tree), repo.git("stash", "list"), repo.git("config", "--local", "--list")
    repo.git("stash", "clear")
    remove(repo, tree, "feature/x")
    for name in ("post-checkout", "reference-transaction", "post-index-change", "monitor"):
        repo.write(f".git/hooks/{name}", f"#!/bin/sh\necho {name} >> {tmp_path}/ran\n").chmod(0o755)
    repo.git("config", "core.fsmonitor", repo.root / ".git/hooks/monitor")

    run = repo.run("restore", "feature/x", expect=0)
    assert "not in the save, since a tool makes it again: node_modules" in run.out
    assert dropped[:7] in paste_last_command(repo, run)
    assert "already in place" in repo.run("restore", "feature/x", expect=0).out
    assert not (tmp_path / "ran").exists()
    repo.git("config", "--unset", "core.fsmonitor")
    assert (state(tree), repo.git("stash", "list"), repo.git("config", "--local", "--list")) == before
    assert tree.root.stat().st_mode & 0o777 == 0o700
    repo.git("gc", "--quiet", "--prune=now")
    assert repo.git("log", "-1", "--format=%s", dropped) == "Dropped"
    assert dropped not in repo.git("rev-list", "--all")


def test_a_worktree_that_was_deleted_by_hand_keeps_its_newer_index(repo, tmp_path):
    tree = add_worktree(repo, tmp_path / "tree", "feature")
    tree.write(".env", "KEY=dummy\n")
    id = save_worktree(tree, "end of session")
    tree.write("later", "staged later")
    tree.git("add", "later")
    before = state(tree)
    shutil.rmtree(tree.root)
    repo.run("restore", id, expect=0)
    assert state(tree) == before


def test_a_moved_worktree_is_followed_from_any_other(repo, tmp_path):
    tree, other = (add_worktree(repo, tmp_path / name, name) for name in ("tree", "other"))
    leave_work(tree)
    before, id = state(tree), save_worktree(tree)
    wipe(tree)
    repo.git("worktree", "move", tree.root, tmp_path / "moved")
    other.run("-C", "src", "restore", id, expect=0)
    assert state(Sandbox(tmp_path / "moved")) == before and not tree.root.exists()


@pytest.mark.parametrize("place", ["repo/.worktrees/x", "beside"])
@pytest.mark.parametrize("is_removed", [True, False])
def test_after_the_repository_was_renamed(repo, tmp_path, place, is_removed):
    tree = add_worktree(repo, tmp_path / place, "feature")
    leave_work(tree)
    before, id = state(tree), save_worktree(tree, "prune" if is_removed else "git clean")
    remove(repo, tree, "feature") if is_removed else wipe(tree)
    Sandbox(repo.root.rename(tmp_path / "renamed")).run("restore", id, expect=0)
    assert not repo.root.exists()
    assert state(Sandbox(tmp_path / place.replace("repo/", "renamed/"))) == before


def test_a_copy_of_the_repository_restores_into_itself(repo, tmp_path):
    repo.write("a.txt", "edited\n")
    id = save_worktree(repo)
    wipe(repo)
    copy = Sandbox(shutil.copytree(repo.root, tmp_path / "copy"))
    copy.run("restore", id, expect=0)
    assert [(it.root / "a.txt").read_text() for it in (repo, copy)] == ["one\n", "edited\n"]


def test_a_branch_stands_for_its_newest_save_and_leads_to_the_one_before(repo):
    for name in ("first", "second"):
        repo.write(name, name)
        save_worktree(repo)
        wipe(repo)
    run = repo.run("restore", "main", expect=0)
    assert repo.git("status", "--short") == "?? second"
    paste_last_command(repo, run)
    assert repo.git("status", "--short") == "?? first\n?? second"


def test_wrong_calls(repo):
    id = save_worktree(repo)
    shutil.copy(list_of(repo, id), list_of(repo, f"{id[:11]}{'0' if id[11] != '0' else '1'}"))
    for words, message in {
        ("mian",): "did you mean main?",
        (id[:6],): "starts more than one id",
        ("--to", "x"): "need the id",
        (id, "--branch", "a..b"): "cannot be the name of a branch",
        (id, "--to", ".git/x"): "git's own folder",
    }.items():
        assert message in repo.run("restore", *words, expect=2).err


def test_expired_saves_are_neither_listed_nor_restored_and_only_the_clock_deletes_them(repo):
    repo.write(".env", "KEY=dummy\n")
    id = save_worktree(repo)
    wipe(repo)
    later = ("--now", (datetime.now(UTC) + timedelta(days=31)).isoformat())
    assert repo.run("restore", "--json", *later, expect=0).rows == []
    assert "expired" in repo.run("restore", id, *later, expect=2).err
    assert len(repo.run("restore", "--json").rows) == 1
    old = {"at": (datetime.now(UTC) - timedelta(days=31)).isoformat()}
    list_of(repo, id).write_text(json.dumps(json.loads(list_of(repo, id).read_text()) | old))
    repo.run("restore", id, expect=2)
    assert not (repo.root / ".env").exists()
    assert [it for it in list_of(repo, id).parent.rglob("*") if it.is_file() and it.stat().st_size] == []


def test_a_damaged_or_newer_list_is_named_and_hides_nothing_else(repo):
    id = save_worktree(repo)
    list_of(repo, "a" * 12).write_text('{"version": 1,\n"id"')
    list_of(repo, "b" * 12).write_text('{"version": 2}')
    whole = json.loads(list_of(repo, id).read_text())
    for letter, at in {"c": whole["at"].removesuffix("Z"), "d": "9999-12-31T23:00:00-05:00"}.items():
        list_of(repo, letter * 12).write_text(json.dumps(whole | {"id": letter * 12, "at": at}))
    list_of(repo, "e" * 12).write_text(json.dumps(whole))
    run = repo.run("restore", "--json", expect=12)
    assert len(run.err.splitlines()) == 5
    assert [row["id"] for row in run.rows] == [id]
    assert f"{'a' * 12}.json:2: not JSON" in run.err and "has format 2; upgrade tipstaff" in run.err
    assert "upgrade tipstaff" in repo.run("restore", "b" * 12, expect=2).err
    repo.run("restore", "main", expect=0)
