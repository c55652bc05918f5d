"""A restore never overwrites newer work, exposes a secret or trusts a damaged save."""

import json
import shutil

import pytest

from support.sandbox import Sandbox
from support.saved import add_worktree, collect_garbage, paste_last_command, save_worktree, snapshot, state
from tipstaff.formats.digests import sha256_hex


@pytest.fixture
def repo(tmp_path):
    repo = Sandbox(tmp_path / "my $repo")
    repo.write(".gitignore", ".env\n*.db*\nvendor/\n")
    repo.write("a.txt", "one\n")
    repo.commit("Start")
    return repo


def save_and_wipe(repo, *target):
    id = save_worktree(repo)
    repo.git("reset", "--hard", *target)
    repo.git("clean", "-ffdx")
    return id


def left(repo, id, *options, expect=15):
    (row,) = repo.run("restore", id, "--json", *options, expect=expect).rows
    return {it["what"]: it["why"] for it in row["left"] + row["failed"]}


def the_rest(repo, id):
    """Runs the command that a partial restore offers, and gives the worktree that it makes."""
    paste_last_command(repo, repo.run("restore", id, expect=15))
    (folder,) = repo.root.parent.glob("*-restored-*")
    return Sandbox(folder)


def edit_list(repo, id, change):
    file = repo.root / f".git/tipstaff/saved/{id}.json"
    fields = json.loads(file.read_text())
    change(fields)
    file.write_text(json.dumps(fields))


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([], "it was edited since"),
        ([("add", "a.txt")], "it was staged since"),
        ([("add", "a.txt"), ("restore", "--source=HEAD", "a.txt")], "it was staged since"),
        ([("commit", "-am", "Newer")], "it was committed differently since"),
    ],
)
def test_a_file_that_changed_since_stays_and_the_others_return(repo, steps, why):
    repo.write("a.txt", "saved\n")
    repo.write(".env", "KEY=dummy\n")
    saved, id = state(repo), save_and_wipe(repo)
    repo.write("a.txt", "newer\n")
    for step in steps:
        repo.git(*step)
    files, *in_git = state(repo)
    assert left(repo, id) == {"a.txt": why}
    assert state(the_rest(repo, id))[:2] == saved[:2]
    assert state(repo) == (files | {".env": saved[0][".env"]}, *in_git)


@pytest.mark.parametrize("mode", [0o600, 0o755])
def test_a_mode_that_changed_since_is_newer_work(repo, mode):
    repo.write("a.txt", "saved\n")
    id = save_and_wipe(repo)
    (repo.root / "a.txt").chmod(mode)
    assert list(left(repo, id)) == ["a.txt"]


def test_a_saved_deletion_spares_a_newer_edit(repo):
    repo.git("rm", "a.txt")
    id = save_and_wipe(repo)
    repo.write("a.txt", "newer\n")
    assert list(left(repo, id)) == ["a.txt"]
    assert repo.git("status", "--short") == "M a.txt"


def test_a_saved_file_does_not_unstage_a_newer_folder(repo):
    repo.write("x", "saved\n")
    repo.git("add", "x")
    id = save_and_wipe(repo)
    repo.write("x/y", "newer\n")
    repo.git("add", "x")
    assert left(repo, id) == {"x": "a folder with other files is there now"}
    shutil.rmtree(repo.root / "x")
    assert left(repo, id) == {"x": "something staged since is in its way"}
    assert repo.git("show", ":x/y") == "newer"


@pytest.mark.parametrize("has_reflog", [True, False])
def test_a_branch_that_moved_on_stays(repo, has_reflog):
    tip = repo.commit("Saved")
    id = save_and_wipe(repo, "HEAD~")
    newer = repo.commit("Newer")
    if has_reflog:
        repo.git("update-ref", "refs/remotes/origin/main", newer)
    else:
        collect_garbage(repo)
    paste_last_command(repo, repo.run("restore", id, expect=15))
    assert repo.git("rev-parse", "main", "main-restored").split() == [newer, tip]


@pytest.mark.parametrize("has_reflog", [True, False])
def test_a_branch_that_was_made_anew_stays(repo, tmp_path, has_reflog):
    tree = add_worktree(repo, tmp_path / "tree", "feature")
    tip = tree.commit("Saved")
    tree.write(".env", "KEY=dummy\n")
    files, id = snapshot(tree.root), save_worktree(tree, "prune")
    repo.git("worktree", "remove", tree.root)
    repo.git("branch", "-D", "feature")
    repo.git("branch", "feature")
    if not has_reflog:
        collect_garbage(repo)
    paste_last_command(repo, repo.run("restore", id, expect=15))
    assert repo.git("rev-parse", "feature") == repo.git("rev-parse", "main")
    assert state(tree)[::2] == (files, f"{tip}\nrefs/heads/feature-restored")


def test_an_ignored_file_in_the_way_keeps_the_branch_where_it_is(repo):
    repo.write("seed.db", "committed")
    repo.write("a.txt", "two\n")
    repo.git("add", "--force", "seed.db")
    tip = repo.commit("Saved")
    id = save_and_wipe(repo, "HEAD~")
    repo.write("seed.db", "newer")
    before = state(repo)
    assert "would overwrite seed.db" in left(repo, id)[f"the branch main at {tip[:12]}"]
    assert state(repo) == before


