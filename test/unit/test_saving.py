"""What a worktree holds, and how that is saved."""

import errno
import json
import os
import stat
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tipstaff.errors import BadInput, Unavailable
from tipstaff.git.repo import Repo
from tipstaff.model.saved import COMMITS, LeftOut, Stash
from tipstaff.tidy.git_objects import return_objects
from tipstaff.tidy.holdings import read_holdings
from tipstaff.tidy.saving import ToSave, save, whole_worktree
from tipstaff.tidy.store import SavedStore


@pytest.fixture
def repo(repo):
    repo.write(".gitignore", ".env\n*.db\nbuild/\nnode_modules/\n")
    repo.write("a.txt", "one\n")
    repo.write("src/b.txt", "two\n")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Start")
    return repo


def store_of(repo):
    return SavedStore(Repo.discover(str(repo.root)))


def save_all(repo, session="", **options):
    holdings = read_holdings(str(repo.root))
    wanted = ToSave(reason="prune", session=session, branch="main", tip=holdings.head)
    wanted.kept_commits = [holdings.head]
    return save(holdings.repo, whole_worktree(wanted, holdings), **options)


def saved_bytes(repo, work):
    store = store_of(repo)
    return {it.path: Path(store.file_path(it.digest)).read_bytes() for it in work.files if it.kind == "file"}


def contents(repo):
    return sorted(it.read_bytes() for it in Path(store_of(repo).folder).glob("content/*"))


def age(repo, work, days):
    file = Path(store_of(repo).folder, f"{work.id}.json")
    at = datetime.now(UTC) - timedelta(days=days)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"at": at.isoformat()}))


def soon():
    return time.monotonic() + 600


def test_each_kind_of_file_is_saved_as_it_is(repo):
    odd = os.fsdecode(b"caf\xe9\n'x")
    repo.write("a.txt", "edited\r\n")
    repo.write(odd, b"\0\xff")
    repo.write(".env", "KEY=1").chmod(0o600)
    repo.write("build/deep/out.bin", "built")
    (repo.root / "build/deep").chmod(0o700)
    (repo.root / "src/b.txt").unlink()
    (repo.root / "link").symlink_to("/nowhere")
    (repo.root / "empty/inner").mkdir(parents=True)
    os.mkfifo(repo.root / "build/pipe")

    work = store_of(repo).load(save_all(repo).id)

    files = {it.path: it for it in work.files}
    assert saved_bytes(repo, work) == {
        "a.txt": b"edited\r\n",
        odd: b"\0\xff",
        ".env": b"KEY=1",
        "build/deep/out.bin": b"built",
    }
    assert (files[".env"].mode, files["build/deep"].mode) == (0o600, 0o700)
    assert (files["link"].target, files["src/b.txt"].kind) == ("/nowhere", "absent")
    assert files["empty/inner"].kind == "folder"
    assert [it.path for it in work.files if it.ignored] == [
        ".env",
        "build",
        "build/deep",
        "build/deep/out.bin",
    ]
    assert not work.left_out


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_seen(repo, flag):
    repo.git("update-index", flag, "a.txt", "src/b.txt")
    repo.write("a.txt", "hidden\n")
    index = (repo.root / ".git/index").read_bytes()

    assert read_holdings(str(repo.root)).uncommitted == ["a.txt"]
    assert (repo.root / ".git/index").read_bytes() == index


def test_what_git_never_lists_is_saved_with_a_whole_worktree(repo):
    repo.root.chmod(0o755)
    (repo.root / "a.txt").chmod(0o600)
    (repo.root / "src").chmod(0o700)
    repo.write("src/.git/notes", "not a repository")

    work = save_all(repo)

    assert saved_bytes(repo, work) == {"a.txt": b"one\n", "src/.git/notes": b"not a repository"}
    assert {it.path: it.mode for it in work.files}["src"] == 0o700


def test_rebuilt_folders_are_named_and_not_saved(repo):
    repo.write(".git/info/exclude", "target/\nvenv/\n")
    for path in ("node_modules/x.js", "build/node_modules/y.js", "src/__pycache__/z.pyc", ".venv/lib/m.py"):
        repo.write(path, "rebuilt")
    repo.write(".venv/.gitignore", "*")
    repo.write("rust/Cargo.toml", "[package]")
    repo.write("rust/target/debug/app", "rebuilt")
    repo.write("target/list.csv", "mine")
    repo.write("venv/notes.txt", "mine too")

    work = save_all(repo)

    assert sorted(saved_bytes(repo, work)) == ["rust/Cargo.toml", "target/list.csv", "venv/notes.txt"]
    left = [".venv", "build/node_modules", "node_modules", "rust/target", "src/__pycache__"]
    assert list(work.left_out) == [LeftOut(path, "rebuilt") for path in left]


