"""A new commit on the base reopens the answers that it bears on, and no others."""

import shutil
import sys

import pytest

from support.branches import branch, commit, land, numbered, revert, start
from support.listing import listed, states
from support.pulls import PAGE, RETRY, SCHEMA, TRY, push
from tipstaff.git.landing import base
from tipstaff.system import progress

LIB = {"lib.py": numbered(l1="# lib", l5="five")}


@pytest.fixture
def repo(repo):
    start(repo)
    branch(repo, "open", LIB), branch(repo, "landed", TRY), branch(repo, "partly", SCHEMA)
    land(repo, "landed"), land(repo, "partly", message="Land the schema")
    push(repo, "partly", PAGE)
    commit(repo, {"NEWS": "second\n"})
    return repo


@pytest.fixture
def look_again(repo, monkeypatch):
    """Gives the state of each branch that is searched for again. A cold run must agree about all of them."""
    searched = []

    def counting(label, asks):
        searched.extend(ask.tip.commit for ask in asks)
        return asks

    def look():
        searched.clear()
        warm = listed(repo)
        again = {name: it.state for name, it in warm.items() if it.tip in searched}
        shutil.rmtree(repo.root / ".git/tipstaff-cache")
        assert listed(repo) == warm
        return again

    monkeypatch.setattr(base, "counting", counting)
    assert len(look()) == 3
    return look


def test_nothing_is_searched_again_for_a_commit_that_touches_other_files(repo, look_again):
    assert look_again() == {}
    commit(repo, {"NEWS": "third\n", "new.py": "new\n"})
    assert look_again() == {}


def test_only_a_branch_that_moved_is_searched_again(repo, look_again):
    push(repo, "landed", RETRY)
    assert look_again() == {"landed": "active"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (LIB, {"open": "landed"}),
        ({"lib.py": numbered(l1="# lib", l25="theirs")}, {"open": "active"}),
        (PAGE, {"partly": "landed"}),
        ({"app.py": numbered(l25="later")}, {"landed": "active"}),
        (RETRY, {}),
    ],
    ids=["lands one", "edits its file", "lands a remainder", "takes one out", "reworks one"],
)
def test_a_commit_reopens_the_answers_that_it_bears_on(repo, look_again, files, expected):
    commit(repo, files)
    assert look_again() == expected


@pytest.mark.parametrize("merged", ["work", "work~"])
def test_a_merge_that_changes_no_file_is_seen(repo, look_again, merged):
    branch(repo, "work", {}, {"notes": "notes\n"})
    look_again()
    repo.git("merge", "--quiet", "--strategy=ours", "--no-edit", merged)
    assert list(look_again()) == ["work"]


@pytest.mark.parametrize(("how", "message"), [("merge", "Fix the build"), ("squash", 'Revert "Land both"')])
def test_the_loss_of_a_part_that_had_landed_is_seen(repo, look_again, how, message):
    branch(repo, "work", {"a": "a\n", "b": "b\n"})
    land(repo, "work", how, "Land both")
    push(repo, "work", {"c": "c\n"})
    look_again()
    commit(repo, {"b": None}, message)
    assert "work" in look_again()
    assert not listed(repo)["work"].landed_as


def test_a_revert_by_name_is_seen_and_so_is_its_own(repo, look_again):
    commit(repo, RETRY, 'Revert "Land it"')
    found = look_again()
    assert (found["landed"], "open" in found) == ("active", False)
    revert(repo)
    assert look_again()["landed"] == "landed"


def test_an_answer_follows_its_files_through_a_rename(repo, look_again):
    commit(repo, {"app.py": None, "src/app.py": TRY["app.py"]})
    commit(repo, {"lib.py": None, "src/lib.py": numbered(l1="# lib")})
    assert look_again() == {"open": "active", "landed": "landed"}
    commit(repo, {"src/app.py": numbered(l25="later"), "src/lib.py": LIB["lib.py"]})
    assert look_again() == {"open": "landed", "landed": "active"}


def test_a_trunk_that_was_reset_keeps_no_answer(repo, look_again):
    repo.git("reset", "--quiet", "--hard", "open~")
    assert look_again() == {"open": "active", "landed": "active", "partly": "active"}


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_search_shows_its_progress_on_a_terminal_only(repo, monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    states(repo)
    steps = "".join(f"\r\x1b[KLooking for what has landed: {done}%" for done in (33, 67, 100))
    assert capsys.readouterr() == ("", f"{steps}\r\x1b[K" if is_terminal else "")
