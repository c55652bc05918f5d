"""The id of a worktree's content is that of the tree which `git add -A` would commit."""

import os
import subprocess

import pytest

from support.sandbox import Sandbox
from tipstaff.verify.content import Content, read_content

EDITS = [
    "true",
    "echo 2 > a.txt",
    "echo 2 > a.txt; git add a.txt; echo 1 > a.txt",
    "echo 2 > a.txt; git add a.txt; echo 3 > a.txt",
    "touch n; git add n; rm n",
    "touch n; git add --intent-to-add n",
    "git rm -q --cached a.txt",
    "git mv a.txt moved.txt",
    "rm -r dir",
    "rm -r dir a.txt .gitignore",
    "mkdir -p dir/x/y dir-a dir.b dir0; touch dir/x/y/z dir-a/f dir.b/f dir0/f dir+ dir/x.y",
    "rm a.txt; mkdir -p a.txt/x; touch a.txt/x/y",
    "rm -r dir; echo file > dir",
    "rm a.txt; mkdir a.txt; echo 1 > a.txt/inner",
    "rm a.txt; ln -s dir a.txt",
    "mv dir other; ln -s other dir",
    "ln -s nowhere broken",
    "chmod +x a.txt",
    "git config core.fileMode false; chmod +x a.txt; echo 2 > a.txt",
    "git config core.fileMode false; echo 2 > n; chmod +x n",
    "git config core.autocrlf true; printf '2\\r\\n' > a.txt; printf 'x\\r\\n' > n",
    "git config filter.up.clean 'tr a-z A-Z'; echo 'n filter=up' > .gitattributes; echo x > n",
    "git config status.showUntrackedFiles no; touch n",
    "git config core.splitIndex true; git update-index --split-index; touch n",
    r"""touch ' a b' '"q"' 'back\slash' -- -n "$(printf 'line\nend')" "$(printf '\377\t')" é '# x'""",
    "echo x > ignored.log; mkdir empty; mkfifo pipe",
    "echo x > forced.log; git add -f forced.log",
    "git switch -qc one; echo 2 > a.txt; git commit -qam 2; git switch -q main; echo 3 > a.txt;"
    " git commit -qam 3; git merge one",
    "git sparse-checkout set nothing; echo 2 > a.txt",
    "git switch -q --orphan fresh; touch n",
    "git init -q inner; git -C inner commit -q --allow-empty -m 1",
]


@pytest.fixture
def project(tmp_path):
    return begun(Sandbox(tmp_path / "a: repo"))


def begun(repo):
    for path, text in {"a.txt": "1\n", "dir/b.txt": "1\n", ".gitignore": "*.log\n"}.items():
        repo.write(path, text)
    repo.commit()
    return repo


def tree_of(repo):
    return read_content(str(repo.root)).tree


def assert_agrees_with_git(repo, edit):
    subprocess.run(edit, shell=True, cwd=repo.root, capture_output=True)
    tree = tree_of(repo)
    repo.git("add", "--all")
    assert tree == repo.git("write-tree")


@pytest.mark.parametrize("edit", EDITS)
def test_it_is_the_tree_that_git_would_commit(project, edit):
    assert_agrees_with_git(project, edit)


def test_so_it_is_with_sha256(tmp_path):
    assert_agrees_with_git(begun(Sandbox(tmp_path, "--object-format=sha256")), "rm a.txt; touch n")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_counts(project, flag):
    project.git("update-index", flag, "a.txt")
    before = read_content(str(project.root))
    project.write("a.txt", "2\n")

    assert Content(before.repo, before).tree != before.tree == project.git("rev-parse", "HEAD^{tree}")


def test_each_edit_inside_a_submodule_counts(project):
    inner = begun(Sandbox(project.root / "library"))
    project.commit()
    project.git("config", "diff.ignoreSubmodules", "all")
    trees = [tree_of(project)]
    for text in ("2\n", "3\n"):
        inner.write("a.txt", text)
        trees.append(tree_of(project))

    assert trees[0] == project.git("rev-parse", "HEAD^{tree}") and len(set(trees)) == 3


def test_another_worktree_and_tipstaffs_own_state_are_not_content(project):
    project.git("worktree", "add", "--quiet", ".worktrees/other")
    project.write(".ai/local/state.json", "{}")

    assert tree_of(project) == project.git("rev-parse", "HEAD^{tree}")


def test_a_later_look_sees_an_edit_that_keeps_the_size_and_the_time(project, monkeypatch):
    monkeypatch.setattr("tipstaff.verify.content._COARSEST_CLOCK_NS", 0)
    file = project.write("loose.txt", "1\n")
    then = file.stat()
    first = read_content(str(project.root))
    assert Content(first.repo, first).tree == first.tree

    file.write_text("2\n")
    os.utime(file, ns=(then.st_atime_ns, then.st_mtime_ns))

    assert Content(first.repo, first).tree != first.tree
