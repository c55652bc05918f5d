"""What the listing, the findings and `usage` say of a branch that has partly landed, or was taken out."""

import pytest

from support.agent_logs import Claude, spent, time, write
from support.branches import commit, land, numbered, start
from support.listing import clone
from support.pulls import PAGE, RETRY, TRY
from support.trackers import alarms
from tipstaff.views.branches import branch_rows

NAME = "claude/work"
STRANDED = "tipstaff.stranded-work"
LONG_AGO = -20 * 86_400
"""In seconds from the start of the logs, as every time here is."""


@pytest.fixture
def repo(repo):
    start(repo).git("branch", NAME)
    return repo


@pytest.fixture
def turn(repo, home):
    log = home / ".claude/projects/p/s1.jsonl"
    return lambda tokens, at: write(log, Claude(repo.root, branch=NAME).answer(tokens, LONG_AGO + at))


def work(repo, commits, at):
    repo.git("switch", "--quiet", NAME)
    for files in commits:
        commit(repo, files, f"Change {', '.join(files)}", time(LONG_AGO + at))
    repo.git("switch", "--quiet", "main")


def squash(repo, at):
    repo.git("merge", "--quiet", "--squash", NAME)
    return repo.commit("Land it", time(LONG_AGO + at))


def test_ten_squashed_commits_and_one_more_are_one_commit_and_its_cost(repo, turn):
    turn(900_000, 0)
    work(repo, [{f"part{number}.py": f"{number}\n"} for number in range(10)], 100)
    turn(90_000, 150)
    arrival = squash(repo, 200)
    turn(10_000, 300)
    work(repo, [{"part3.py": None}], 400)

    (row,) = branch_rows(repo.context())
    assert (row.state, row.reason) == ("stranded", f"landed as {arrival[:8]}, with 1 commit since")
    assert (row.commits, row.unlanded_commits, row.tokens, row.landed_as) == (11, 1, 10_000, arrival)
    finding = alarms(repo, STRANDED)[NAME]
    assert (
        f"not landed: 1 commit to part3.py; its earlier commits landed as {arrival[:8]};"
        " it cost 10,000 tokens (about $0.03 at list prices)"
    ) in finding.message
    assert (finding.cost, finding.evidence["commits"], finding.evidence["files"]) == (10_000, 1, ["part3.py"])
    assert len(repo.git("rev-list", finding.fix.split()[-1]).split()) == 1
    assert spent(repo, "branch") == {NAME: 1_000_000}
    assert spent(repo, "outcome") == {"landed": 990_000, "stranded": 10_000}
    header, line, _ = repo.run("branches", "--now", time(0), expect=0).out.splitlines()
    assert "COMMITS" in header and line.split()[6:8] == ["1", "10,000"]


def test_work_that_went_on_before_the_landing_costs_from_the_last_landed_commit(repo, turn):
    turn(900, 0)
    work(repo, [TRY], 100)
    turn(90, 100.5)
    turn(9, 101)
    work(repo, [PAGE], 200)
    commit(repo, TRY, "Land the first", time(LONG_AGO + 300))
    assert spent(repo, "outcome") == {"landed": 990, "stranded": 9}


def test_an_uncommitted_file_costs_only_what_came_after_the_landing(repo, turn):
    turn(900, 0)
    work(repo, [TRY], 100)
    squash(repo, 200)
    turn(9, 300)
    assert spent(repo, "outcome") == {"landed": 909}
    repo.git("worktree", "add", "--quiet", "../tree", NAME)
    repo.write("../tree/draft.txt", "draft")
    assert spent(repo, "outcome") == {"landed": 900, "active": 9}


def test_work_that_was_taken_out_is_called_that_and_is_not_stranded(repo, turn):
    turn(900, 0)
    work(repo, [TRY], 100)
    assert NAME in alarms(repo, STRANDED)
    squash(repo, 200)
    commit(repo, {"app.py": numbered()}, "Fix the build")
    assert spent(repo, "outcome") == {"reverted": 900}
    assert alarms(repo, STRANDED) == {}


def test_a_branch_that_landed_on_its_own_base_is_not_told_to_land_on_the_trunk(repo, turn):
    turn(900, 0)
    repo.git("switch", "--quiet", "--create", "v1.x")
    commit(repo, PAGE)
    repo.git("branch", "--force", NAME)
    work(repo, [TRY], 100)
    finding = alarms(repo, STRANDED)[NAME]
    assert (finding.evidence["base"], finding.evidence["files"]) == ("v1.x", ["app.py"])
    repo.git("switch", "--quiet", "v1.x")
    land(repo, NAME)
    repo.git("switch", "--quiet", "main")
    assert alarms(repo, STRANDED) == {}
    assert spent(repo, "outcome") == {"landed": 900}


def test_a_row_has_these_fields_and_describes_the_copy_with_unlanded_work(repo):
    work(repo, [PAGE], 100)
    ours = clone(repo)
    ours.git("switch", "--quiet", "--create", NAME, "main")
    commit(ours, RETRY)
    ours.git("switch", "--quiet", "main")
    land(ours, NAME)
    (row,) = ours.run("branches", "--json", "--now", time(0), expect=0).rows
    expected = {
        "branch": NAME,
        "state": "stranded",
        "reason": "",
        "task": None,
        "worktree": None,
        "dirty": False,
        "last_at": time(LONG_AGO + 100),
        "tokens": 0,
        "unpriced_tokens": 0,
        "commits": 1,
        "pushed": False,
        "remotes": ["origin"],
        "landed_as": None,
    }
    assert {field: row[field] for field in expected} == expected and not row["usd"]
