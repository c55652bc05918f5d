"""What is saved before a wipe and at a session's end, beyond what test_wipes_against_git.py compares."""

import time
from pathlib import Path

import pytest

from support.wiping import trunk_of
from tipstaff.git.repo import Repo
from tipstaff.sessions.git_calls import may_wipe
from tipstaff.tidy import at_risk_commits, at_risk_folders
from tipstaff.tidy.at_risk import at_risk_at_end, at_risk_of_command
from tipstaff.tidy.saving import save


@pytest.fixture
def repo(repo):
    repo.write(".gitignore", ".env\nnode_modules/\n")
    repo.write("a.txt", "one")
    repo.commit()
    return repo


def risks(repo, line, deadline=None):
    return at_risk_of_command(line, str(repo.root), trunk_of, deadline)


def only_save(repo, line):
    ((_, wanted),) = risks(repo, line).saves
    return wanted


def at_end(folder):
    return at_risk_at_end(Repo.discover(str(folder)), trunk_of)


def add_remote(repo):
    repo.git("init", "-q", "--bare", "../origin.git")
    repo.git("remote", "add", "origin", "../origin.git")
    repo.git("push", "-q", "origin", "main")


@pytest.mark.parametrize(
    "line",
    [
        "git status --short && git diff HEAD",
        'git -C "$dir" --no-pager log -1',
        "git -C ../x branch -a",
        "git branch -m better; git branch -d old",
        "git stash && git pull --rebase && git stash pop",
        "git worktree add ../x -b x",
        "git checkout -b feat/x && git push -u origin feat/x",
        "git switch -c x",
        "git checkout -q -b 'fix/#7' >/dev/null 2>&1 && make",
        "(git -C app switch --create x HEAD)",
        "git add . && git commit -m 'Say what git reset does'",
        "git commit -m \"$(cat <<'EOF'\nRun `git clean` less\nEOF\n)\" && git push",
        "cat .git/config .gitignore; go get go-git v5",
        "rm -f a.txt; npm test",
    ],
)
def test_an_everyday_call_does_not_reach_the_parser(line):
    assert not may_wipe(line, has_linked_worktrees=True)


@pytest.mark.parametrize(
    "line",
    [
        "git commit -m \"$(cat <<'EOF'\nText\nEOF\n)\" && git reset --hard",
        'git commit -m "Undo `git reset --hard`"',
        "git commit -m 'a' && git clean -fd && echo 'b'",
        "git checkout -b x -f",
        "git checkout -b x &>/dev/null -f",
        "git checkout -b x 2>&1 -f",
        "git checkout -b x && git checkout .",
        "git branch -a; git branch old -D",
        "git -C 'my repo' restore .",
        "git -C $(dirname $x) restore .",
        "${GIT:-git} reset --hard",
        "git \\\n stash \\\n drop",
    ],
)
def test_a_wipe_beside_harmless_text_reaches_the_parser(line):
    assert may_wipe(line, has_linked_worktrees=False)


def test_rm_matters_only_where_there_are_linked_worktrees():
    assert [may_wipe("rm -fr ../x", has_linked_worktrees=it) for it in (True, False)] == [True, False]


def test_nothing_is_written_to_the_repository(repo):
    def files():
        return {
            it: it.read_bytes() for it in repo.root.rglob("*") if it.is_file() and "tipstaff" not in str(it)
        }

    repo.write("a.txt", "stashed")
    repo.git("stash")
    for name in ("a.txt", "new.txt", ".env"):
        repo.write(name, "edit")
    before = files()
    assert risks(repo, "git checkout a.txt; git clean -fdx --no-dry-run -e --force; git stash clear").saves
    assert at_end(repo.root)
    assert files() == before


def test_the_reason_holds_nothing_that_the_user_wrote(repo):
    repo.write("a.txt", "edit")
    repo.git("config", "alias.secret", "reset --har --secret")
    assert only_save(repo, "git secret; git checkout a.txt secret").reason == "git reset --hard, git checkout"


def test_the_kept_commit_is_one_that_outlasts_the_line(repo):
    first, second = repo.git("rev-parse", "HEAD"), repo.commit()
    assert only_save(repo, "git reset --hard HEAD~1").kept_commits == [first]
    add_remote(repo)
    assert not risks(repo, "git reset --hard HEAD~1").saves
    assert only_save(repo, "git reset --hard HEAD~1 && git push -f").kept_commits == [first]
    repo.commit()
    assert only_save(repo, "git reset --hard HEAD~2").kept_commits == [second]


def test_a_file_is_saved_with_its_staged_version_even_if_that_stays(repo):
    repo.write("a.txt", "staged")
    repo.git("add", "a.txt")
    repo.write("a.txt", "edit")
    assert [it.path for it in only_save(repo, "git restore a.txt").index] == ["a.txt"]


