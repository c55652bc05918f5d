"""What `prune` removes, what it saves first, and what it prints."""

import os
import shutil
import subprocess

import pytest

from support.branches import branch, commit, land, numbered, revert
from support.pruning import LONG_AGO, kept, landed, local_branches, prune, tree, with_landed_work, worktree
from support.ref_formats import ref_format  # noqa: F401
from support.sandbox import SHELL_FUNCTION, Sandbox
from tipstaff.git.repo import Repo
from tipstaff.tidy.store import SavedStore


@pytest.fixture
def repo(repo):
    return with_landed_work(repo)


def saved(repo, row):
    return SavedStore(Repo.discover(str(repo.root))).load(row["saved_id"])


def paste(repo, line):
    return subprocess.run(
        ["bash", "-c", SHELL_FUNCTION + line], cwd=repo.root, capture_output=True
    ).returncode


def with_remote(repo, *branches):
    remote = repo.root.parent / "remote.git"
    repo.git("init", "--quiet", "--bare", remote)
    repo.git("remote", "add", "origin", remote)
    repo.git("push", "--quiet", "--set-upstream", "origin", *branches)


def test_the_plan_names_what_is_saved_and_freed_and_writes_only_the_cache(repo):
    tree(repo).write("node_modules/big/index.js", "x" * 300_000)
    tree(repo).write("data.db", "x" * 100_000)

    def everything():
        files = (it for it in repo.root.parent.rglob("*") if "tipstaff-cache" not in it.parts)
        return {it: it.is_file() and it.read_bytes() for it in files}

    before = everything()
    row = prune(repo)["work"]
    assert (row["status"], row["saved"], row["not_saved"]) == (
        "planned",
        [".env", "data.db"],
        ["node_modules/"],
    )
    assert 100_000 < row["saved_bytes"] < 110_000
    assert 300_000 < row["freed_bytes"] < 390_000
    assert (
        "saved: .env, data.db (100 kB with commits); not saved: node_modules/; freed: 3"
        in repo.run("prune").out
    )
    assert everything() == before


def test_a_landed_branch_is_saved_and_removed_with_its_worktree_and_settings(tmp_path, ref_format):  # noqa: F811
    repo = with_landed_work(Sandbox(tmp_path / "other/repo", *ref_format), "merge")
    repo.git("config", "branch.work.description", "Words")
    branch(repo, "open", {"open.py": "x\n"})
    repo.git("tag", "work", "main")
    tip = repo.git("rev-parse", "refs/heads/work")
    rows = prune(repo, "--apply")
    assert {name: row["status"] for name, row in rows.items()} == {"work": "done", "open": "kept"}
    assert (local_branches(repo), repo.git("tag")) == ({"main", "open"}, "work")
    assert os.listdir(repo.root.parent) == ["repo"]
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert "Words" not in repo.git("config", "--list")
    work = saved(repo, rows["work"])
    assert (work.tip, work.paths, work.branch_settings) == (tip, [".env"], (("description", "Words"),))


def test_a_branch_without_work_goes_only_once_it_is_idle(repo):
    worktree(repo, "../old", "-b", "old", env=LONG_AGO)
    worktree(repo, "../loose", "--detach", env=LONG_AGO)
    worktree(repo, "../new", "-b", "new")
    repo.git("branch", "resumed", env=LONG_AGO)
    worktree(repo, "../resumed", "resumed")
    worktree(repo, "../begun", "-b", "begun").write("notes.txt", "x")
    assert prune(repo, "--now", "2099-01-01T00:00:00Z")["new"]["status"] == "planned"
    rows = prune(repo, "--apply")
    assert {name for name, row in rows.items() if row["status"] == "done"} == {"work", "old", "loose/"}
    assert "idle for less than 7 days" in rows["new"]["reason"]
    assert "uncommitted" in rows["begun"]["reason"]


def test_a_branch_whose_commits_were_reset_away_did_have_work(repo):
    repo.git("switch", "--quiet", "--create", "undone", env=LONG_AGO)
    commit(repo, {"lost.py": "x\n"}, "A try")
    repo.git("reset", "--quiet", "--hard", "main", env=LONG_AGO)
    repo.git("switch", "--quiet", "main")
    assert "reset away" in kept(repo, name="undone")


