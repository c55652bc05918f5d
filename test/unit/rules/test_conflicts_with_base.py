"""Which branches `conflicts_with_base` warns of, and that its fix works when it is pasted."""

import shutil
import subprocess

import pytest
from msgspec.structs import replace

from support.branches import OLD, branch, commit, land, numbered, revert, start
from support.records import ago, findings, pull, table, work
from support.sandbox import NOW, Sandbox
from tipstaff.model.prices import Cost
from tipstaff.records import base_conflicts
from tipstaff.records.branches import load_branches

OURS, THEIRS = {"app.py": numbered(l5="ours")}, {"app.py": numbered(l5="theirs")}
ODD = "claude/it's-$(x);&!{a,b}"


@pytest.fixture
def repo(repo):
    return start(repo)


def found(repo):
    return findings("conflicts_with_base", base_conflicts=base_conflicts.load_base_conflicts(repo.context()))


def said(repo):
    return [f"{it.level} {it.subject}" for it in found(repo)]


def clone(repo):
    repo.git("clone", "--quiet", repo.root, "../clone")
    return Sandbox(repo.root.with_name("clone"))


def with_pulls(monkeypatch, *pulls):
    monkeypatch.setattr(base_conflicts, "work_or_empty", lambda _: work(*pulls))


def paste(repo, shell="bash"):
    """Run the one finding's fix, and give what it printed."""
    (finding,) = found(repo)
    done = subprocess.run([shell, "-c", finding.fix], cwd=repo.root, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_only_an_agents_active_work_is_named(repo, monkeypatch):
    for name in ("claude/a", "paid", "person", "develop", "dependabot/x"):
        branch(repo, name, {"app.py": numbered(l5=name)})
    branch(repo, "claude/idle", OURS, at=OLD)
    branch(repo, "claude/apart", {"app.py": numbered(l25="apart")})
    branch(repo, "claude/reverted", {"app.py": numbered(l5="reverted")})
    land(repo, "claude/reverted")
    revert(repo)
    commit(repo, THEIRS)
    costs = dict.fromkeys(("paid", "develop", "dependabot/x"), Cost(5))
    monkeypatch.setattr(base_conflicts, "cost_by_branch", lambda _: costs)
    assert said(repo) == ["WARN claude/a", "WARN paid"]
    assert found(repo)[0].message == "would conflict with main in app.py; 3 commits behind"


@table(
    {
        "on a remote": ((False, None), False),
        "with an open pull request": ((False, {}), True),
        "from a fork": ((False, {"fork": True}), False),
        "closed": ((False, {"state": "closed"}), False),
        "pushed to since the fetch": ((False, {"head": "f" * 40}), False),
        "here, and ahead of its pull request": ((True, {"head": "f" * 40}), True),
        "for another base": ((True, {"base": "other"}), False),
        "merged with changes": ((True, {"state": "merged", "merged_at": ago(5)}), False),
        "merged before its last commit": ((True, {"state": "merged", "merged_at": ago(9000)}), True),
    }
)
def test_its_pull_request_says_whether_it_is_due_to_merge(repo, monkeypatch, given, expected):
    is_local, fields = given
    tip = branch(repo, "claude/a", OURS)
    commit(repo, THEIRS)
    with_pulls(monkeypatch, *([] if fields is None else [pull(branch="claude/a", **{"head": tip} | fields)]))
    assert len(found(repo if is_local else clone(repo))) == expected


def test_a_stack_with_one_cause_is_one_finding(repo):
    branch(repo, "claude/low", OURS)
    branch(repo, "claude/high", {"new": "work"}, base="claude/low")
    branch(repo, "claude/own", {"NEWS": "ours"}, base="claude/low")
    commit(repo, THEIRS | {"NEWS": "theirs"})
    low, own = found(repo)
    assert (low.subject, low.evidence["built_on_it"]) == ("claude/low", ["claude/high"])
    assert (own.subject, own.fix) == ("claude/own", "git switch claude/own && git merge --no-edit main")


def test_what_only_a_driver_could_decide_is_a_skip(repo):
    branch(repo, "claude/a", OURS)
    commit(repo, THEIRS | {".gitattributes": "app.py merge=own\n"})
    repo.git("config", "merge.own.driver", "true")
    assert said(repo) == ["SKIP claude/a"]


@pytest.mark.parametrize("shell", [it for it in ("bash", "zsh") if shutil.which(it)])
@pytest.mark.parametrize("where", ["here", "worktree", "remote", "ahead on the remote"])
def test_the_fix_stops_at_the_conflict_on_that_branch(repo, monkeypatch, where, shell):
    branch(repo, ODD, {"new": "work"}, OURS)
    commit(repo, THEIRS)
    with_pulls(monkeypatch, pull(branch=ODD))
    repo = place = clone(repo) if "remote" in where else repo
    if where == "worktree":
        repo.git("worktree", "add", "--quiet", "../a tree's", ODD)
        place = Sandbox(repo.root.with_name("a tree's"))
        place.write("lib.py", "not committed")
    if "ahead" in where:
        repo.git("branch", ODD, f"origin/{ODD}~")
    assert "Merge conflict in app.py" in paste(repo, shell)
    place.git("checkout", "--theirs", "app.py")
    place.git("add", "app.py")
    place.git("rebase", "--continue", env={"GIT_EDITOR": "true"})
    assert (place.git("branch", "--show-current"), found(repo)) == (ODD, [])
    assert ((place.root / "lib.py").read_text() == "not committed") == (where == "worktree")


def test_of_a_partly_landed_branch_only_the_remainder_is_rebased(repo, monkeypatch):
    branch(repo, "claude/a", {"app.py": numbered(l5="draft")}, OURS, {"app.py": numbered(l5="since")})
    land(repo, "claude/a~")
    partly = [replace(it, remainder=it.commits[:1]) for it in load_branches(repo.context())]
    monkeypatch.setattr(base_conflicts, "require_branches", lambda _: partly)
    assert "Successfully rebased" in paste(repo)
    assert repo.git("log", "--format=%s", "main..claude/a") == "Work on claude/a, step 3"


def test_a_branch_with_merges_of_its_own_is_not_rebased(repo):
    branch(repo, "claude/a", OURS)
    commit(repo, {"NEWS": "later"})
    repo.git("switch", "--quiet", "claude/a")
    repo.git("merge", "--quiet", "--no-edit", "main")
    repo.git("switch", "--quiet", "main")
    commit(repo, THEIRS)
    assert "Automatic merge failed" in paste(repo)


def test_the_listing_says_how_each_branch_merges(repo):
    branch(repo, "clash", OURS, {"new": "work"})
    branch(repo, "clean", {"other": "work"})
    branch(repo, "landed", THEIRS)
    land(repo, "landed")
    branch(repo, "empty")
    keys = ("base", "unlanded_commits", "behind", "merges", "conflicts")
    rows = repo.run("branches", "--all", "--json", "--now", NOW, expect=0).rows
    assert {row["branch"]: [row[key] for key in keys] for row in rows} == {
        "clash": ["main", 2, 1, "conflict", ["app.py"]],
        "clean": ["main", 1, 1, "clean", []],
        "landed": ["main", 0, 1, None, []],
        "empty": ["main", 0, 0, None, []],
    }
    assert "conflicts with main in app.py" in repo.run("branches", "--now", NOW, expect=0).out