def test_a_wipe_is_found_from_outside_any_repository(repo):
    repo.write("a.txt", "edit")
    assert not at_risk_of_command("git reset --hard", str(repo.root.parent), trunk_of).saves
    ((found, _),) = at_risk_of_command("git -C repo reset --hard", str(repo.root.parent), trunk_of).saves
    assert Path(found.root) == repo.root


def test_what_could_not_be_looked_at_is_a_problem(repo):
    repo.write("a.txt", "edit")
    assert "no time" in risks(repo, "git reset --hard", time.monotonic() - 1).problems[0]
    repo.write(".git/index", "damaged")
    assert "cannot be read" in risks(repo, "git reset --hard").problems[0]


@pytest.mark.parametrize(
    "line",
    [
        "git",
        "git -C",
        "git checkout -B",
        "git checkout '' -- ''",
        "git checkout -- /elsewhere ':(nonsense)x'",
        "git clean -fxX; git clean -f -e",
        "git reset --hard -- \0 \ud800",
        "git checkout \ud800; cd \ud800; git clean -f",
        "git -c alias.x=x x; git -c 'alias.y=!git y' y",
        f"git stash drop {'9' * 5000}; cd {'x' * 5000}; git worktree remove",
        "cd; popd; cd -; rm -r '' -",
    ],
    ids=lambda it: ascii(it[:40]),
)
def test_a_line_that_git_would_refuse_is_no_fault(repo, line):
    found = risks(repo, line)
    assert (found.saves, found.problems) == ([], [])


def test_a_main_checkout_ends_with_a_save_only_for_uncommitted_work(repo):
    repo.write(".env", "KEY=1")
    (repo.root / "a.txt").unlink()
    assert at_end(repo.root) is None
    repo.write("new.txt", "new")
    wanted = at_end(repo.root)
    assert (wanted.reason, wanted.paths, wanted.ignored) == ("end of session", ["a.txt", "new.txt"], [])


def test_a_linked_worktree_ends_with_a_save_for_ignored_files_but_not_for_rebuilt_ones(repo):
    repo.git("worktree", "add", "-q", "../side")
    repo.write("../side/node_modules/x.js", "built")
    assert at_end(repo.root / "../side") is None
    repo.write("../side/.env", "KEY=1")
    assert ".env" in at_end(repo.root / "../side").ignored


def test_commits_are_saved_at_the_end_until_a_remote_or_the_trunk_has_them(repo):
    add_remote(repo)
    start = repo.git("rev-parse", "HEAD")
    repo.commit("on the trunk")
    assert at_end(repo.root) is None
    repo.git("checkout", "-qb", "topic")
    tip = repo.commit()
    wanted = at_end(repo.root)
    assert (wanted.branch, wanted.tip, wanted.kept_commits) == ("topic", tip, [start])
    repo.git("push", "-q", "origin", "topic")
    assert at_end(repo.root) is None


def test_without_a_trunk_the_main_checkouts_history_is_not_saved_at_the_end(repo):
    repo.git("branch", "-m", "develop")
    assert at_end(repo.root) is None


def test_a_plain_switch_does_not_look_at_every_file(repo, monkeypatch):
    repo.git("branch", "old")
    repo.git("rm", "-q", "a.txt")
    repo.commit()
    monkeypatch.setattr(at_risk_folders, "Holdings", lambda *_: pytest.fail("it looked"))
    assert not risks(repo, "git switch old").saves


def copied_commits(repo, wanted):
    return [it.id for it in save(Repo.discover(str(repo.root)), wanted).objects if it.kind == "commit"]


@pytest.mark.parametrize("limit", ["_MOST_SPARE_COMMITS", "_MOST_SPARE_BYTES"])
def test_history_that_another_branch_holds_is_copied_only_while_it_is_little(repo, monkeypatch, limit):
    add_remote(repo)
    repo.git("switch", "-qc", "develop")
    pushed = repo.commit()
    repo.git("push", "-q", "origin", "develop")
    own = repo.commit()
    repo.write("a.txt", "edit")
    assert copied_commits(repo, at_end(repo.root)) == [own, pushed]

    monkeypatch.setattr(at_risk_commits, limit, 1)
    assert pushed in at_end(repo.root).kept_commits
    assert own not in at_end(repo.root).kept_commits
    assert own not in only_save(repo, "git reset --hard HEAD~1").kept_commits
    assert own in only_save(repo, "git checkout .").kept_commits


def test_without_a_trunk_a_detached_head_that_a_branch_holds_ends_with_no_save(repo):
    repo.git("branch", "-m", "work")
    repo.git("switch", "-q", "--detach")
    assert at_end(repo.root) is None
    repo.commit()
    assert at_end(repo.root)