def test_what_was_taken_back_stays(repo):
    revert(repo)
    assert "not landed" in kept(repo)


def test_a_small_loss_that_the_listing_overlooks_keeps_it(repo):
    changes = {f"l{number}": f"a better line, number {number}" for number in range(1, 30, 2)}
    branch(repo, "wide", {"app.py": numbered(**changes), "extra.txt": "one small file\n"})
    land(repo, "wide", "merge")
    commit(repo, {"extra.txt": None} | {f"new{n}.py": f"value = {n}\n" for n in range(9)}, "Go on")
    assert {it["branch"]: it["state"] for it in repo.run("branches", "--all", "--json").rows}[
        "wide"
    ] == "landed"
    assert "not landed" in kept(repo, name="wide")


def test_only_the_local_tip_counts(repo):
    with_remote(repo, "main", "work")
    commit(tree(repo), {"more.py": "x\n"})
    assert "1 commit has not landed" in kept(repo)


def test_a_named_branch_need_not_have_landed_and_the_printed_command_removes_only_it(repo):
    name = "it's-$(odd)"
    tip = branch(repo, name, {"open.py": "x\n"})
    assert "not landed" in kept(repo, "--if-landed", name, name=name, expect=15)
    assert paste(repo, repo.run("prune", name).out.splitlines()[-1]) == 0
    assert local_branches(repo) == {"main", "work"}
    store = SavedStore(Repo.discover(str(repo.root)))
    assert [store.load(id).tip for id in store.ids()] == [tip]


def test_an_unknown_name_is_an_error_before_anything_is_removed(repo):
    assert "did you mean work?" in repo.run("prune", "--apply", "work", "wrok", expect=2).err
    assert "work" in local_branches(repo)


def test_inside_an_agent_it_only_plans(repo):
    run = repo.run("prune", "--apply", "--json", env={"CLAUDECODE": "1"}, expect=15)
    assert [row["status"] for row in run.rows] == ["planned"]
    assert "only plans" in run.err
    assert "work" in local_branches(repo)


def test_commits_that_only_a_reflog_holds_are_saved(repo):
    dropped = commit(tree(repo), {"dropped.py": "x\n"})
    tree(repo).git("reset", "--quiet", "--hard", "HEAD~")
    tree(repo).git("switch", "--quiet", "--detach")
    loose = commit(tree(repo), {"loose.py": "x\n"})
    tree(repo).git("switch", "--quiet", "work")
    assert set(saved(repo, prune(repo, "--apply")["work"]).other_commits) == {dropped, loose}


def test_the_printed_command_deletes_the_remote_branch_unless_it_has_moved(repo):
    landed(repo, "busy")
    with_remote(repo, "main", "work", "busy")
    rows = prune(repo, "--apply")
    assert len(repo.git("ls-remote", "--heads").splitlines()) == 3
    repo.git("push", "--quiet", "--force", "origin", "main:busy")
    assert (paste(repo, rows["work"]["remote_command"]), paste(repo, rows["busy"]["remote_command"])) == (
        0,
        1,
    )
    assert repo.git("ls-remote", "--heads").split()[1::2] == ["refs/heads/busy", "refs/heads/main"]


def test_a_remote_branch_with_more_work_gets_no_command(repo):
    commit(tree(repo), {"more.py": "x\n"})
    with_remote(repo, "main", "work")
    tree(repo).git("reset", "--quiet", "--hard", "HEAD~")
    row = prune(repo)["work"]
    assert (row["status"], row["remote_command"]) == ("planned", None)


def test_what_landed_only_on_the_local_trunk_is_saved_whole_and_its_remote_branch_is_left(repo):
    with_remote(repo, "main")
    tip = landed(repo, "local", how="merge").git("rev-parse", "HEAD")
    repo.git("push", "--quiet", "origin", "local")
    row = prune(repo, "--apply")["local"]
    assert (row["status"], row["remote_command"]) == ("done", None)
    assert tip in {it.id for it in saved(repo, row).objects}


