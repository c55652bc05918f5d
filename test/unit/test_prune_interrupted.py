"""`prune` while others change things, when it is killed, and when the disk is full."""

import errno
import json
import os
import select
import shutil
import subprocess
from contextlib import ExitStack
from itertools import count

import pytest

from support.agent_logs import Claude, write
from support.branches import commit, revert
from support.pruning import ago, landed, local_branches, prune, tree, with_landed_work
from support.sandbox import TIPSTAFF
from tipstaff.cli.app import run_app
from tipstaff.git.repo import Repo
from tipstaff.model.branches import Landing
from tipstaff.records import folder_use
from tipstaff.records.prune_standings import Standings
from tipstaff.tidy.prune import pruning, removal
from tipstaff.tidy.store import SavedStore

_KILLING_GIT = """#!/bin/sh
case "$*" in *update-ref*) kill -s KILL -- -$PPID; {git} "$@"; echo > "${{0%/*}}/ended"; exit;; esac
exec {git} "$@"
"""


class Killed(BaseException):
    """Nothing in the removal catches this, as nothing would a signal."""


@pytest.fixture
def repo(repo):
    return with_landed_work(repo)


@pytest.fixture
def apply(repo, monkeypatch, capsys):
    def in_this_process(*names):
        monkeypatch.chdir(repo.root)
        run_app(["prune", "--apply", "--json", *names], "prune")
        return {row["branch"]: row for row in map(json.loads, capsys.readouterr().out.splitlines())}

    return in_this_process


def after_the_first_save(monkeypatch, change):
    real, changes = pruning.save, [change]

    def save(*arguments, **options):
        work = real(*arguments, **options)
        while changes:
            changes.pop()()
        return work

    monkeypatch.setattr(pruning, "save", save)


def leftovers(repo):
    folders = (repo.root.parent, repo.root / ".git/tipstaff/pruning", repo.root / ".git/worktrees")
    return [it.name for folder in folders for it in folder.glob("*") if it != repo.root]


def saved_secrets(repo):
    store = SavedStore(Repo.discover(str(repo.root)))
    files = (it for id in store.ids() for it in store.load(id).files)
    return [it.path for it in files if store.has_intact(it.digest)]


@pytest.mark.parametrize(
    "script",
    [
        "echo KEY=2 > .env",
        "echo x > new.py",
        "git worktree lock .",
        "git update-ref refs/heads/work main",
        "git -C ../repo update-ref refs/heads/work main",
        "git -C ../repo switch --ignore-other-worktrees work",
    ],
)
def test_a_change_after_the_save_keeps_everything(repo, apply, monkeypatch, script):
    folder = tree(repo).root
    after_the_first_save(monkeypatch, lambda: subprocess.run(["sh", "-ec", script], cwd=folder, check=True))
    assert apply()["work"]["status"] == "kept"
    assert tree(repo).git("branch", "--show-current") == "work"
    assert "work" in local_branches(repo)
    assert leftovers(repo) == ["work", "work"]


@pytest.mark.parametrize("change", ["revert", "commit", "session"])
def test_each_removal_goes_by_the_facts_of_its_own_moment(repo, apply, monkeypatch, home, change):
    later = landed(repo, "zeta")
    changes = {
        "revert": lambda: revert(repo),
        "commit": lambda: commit(later, {"more.py": "x\n"}),
        "session": lambda: write(home / ".claude/projects/p/s1.jsonl", Claude(later.root).answer(5, ago(0))),
    }
    monkeypatch.setattr(folder_use, "_REREAD_AFTER", 0)
    after_the_first_save(monkeypatch, changes[change])
    assert [row["status"] for row in apply().values()] == ["done", "kept"]


def test_the_last_check_keeps_what_the_search_wrongly_calls_landed(repo, apply, monkeypatch):
    landed(repo, "zeta")

    def all_have_landed(self, base, commit):
        return {tip: Landing("landed") for tip, _ in self._listed.values()}

    monkeypatch.setattr(Standings, "_search_strictly", all_have_landed)
    after_the_first_save(monkeypatch, lambda: revert(repo))
    assert apply()["zeta"]["reason"] == "merging it would still change main"


def failing_at(monkeypatch, step, error):
    """Makes one of the removal's changes to the disk raise the error, and gives the list of those tried."""
    tried, real_remove = [], pruning.remove

    def counted(function):
        def call(*arguments, **options):
            tried.append(arguments)
            if len(tried) == step:
                raise error
            return function(*arguments, **options)

        return call

    def remove(*arguments):
        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "unlink", "rmdir"):
                patch.setattr(os, name, counted(getattr(os, name)))
            patch.setattr(removal, "run_git", counted(removal.run_git))
            return real_remove(*arguments)

    monkeypatch.setattr(pruning, "remove", remove)
    return tried