@pytest.mark.parametrize("taken_by", ["files", "branch", "link"])
def test_a_folder_that_holds_something_else_stays(repo, tmp_path, taken_by):
    tree = add_worktree(repo, tmp_path / "tree", "feature")
    tree.write(".env", "KEY=dummy\n")
    saved, id = state(tree), save_worktree(tree, "prune")
    repo.git("worktree", "remove", tree.root)
    repo.git("branch", "-D", "feature")
    if taken_by == "files":
        tree.write("other", "other")
    elif taken_by == "branch":
        add_worktree(repo, tree.root, "other")
    else:
        (tmp_path / "outside").mkdir()
        tree.root.symlink_to("outside")
    before = snapshot(tree.root)
    assert state(the_rest(repo, id)) == saved
    assert snapshot(tree.root) == before


def test_on_another_branch_only_what_is_not_tracked_returns(repo):
    repo.write("a.txt", "saved\n")
    repo.write(".env", "KEY=dummy\n")
    id = save_and_wipe(repo)
    repo.git("switch", "-c", "other")
    assert left(repo, id) == {"a.txt": "the worktree now has the branch other"}
    assert repo.git("status", "--short", "--ignored") == "!! .env"


def test_nothing_is_written_through_a_link(repo, tmp_path):
    repo.write("out/file", "saved")
    repo.write("plain", "saved")
    id = save_and_wipe(repo)
    (tmp_path / "outside").mkdir(0o711)
    (repo.root / "out").symlink_to(tmp_path / "outside")
    (repo.root / "plain").symlink_to(tmp_path / "outside/plain")
    assert list(left(repo, id)) == ["out", "out/file", "plain"]
    assert snapshot(tmp_path / "outside") == {} and (tmp_path / "outside").stat().st_mode & 0o777 == 0o711


def test_a_secret_is_not_put_where_git_no_longer_ignores_it(repo):
    repo.write(".env", "KEY=dummy\n")
    repo.write("cache/.gitignore", "*\n")
    repo.write("cache/:(odd)", "ignored by a rule that is itself saved")
    id = save_and_wipe(repo)
    repo.write(".gitignore", "")
    assert left(repo, id) == {".env": "git no longer ignores it"}
    assert repo.git("status", "--short") == "M .gitignore"
    assert the_rest(repo, id).git("status", "--short", "--ignored") == "!! .env\n!! cache/"


def test_old_parts_are_not_mixed_into_a_newer_database_or_repository(repo):
    repo.write("app.db", "saved")
    repo.write("app.db-wal", "saved")
    inner = Sandbox(repo.root / "vendor/inner")
    inner.write("old", "saved")
    inner.commit("Saved")
    id = save_and_wipe(repo)
    repo.write("app.db", "newer")
    Sandbox(inner.root).commit("Newer")
    inner.git("pack-refs", "--all")
    before = snapshot(repo.root)
    assert left(repo, id)["app.db-wal"] == "the database app.db has changed since"
    assert snapshot(repo.root) == before


@pytest.mark.parametrize(
    "path", ["../outside", "/outside", "a/../../outside", ".git/outside", "", "a\0b", "\ud800"]
)
def test_a_list_with_a_path_outside_the_worktree_is_refused(repo, tmp_path, path):
    repo.write("new", "saved")
    id = save_and_wipe(repo)
    path = f"{tmp_path}{path}" if path.startswith("/") else path
    edit_list(repo, id, lambda it: it["files"].append(it["files"][0] | {"path": path}))
    assert f"{id}.json:1: is damaged" in repo.run("restore", id, expect=2).err
    assert not [*tmp_path.rglob("outside"), *tmp_path.rglob("new")]


def test_a_list_with_a_file_below_its_own_link_writes_nothing_there(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (repo.root / "link").symlink_to(tmp_path / "outside")
    repo.write("new", "saved")
    id = save_and_wipe(repo)
    edit_list(repo, id, lambda it: it["files"][1].update(path="link/new"))
    assert left(repo, id, expect=12) == {"link/new": "link is no longer a folder"}
    assert snapshot(tmp_path / "outside") == {}


def test_damaged_content_is_named_and_the_rest_returns(repo):
    for name in ("a.txt", "missing", "whole"):
        repo.write(name, name)
    id = save_and_wipe(repo)
    contents = repo.root / ".git/tipstaff/saved/content"
    (contents / sha256_hex(b"a.txt")).write_text("a.txT")
    (contents / sha256_hex(b"missing")).unlink()
    failed = left(repo, id, expect=12)
    assert failed == {"a.txt": "its saved copy is damaged", "missing": "its saved copy is missing"}
    assert repo.git("status", "--short") == "?? whole"


def test_files_can_be_had_when_their_commits_are_lost(repo, tmp_path):
    tree = add_worktree(repo, tmp_path / "tree", "feature")
    lost = tree.commit("Taken as kept")
    tree.commit("Saved")
    tree.write(".env", "KEY=dummy\n")
    id = save_worktree(tree, "prune", kept_commits=[lost])
    repo.git("worktree", "remove", tree.root)
    repo.git("branch", "-D", "feature")
    collect_garbage(repo)
    paste_last_command(repo, repo.run("restore", id, expect=12), expect=12)
    (folder,) = tmp_path.glob("*-restored-*")
    assert list(snapshot(folder)) == [".env"]
    assert repo.git("branch", "--list", "feature") == ""
    repo.git("fsck", "--connectivity-only")