def test_an_inner_worktree_goes_first_or_keeps_the_outer(repo):
    inner = landed(repo, "inner", "../work/.worktrees/inner")
    inner.write("notes.txt", "x")
    assert "lies inside it" in kept(repo)
    os.unlink(inner.root / "notes.txt")
    assert [row["status"] for row in prune(repo).values()] == ["planned", "planned"]
    assert [row["status"] for row in prune(repo, "--apply").values()] == ["done", "done"]


def test_read_only_folders_go_and_no_link_is_followed(repo, tmp_path):
    (outside := tmp_path / "outside").mkdir(mode=0o755)
    (outside / "file").write_text("x")
    folder = tree(repo).write("node_modules/sealed/index.js", "x").parent
    (folder / "link").symlink_to(outside)
    folder.chmod(0o500)
    tree(repo).root.chmod(0o500)
    assert prune(repo, "--apply")["work"]["status"] == "done"
    assert sorted(os.listdir(tmp_path)) == ["outside", "repo"]
    assert (os.listdir(outside), outside.stat().st_mode & 0o777) == (["file"], 0o755)


def test_no_hook_of_the_repository_runs(repo):
    repo.write(".git/hooks/reference-transaction", f"#!/bin/sh\ntouch {repo.root}/ran\n").chmod(0o755)
    assert prune(repo, "--apply")["work"]["status"] == "done"
    assert not (repo.root / "ran").exists()


def test_worktrees_of_a_bare_repository(repo, tmp_path):
    repo.git("clone", "--quiet", "--bare", ".", bare := tmp_path / "bare.git")
    for name in ("main", "work"):
        repo.git("-C", bare, "worktree", "add", "--quiet", tmp_path / f"bare-{name}", name)
    assert prune(tree(repo, "bare-main"), "--apply")["work"]["status"] == "done"
    assert not (tmp_path / "bare-work").exists()


def test_entries_of_deleted_worktrees_are_cleared_after_what_they_hold_is_saved(repo, tmp_path):
    loose = worktree(repo, "../loose", "--detach")
    tip = commit(loose, {"loose.py": "x\n"})
    loose.write("staged.py", "y\n")
    loose.git("add", "staged.py")
    branch(repo, "open", {"open.py": "x\n"})
    worktree(repo, "../open", "open")
    for name in ("work", "loose", "open"):
        shutil.rmtree(tmp_path / name)
    planned, rows = prune(repo), prune(repo, "--apply")
    assert [name for name, row in planned.items() if row["status"] == "kept"] == ["open"]
    assert (local_branches(repo), len(repo.git("worktree", "list").splitlines())) == ({"main", "open"}, 1)
    work = saved(repo, rows["loose/"])
    assert (work.tip, work.paths) == (tip, ["staged.py"])


def test_a_worktree_that_was_moved_keeps_its_entry_and_its_branch(repo, tmp_path):
    (tmp_path / "shelf").mkdir()
    os.rename(tmp_path / "work", tmp_path / "shelf/moved here")
    assert paste(repo, kept(repo, name="work/").partition("moved: ")[2]) == 0
    assert prune(repo)["work"]["worktree"] == str(tmp_path / "shelf/moved here")


def test_a_moved_worktree_is_known_even_by_a_relative_path_that_now_leads_nowhere(repo, tmp_path):
    tree(repo).write(".git", "gitdir: ../repo/.git/worktrees/work\n")
    os.renames(tmp_path / "work", tmp_path / "shelf/work")
    assert "was moved" in kept(repo, name="work/")


def test_a_worktree_whose_drive_may_be_away_stays_until_its_folder_is_named(repo, tmp_path):
    folder = landed(repo, "away", "../drive/projects/away").root
    shutil.rmtree(tmp_path / "drive/projects")
    assert "not mounted" in kept(repo, name="away/")
    assert "away" in local_branches(repo)
    assert prune(repo, "--apply", folder)["away/"]["status"] == "done"


def test_worktrees_that_were_deleted_with_the_folder_around_them(repo, tmp_path):
    landed(repo, "gone", "../trees/gone")
    shutil.rmtree(tmp_path / "trees")
    assert {row["status"] for row in prune(repo).values()} == {"planned"}
