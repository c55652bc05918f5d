"""A cache never changes a candidate's age, or what its record says."""

import os
import random
import shutil

import pytest

from support.knowledge import add_candidate, record_text
from tipstaff.git.repo import Repo
from tipstaff.knowledge.commit_times import adding_times
from tipstaff.model.knowledge import CANDIDATES
from tipstaff.workspace.cache import Cache


def afresh(repo):
    return adding_times(repo.context(cache=Cache(None)))


@pytest.mark.parametrize("seed", range(3))
def test_ages_are_the_same_with_the_cache_through_merges_switches_and_resets(repo, seed):
    chance = random.Random(seed)
    add_candidate(repo, "first")
    repo.commit()
    branches = ["main", "one", "two"]
    for branch in branches[1:]:
        repo.git("branch", branch)
    for step in range(40):
        # Clocks that go backwards too.
        at = f"2026-{chance.randint(1, 5):02}-{chance.randint(1, 28):02}T00:00:00Z"
        files = sorted((repo.root / CANDIDATES).glob("c*.md"))
        move = chance.choice(["add", "add", "remove", "rename", "other", "switch", "merge", "merge", "reset"])
        if move == "switch":
            repo.git("switch", "--quiet", chance.choice(branches))
        elif move == "merge":
            repo.git("merge", "--quiet", "--no-edit", "-Xno-renames", chance.choice(branches))
        elif move == "reset":
            repo.git("reset", "--quiet", "--hard", repo.git("rev-list", "--max-count=2", "HEAD").split()[-1])
        else:
            if move == "add":
                add_candidate(repo, f"c{step}")
            elif move == "rename" and files:
                files[0].rename(files[0].with_name(f"c{step}.md"))
            elif move == "remove" and files:
                files[-1].unlink()
            repo.commit(at=at)
        assert adding_times(repo.context()) == afresh(repo), (step, move)


def test_a_new_commit_costs_no_second_walk(repo, monkeypatch):
    for name in "ab":
        add_candidate(repo, name)
        repo.commit()
    adding_times(repo.context())
    add_candidate(repo, "c")
    repo.commit()
    calls, output = [], Repo.output
    monkeypatch.setattr(Repo, "output", lambda self, *words: calls.append(words) or output(self, *words))
    assert len(adding_times(repo.context())) == 3
    assert ["--max-count=1" in call for call in calls] == [True, True]


def test_an_edit_that_keeps_size_and_time_and_a_damaged_cache_change_no_answer(repo):
    file = add_candidate(repo, "a")
    repo.commit(at="2026-01-01T00:00:00Z")
    sound = repo.doctor(expect=0).rows
    cache = repo.root / ".git/tipstaff-cache"
    for entry in cache.glob("knowledge*"):
        entry.write_bytes(entry.read_bytes()[:-1] + b"!")
    assert repo.doctor(expect=0).rows == sound
    before = file.stat()
    file.write_text(record_text("a").replace("candidate", "candidatx"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    broken = repo.doctor(expect=10).rows
    shutil.rmtree(cache)
    assert repo.doctor(expect=10).rows == broken