def test_work_in_a_tracked_folder_with_a_rebuilt_name_is_saved(repo):
    repo.write("node_modules/patched/index.js", "committed")
    repo.git("add", "-f", "node_modules")
    repo.git("commit", "-qm", "Vendor it")
    repo.write("node_modules/patched/index.js", "edited")
    repo.write("node_modules/patched/new.js", "new")

    assert sorted(saved_bytes(repo, save_all(repo)).values()) == [b"edited", b"new"]


def test_a_link_in_place_of_a_folder_is_not_followed(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/b.txt").write_text("someone else's")
    (repo.root / "src/b.txt").unlink()
    (repo.root / "src").rmdir()
    (repo.root / "src").symlink_to(tmp_path / "outside")

    work = save_all(repo)

    assert [(it.path, it.kind) for it in work.files] == [("src", "link"), ("src/b.txt", "absent")]


def test_a_worktree_inside_is_named_and_not_saved(repo):
    repo.git("worktree", "add", "-q", "build/trees/inner")
    repo.git("worktree", "add", "-q", "beside")

    holdings = read_holdings(str(repo.root))

    assert (sorted(holdings.worktrees), holdings.uncommitted) == (["beside", "build/trees/inner"], [])
    assert saved_bytes(repo, save_all(repo)) == {}


def test_equal_work_and_equal_content_are_stored_once(repo):
    repo.write("new.txt", "same")
    repo.write(".env", "same")
    repo.git("add", "new.txt")
    first, again = save_all(repo, "s1"), save_all(repo, "s2")
    repo.write("more.db", "other")
    later = save_all(repo)

    assert (first.id, again.sessions) == (again.id, ("s1", "s2"))
    assert [it.id for it in store_of(repo).listing(datetime.now(UTC)).saves] == [later.id, first.id]
    assert contents(repo) == [b"other", b"same"]


def test_a_damaged_copy_is_not_relied_on(repo):
    repo.write(".env", "KEY=1")
    Path(store_of(repo).file_path(save_all(repo).files[0].digest)).write_text("KEY=2")

    assert saved_bytes(repo, save_all(repo)) == {".env": b"KEY=1"}


def test_saved_work_is_private_and_outside_gits_objects(repo):
    repo.write(".env", "KEY=1")
    before = repo.git("count-objects"), repo.git("for-each-ref")
    mask = os.umask(0)
    try:
        save_all(repo)
    finally:
        os.umask(mask)

    folder = repo.root / ".git/tipstaff/saved"
    assert {stat.S_IMODE(it.stat().st_mode) for it in (folder, *folder.rglob("*"))} == {0o600, 0o700}
    assert (repo.git("count-objects"), repo.git("for-each-ref")) == before


def collect_garbage(repo):
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")


def commit_on(repo, branch, name):
    repo.git("switch", "-qC", branch)
    repo.write(name, name)
    repo.git("add", name)
    repo.git("commit", "-qm", name)
    return repo.git("rev-parse", "HEAD")


def test_commits_stashes_and_staged_files_outlast_garbage_collection(repo):
    trunk, tip = repo.git("rev-parse", "HEAD"), commit_on(repo, "topic", "work.txt")
    repo.write("a.txt", "stashed")
    repo.git("stash", "-q")
    repo.write("a.txt", "only staged")
    repo.git("add", "a.txt")
    repo.git("config", "branch.topic.remote", "origin")
    repo.git("config", "branch.topic.2.remote", "another branch's")
    holdings, stash = read_holdings(str(repo.root)), Stash(repo.git("rev-parse", "stash"), "WIP")
    wanted = ToSave(reason="prune", branch="topic", tip=tip, stashes=[stash], kept_commits=[trunk])
    work = save(holdings.repo, whole_worktree(wanted, holdings))
    for line in ("reset -q --hard", "stash clear", "switch -q main", "branch -qD topic"):
        repo.git(*line.split())
    collect_garbage(repo)
    assert holdings.repo.commit(tip) is None

    return_objects(holdings.repo, store_of(repo), work)

    assert repo.git("show", f"{tip}:work.txt") == "work.txt"
    assert repo.git("show", f"{stash.commit}:a.txt") == "stashed"
    assert repo.git("show", work.index[0].object) == "only staged"
    assert work.branch_settings == (("remote", "origin"),)
    assert b"two\n" not in contents(repo)


@pytest.mark.parametrize("was_saved", [True, False])
def test_history_that_was_thrown_away_later_comes_from_its_own_save(repo, was_saved):
    git, start = Repo.discover(str(repo.root)), repo.git("rev-parse", "HEAD")
    lower, upper = commit_on(repo, "main", "lower.txt"), commit_on(repo, "topic", "upper.txt")
    work = save(git, ToSave(reason="prune", branch="topic", tip=upper, kept_commits=[lower]))
    if was_saved:
        save(git, ToSave(reason="git reset --hard", branch="main", tip=lower, kept_commits=[start]))
    for line in (f"switch -qC main {start}", "branch -qD topic"):
        repo.git(*line.split())
    collect_garbage(repo)

    if was_saved:
        return_objects(git, store_of(repo), work)
        assert repo.git("show", f"{upper}:lower.txt") == "lower.txt"
    else:
        with pytest.raises(Unavailable, match="no longer has"):
            return_objects(git, store_of(repo), work)


def test_without_a_deadline_it_is_all_or_nothing(repo):
    repo.write(".env", "KEY=1")
    repo.write("big.db", "x" * 100)

    work = save_all(repo, most_bytes=50)

    assert work.missed == [LeftOut("big.db", "too_large")]
    assert (store_of(repo).ids(), contents(repo)) == ([], [])


def test_with_a_deadline_a_persons_work_is_the_last_to_be_left_out(repo):
    repo.write("a.txt", "e" * 40)
    repo.write(".env", "KEY=1")
    for number in range(20):
        repo.write(f"build/{number}", str(number))

    work = save_all(repo, most_bytes=45, deadline=soon())

    assert sorted(saved_bytes(repo, store_of(repo).load(work.id))) == [".env", "a.txt"]
    assert work.missed == [LeftOut("build", "too_large")]


def test_what_the_time_did_not_reach_is_named(repo):
    trunk, tip = repo.git("rev-parse", "HEAD"), commit_on(repo, "topic", "work.txt")
    wanted = ToSave(reason="x", tip=tip, kept_commits=[trunk], worktree=str(repo.root), paths=["a.txt"])

    work = save(Repo.discover(str(repo.root)), wanted, deadline=time.monotonic() - 1)

    assert work.missed == [LeftOut(COMMITS, "out_of_time"), LeftOut("a.txt", "out_of_time")]


def test_a_full_disk_is_named_and_leaves_no_piece_behind(repo, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    repo.write(".env", "KEY=1")
    monkeypatch.setattr(os, "replace", full)

    assert save_all(repo).missed == [LeftOut(".env", "no_space")]
    with pytest.raises(Unavailable, match="No space left"):
        save_all(repo, deadline=soon())
    assert sorted(os.listdir(store_of(repo).folder)) == ["content", "lock"]
    assert contents(repo) == []


def test_expiry_deletes_only_what_no_newer_save_needs(repo):
    repo.write(".env", "shared")
    repo.write("x.db", "old")
    age(repo, save_all(repo), 31)
    repo.write("x.db", "new")
    age(repo, kept := save_all(repo), 29)
    store = store_of(repo)
    assert [it.id for it in store.listing(datetime.now(UTC)).saves] == [kept.id]

    with store.in_use():
        store.expire()
        assert len(store.ids()) == 2
    store.expire(datetime.now(UTC) + timedelta(days=400))

    assert (store.ids(), contents(repo)) == ([kept.id], [b"new", b"shared"])


def test_saving_again_starts_the_thirty_days_again(repo):
    repo.write(".env", "KEY=1")
    age(repo, save_all(repo), 31)
    work = save_all(repo)

    store_of(repo).expire()

    assert store_of(repo).ids() == [work.id]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "not JSON"),
        (lambda text: text.replace('"version":1', '"version":2'), "has format 2; upgrade tipstaff"),
        (lambda text: text.replace('"kind":"file"', '"kind":7'), "not a list of saved work"),
    ],
)
def test_a_list_that_cannot_be_read_is_named_and_keeps_its_content(repo, damage, cause):
    repo.write(".env", "first")
    file = Path(store_of(repo).folder, f"{save_all(repo).id}.json")
    file.write_text(damage(file.read_text()))
    repo.write(".env", "second")
    good = save_all(repo)
    repo.write(".env", "expired")
    age(repo, save_all(repo), 31)

    store_of(repo).expire()

    saves, (problem,) = store_of(repo).listing(datetime.now(UTC))
    assert [it.id for it in saves] == [good.id]
    assert problem.message.startswith(f"{file}:1: {cause}")
    assert contents(repo) == [b"first", b"second"]


def test_an_id_cannot_lead_out_of_the_store(repo):
    repo.write(".git/tipstaff/other.json", "{}")
    (repo.root / ".git/tipstaff/saved").mkdir()

    with pytest.raises(BadInput, match="nothing is saved"):
        store_of(repo).load("../other")
