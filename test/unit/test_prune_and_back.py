"""What `prune` removes though git's status does not show all of it, and how `restore` gives it back."""

import pytest

from support.branches import commit, start
from support.pruning import landed, prune, tree, with_landed_work, worktree
from support.sandbox import Sandbox
from support.saved import collect_garbage, snapshot
from tipstaff.git.repo import Repo


def there_and_back(repo, name="work"):
    row = prune(repo, "--apply")[name]
    assert row["status"] == "done", row
    collect_garbage(repo)
    repo.run("restore", row["saved_id"], expect=0)
    return row


def test_ignored_checkouts_are_saved_even_inside_a_folder_that_tools_rebuild(repo):
    work = tree(with_landed_work(repo))
    for folder in ("vendor.db/dep", "node_modules/dep"):
        work.git("clone", "--quiet", repo.root, folder)
    work.git("-C", "vendor.db/dep", "branch", "node_modules/upgrade")
    before = snapshot(work.root)
    work.write("node_modules/other/index.js", "")
    assert "node_modules/dep/" in there_and_back(repo)["saved"]
    assert snapshot(work.root) == before


def test_what_a_filter_keeps_out_of_the_commits_comes_back(repo):
    start(repo)
    repo.git("config", "filter.strip.clean", "sed /^output/d")
    commit(repo, {".gitattributes": "*.ipynb filter=strip\n*.bin filter=lfs\n", "a.bin": "large\n"})
    commit(repo, {"plots/a.ipynb": "code\n", "never-run.ipynb": "code\n"})
    work = landed(repo, "work")
    work.write("plots/a.ipynb", "code\noutput of a week\n")
    work.git("add", "plots")
    assert there_and_back(repo)["saved"] == ["plots/a.ipynb"]
    assert (work.root / "plots/a.ipynb").read_text() == "code\noutput of a week\n"


def test_a_worktrees_own_settings_come_back(repo):
    work = tree(with_landed_work(repo))
    repo.git("config", "extensions.worktreeConfig", "true")
    repo.git("config", "--worktree", "tool.flag", "of the main one")
    for value in ("-a", "b"):
        work.git("config", "--worktree", "--add", "tool.flag", value)
    there_and_back(repo)
    assert work.git("config", "--get-all", "tool.flag").split() == ["-a", "b"]


@pytest.mark.parametrize(("how", "name"), [(["--detach"], "work/"), (["-b", "work"], "work")])
def test_work_that_was_fast_forwarded_has_still_landed_once_it_is_restored(repo, how, name):
    start(repo)
    work = worktree(repo, "../work", *how)
    commit(work, {"new.py": "print(1)\n"})
    repo.git("merge", "--ff-only", work.git("rev-parse", "HEAD").strip())
    repo.run("restore", prune(repo, "--apply")[name]["saved_id"], expect=0)
    row = prune(repo)[name]
    assert (row["status"], row["state"]) == ("planned", "landed")


def test_a_restored_reflog_names_no_commit_that_has_gone(repo):
    work = tree(with_landed_work(repo))
    commit(work, {"more.py": "print(2)\n"})
    work.git("branch", "attempt")
    work.git("reset", "--hard", "HEAD~")
    saved = prune(repo, "--apply", "work")["work"]["saved_id"]
    repo.git("branch", "-D", "attempt")
    collect_garbage(repo)
    repo.run("restore", saved, expect=0)
    repo.git("fsck")


@pytest.mark.parametrize("is_submodule", [True, False])
def test_the_main_worktree_is_not_gits_folder(repo, tmp_path, is_submodule):
    start(repo)
    if is_submodule:
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", repo.root, "inner")
    else:
        repo.git("clone", f"--separate-git-dir={tmp_path}/apart.git", repo.root, "inner")
    inner = Sandbox(repo.root / "inner")
    inner.git("switch", "-c", "mine")
    linked = worktree(inner, str(tmp_path / "linked"), "-b", "other")
    assert prune(inner, ".")["mine"]["worktree"] == str(inner.root)
    assert "main worktree" in prune(linked, "--apply", "mine", expect=15)["mine"]["reason"]
    main = next(iter(Repo.discover(str(linked.root)).worktrees))
    assert main == str(inner.root if is_submodule else tmp_path / "apart.git")
