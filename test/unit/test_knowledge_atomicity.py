"""The real command, killed before each change that it makes to the disk, and run several times at once."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from support.knowledge import add_candidate, names
from support.sandbox import TIPSTAFF, Sandbox
from tipstaff.cli.main import main
from tipstaff.model.knowledge import CANDIDATES, CURATED, LEDGER_FILE, OUTBOX, SESSIONS


def run(tree, *arguments, kill_at=None, two_disks=False):
    """In a fork, which spares each of many runs its imports. The exit code, or None if it was killed."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return None if code == -signal.SIGKILL else code
    steps, fsync = itertools.count(), os.fsync

    def step():
        if next(steps) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    def watch(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove")) and "/.ai/" in str(details[0]):
            step()

    def refuse_rename(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    try:
        os.chdir(tree.root)
        sys.argv = ["tipstaff", *arguments]
        sys.addaudithook(watch)
        os.fsync = lambda descriptor: (step(), fsync(descriptor))
        os.rename = refuse_rename if two_disks else os.rename
        main()
    except SystemExit as stop:
        os._exit(stop.code)
    finally:
        os._exit(99)


@pytest.fixture
def clone(tmp_path):
    """The trunk, and two worktrees off it."""
    trunk = Sandbox(tmp_path / "clone/trunk")
    trunk.commit()
    for name in ("one", "two"):
        trunk.git("worktree", "add", "--quiet", f"../{name}")
    return trunk, Sandbox(tmp_path / "clone/one"), Sandbox(tmp_path / "clone/two")


def after_each_kill(tree, *arguments, **options):
    """Yields with the clone as each possible kill leaves it."""
    folder = tree.root.parent
    saved = shutil.copytree(folder, folder.with_name("saved"))
    for step in itertools.count():
        if (code := run(tree, *arguments, kill_at=step, **options)) is not None:
            assert code == 0
            assert step >= 4
            return
        yield
        shutil.rmtree(folder)
        shutil.copytree(saved, folder)


def everywhere(clone, folder):
    return sorted(name for tree in clone for name in names(tree.root, folder))


def ledger(tree):
    return [json.loads(line) for line in (tree.root / LEDGER_FILE).read_text().splitlines()]


def note(tree, *texts):
    for text in texts:
        assert run(tree, "knowledge", "note", text) == 0


def assert_each_once(clone, candidates, sessions):
    for folder, number in ((CANDIDATES, candidates), (SESSIONS, sessions), (OUTBOX, 0)):
        found = everywhere(clone, folder)
        assert len(found) == len(set(found)) == number, found
    lines = [line for tree in clone if (tree.root / LEDGER_FILE).exists() for line in ledger(tree)]
    logged = " ".join(line.get("paths", "") for line in lines)
    assert all(name in logged for name in everywhere(clone, CANDIDATES))


@pytest.mark.parametrize("where", [0, 1], ids=["on the trunk", "off it"])
def test_a_killed_end_loses_and_doubles_nothing(clone, where):
    trunk, one, two = clone
    note(clone[where], "First", "Second")
    for _ in after_each_kill(clone[where], "episode", "end"):
        assert run(two, "derive") == run(clone[where], "episode", "end") == run(one, "derive") == 0
        assert_each_once(clone, candidates=2, sessions=1)
        assert run(one, "watch") == run(two, "watch") == 0
        assert trunk.git("status", "--porcelain") == ""


@pytest.mark.parametrize("two_disks", [False, True])
def test_a_killed_carry_is_finished_by_another_worktree(clone, two_disks):
    trunk, one, two = clone
    note(trunk, "First", "Second")
    assert run(trunk, "episode", "end") == 0
    waiting = sorted(path.read_bytes() for path in (trunk.root / OUTBOX).rglob("*.md"))
    for _ in after_each_kill(one, "derive", two_disks=two_disks):
        assert run(two, "derive") == run(one, "derive") == run(trunk, "derive") == 0
        assert_each_once(clone, candidates=2, sessions=1)
        assert sorted(path.read_bytes() for path in trunk.root.parent.glob("*/.ai/repo/**/*.md")) == waiting


def test_what_a_killed_derive_wrote_is_not_written_again_on_another_branch(clone):
    _, one, _ = clone
    note(one, "First")
    for _ in after_each_kill(one, "derive"):
        committed = [name for name in names(one.root, ".ai/repo") if name.endswith(".md")]
        one.commit()
        one.git("switch", "--quiet", "--create", "next", "main")
        assert run(one, "derive") == 0
        found = committed + names(one.root, ".ai/repo")
        assert len(found) == len(set(found)) == 2


@pytest.mark.parametrize(
    ("decision", "folder"), [(("promote", "--evidence"), CURATED), (("reject", "--reason"), CANDIDATES)]
)
def test_a_killed_decision_leaves_one_sound_record(clone, decision, folder):
    _, one, _ = clone
    add_candidate(one, "a")
    command = ("knowledge", *decision, "Because.", "a")
    for _ in after_each_kill(one, *command):
        assert len(list(one.root.rglob("a.md"))) == 1
        assert run(one, "watch") == 0
        assert run(one, *command) in (0, 10)
        assert names(one.root, ".ai/repo") == ["a.md"]
        assert (one.root / folder / "a.md").read_text().count("Because.") == 1


def at_once(calls):
    processes = [
        subprocess.Popen([TIPSTAFF, *arguments], cwd=tree.root, stdout=subprocess.DEVNULL)
        for tree, *arguments in calls
    ]
    return sorted(process.wait() for process in processes)


def test_worktrees_at_once_lose_and_double_nothing(clone):
    trunk = clone[0]
    notes = [(tree, "knowledge", "note", f"Note {n}") for tree in clone for n in range(2)]
    assert at_once(notes) == [0] * 6
    decision = ledger(trunk)[-1]
    with open(trunk.root / LEDGER_FILE, "a") as file:
        file.writelines(json.dumps(decision | {"decision": f"More {n}"}) + "\n" for n in range(200))
    assert run(trunk, "derive") == 0
    assert at_once([(tree, "episode", "end") for tree in clone * 2]) == [0] * 6
    assert_each_once(clone, candidates=206, sessions=3)


def test_of_two_decisions_at_once_one_wins(repo):
    add_candidate(repo, "a")
    calls = [("promote", "a", "--evidence", "Yes."), ("reject", "a", "--reason", "No.")] * 2
    assert at_once([(repo, "knowledge", *call) for call in calls]) == [0, 10, 10, 10]
    assert len(ledger(repo)) == 1