@pytest.mark.parametrize("error", [Killed(), OSError(errno.ENOSPC, "No space left on device")], ids=repr)
def test_after_a_failure_at_any_step_nothing_is_lost_and_the_next_run_finishes(repo, apply, error):
    repo.git("config", "branch.work.description", "Words")
    place = repo.root.parent
    subprocess.run(["cp", "-a", place, copy := f"{place}-copy"], check=True)
    # The later steps only delete one file after another.
    for step in (it for it in count(1) if it < 8 or it % 4 == 0):
        with pytest.MonkeyPatch.context() as patch:
            tried = failing_at(patch, step, error)
            try:
                apply("work")
            except Killed:
                assert saved_secrets(repo) == [".env"]
        if "work" in local_branches(repo) or leftovers(repo):
            assert apply("work")["work"]["status"] == "done", step
        assert (local_branches(repo), leftovers(repo), saved_secrets(repo)) == ({"main"}, [], [".env"]), step
        assert "Words" not in repo.git("config", "--list")
        if len(tried) < step:
            break
        subprocess.run(["sh", "-ec", 'rm -r "$0"/*; cp -a "$1"/. "$0"', place, copy], check=True)
    assert step > 12


def test_a_folder_that_was_written_to_after_a_kill_comes_back(repo, apply):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        failing_at(patch, 3, Killed())
        apply()
    [aside] = (repo.root / ".git/tipstaff/pruning").glob("*.files")
    (aside / "late.py").write_text("x")
    assert "did not end" in repo.run("prune").err
    assert apply()["work"]["reason"] == "it has uncommitted work: late.py"


def test_a_killed_run_is_finished_even_if_git_has_dropped_the_entry_since(repo, apply):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        failing_at(patch, 3, Killed())
        apply()
    repo.git("worktree", "prune")
    assert [row["status"] for row in apply("work").values()] == ["done", "done"]
    assert (local_branches(repo), leftovers(repo), saved_secrets(repo)) == ({"main"}, [], [".env"])


def test_git_ends_its_step_when_the_whole_group_is_killed(repo):
    shim = repo.write("../bin/git", _KILLING_GIT.format(git=shutil.which("git")))
    shim.chmod(0o755)
    environment = os.environ | {"PATH": f"{shim.parent}:{os.environ['PATH']}"}
    command = [TIPSTAFF, "prune", "--apply"]
    os.mkfifo(ended := shim.parent / "ended")
    assert subprocess.run(command, cwd=repo.root, env=environment, start_new_session=True).returncode == -9
    with open(os.open(ended, os.O_RDWR), "rb", buffering=0) as pipe:
        assert select.select([pipe], [], [], 60)[0]
    assert prune(repo, "--apply", "work")["work"]["reason"] == "an interrupted run had begun on it"
    assert leftovers(repo) == ["bin"]


def test_ctrl_c_puts_the_folder_back_at_once(repo, apply, monkeypatch):
    failing_at(monkeypatch, 3, KeyboardInterrupt())
    apply()
    assert leftovers(repo) == ["work", "work"]


def test_nothing_is_removed_unless_all_of_it_was_saved(repo, apply, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(SavedStore, "add_content", full)
    row = apply()["work"]
    assert (row["status"], row["failed"]) == ("kept", True)
    assert row["reason"].endswith(".env could not be saved: the disk is full")
    assert (tree(repo).root / ".env").exists()


def test_a_damaged_journal_is_named_and_stops_nothing_else(repo):
    repo.write(".git/tipstaff/pruning/abc.journal", "")
    out = repo.run("prune", "--apply", expect=12).out
    assert "abc.journal" in out and "it is damaged" in out and "removed work" in out


def test_a_second_run_waits_for_the_first(repo):
    with removal.only_prune(Repo.discover(str(repo.root)), print):
        second = subprocess.Popen([TIPSTAFF, "prune", "--apply"], cwd=repo.root, stderr=subprocess.PIPE)
        assert b"waiting for another prune" in second.stderr.readline()
        assert "work" in local_branches(repo)
    with second:
        assert second.wait() == 0
    assert local_branches(repo) == {"main"}


def test_a_run_that_has_waited_then_holds_the_lock_itself(repo):
    found, waited = Repo.discover(str(repo.root)), []
    with ExitStack() as first, ExitStack() as second:
        first.enter_context(removal.only_prune(found, print))
        second.enter_context(removal.only_prune(found, first.close))
        with removal.only_prune(found, lambda: waited.append(second.close())):
            assert waited


def test_applying_deletes_the_saves_that_have_expired(repo):
    store = SavedStore(Repo.discover(str(repo.root)))
    id = prune(repo, "--apply")["work"]["saved_id"]
    prune(repo, "--apply", "--now", "2099-01-01T00:00:00Z")
    file = repo.root / f".git/tipstaff/saved/{id}.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"at": "2020-01-01T00:00:00Z"}))
    prune(repo)
    assert store.ids() == [id]
    prune(repo, "--apply")
    assert store.ids() == []
