"""Each branch's next step. Its command is pasted into a shell, and the row must move on."""

import shutil

import pytest

from support.branches import OLD, branch, commit, land, numbered, revert
from support.following import SHELLS, Follower
from support.sandbox import Sandbox
from support.verifying import Project
from tipstaff.engine.check import check
from tipstaff.records import next_steps


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "my repo", "test ! -e broken && ! { test -e left && test -e right; }")
    commit(made, {"app": numbered(), ".gitignore": ".env\n"})
    return made


@pytest.fixture
def user(project):
    return Follower(project)


@pytest.fixture
def origin(project, tmp_path):
    """Another clone of a remote that is on no forge."""
    project.git("clone", "-q", "--bare", ".", tmp_path / "origin.git")
    project.git("remote", "add", "origin", tmp_path / "origin.git")
    project.git("fetch", "-q")
    project.git("clone", "-q", tmp_path / "origin.git", tmp_path / "other")
    return Sandbox(tmp_path / "other")


def worktree(project, name, folder=None):
    folder = folder or project.root.with_name("work tree")
    is_new = not project.git("branch", "--list", name)
    project.git("worktree", "add", "-q", *(["-b", name, folder, "main"] if is_new else [folder, name]))
    return Sandbox(folder)


@pytest.mark.parametrize("shell", SHELLS)
def test_work_goes_from_uncommitted_to_pruned(project, shell):
    name = "=it's$(id)`id`!\"#é" if shell == "bash" else "=fix"
    user, tree = Follower(project, shell), worktree(project, name)
    user.folder = project.root / ".ai"
    tree.write("app", numbered(l5="mine"))
    tree.write("broken", "")
    commit(project, {"app": numbered(l5="theirs")})
    user.take(name, "commit")
    user.take(name, "rebase", expect=1)
    tree.write("app", numbered(l5="both"))
    tree.git("add", "app")
    user.take(name, "rebase")
    user.take(name, "verify", expect=10)
    user.take(name, "mend", expect=10)
    commit(tree, {"broken": None})
    user.take(name, "verify")
    user.folder = tree.root
    user.take(name, "land")
    assert (project.root / "app").read_text() == numbered(l5="both")
    user.folder = project.root
    user.take(name, "prune")
    assert user.steps() == [] and not tree.root.exists()


def test_only_the_tested_commit_lands_and_only_on_the_base(project, user):
    tested = branch(project, "a", {"a": ""})
    project.verify("a")
    command = user.rows()["a"]["command"]
    project.git("switch", "-q", "a")
    commit(project, {"broken": ""})
    project.git("switch", "-q", "-c", "elsewhere", "main")
    user.paste(command)
    assert project.git("rev-parse", "main") == tested


def test_of_two_that_pass_alone_the_second_is_tested_on_the_first(project, user):
    for name in ("left", "right"):
        branch(project, name, {name: ""})
        project.verify(name)
    first, second = user.rows().values()
    user.paste(first["command"])
    user.paste(second["command"], expect=10)
    assert user.steps() == [("right", "mend"), ("left", "prune")]


def test_a_pass_without_the_bases_newer_commits_is_not_enough_to_merge(project, user):
    branch(project, "left", {"left": ""})
    project.verify("left")
    base = commit(project, {"right": ""})
    user.take("left", "land", expect=10)
    assert project.git("rev-parse", "main") == base


@pytest.mark.parametrize("path", [".env", "app"])
def test_no_merge_is_advised_over_an_ignored_or_edited_file(project, user, path):
    tree = worktree(project, "a")
    tree.write(path, "theirs")
    tree.git("add", "--force", path)
    tree.commit()
    project.verify("a")
    project.write(path, "mine")
    assert f"would overwrite {path}" in user.rows()["a"]["next_reason"]
    user.take("a", "wait")
    user.paste(project.run("verify", "a").out.splitlines()[-1])
    assert (project.root / path).read_text() == "mine"


def with_env_committed(project, name, **files):
    """Makes a branch whose first commit has the ignored `.env`, and whose second takes that out."""
    project.git("switch", "-q", "-c", name)
    project.write(".env", name)
    project.git("add", "--force", ".env")
    project.commit()
    commit(project, {".env": None} | files)
    project.git("switch", "-q", "main")


def test_rebases_can_be_pasted_in_order_and_leave_the_main_checkout_alone(project, user):
    for name in ("claude/a", "claude/b"):
        with_env_committed(project, name, app=numbered(l5=name))
    commit(project, {"app": numbered(l5="theirs")})
    project.write(".env", "mine")
    fixes = [it.fix for it in check(project.context(), ["conflicts-with-base"]).findings]
    assert len(fixes) == 2 and all("would overwrite the ignored .env" in it for it in fixes)
    user.paste(project.run("verify", "claude/a", expect=10).out.splitlines()[-1])
    for row in user.rows().values():
        assert "CONFLICT" in user.paste(row["command"], expect=1)
    assert project.git("status", "--short", "--branch") == "## main"
    assert (project.root / ".env").read_text() == "mine"


@pytest.mark.parametrize("source", ["its own commit", "its base", "the remote"])
def test_no_rebase_is_advised_over_an_ignored_file(project, user, origin, source):
    if source == "its own commit":
        with_env_committed(project, "a", app=numbered(l5="mine"))
    else:
        branch(project, "a", {"app": numbered(l5="mine")})
        if source == "the remote":
            project.git("push", "-q", "origin", "a")
            origin.git("fetch", "-q")
            origin.git("switch", "-q", "a")
        writer = project if source == "its base" else origin
        writer.write(".env", "theirs")
        writer.git("add", "--force", ".env")
        writer.commit()
        origin.git("push", "-q")
        project.git("fetch", "-q")
    commit(project, {"app": numbered(l5="theirs")})
    tree = worktree(project, "a")
    tree.write(".env", "mine")
    assert "!! .env" in user.take("a", "wait")
    (tree.root / ".env").unlink()
    user.take("a", "rebase", expect=None)


def test_a_switch_to_the_base_stops_at_an_ignored_file(project, user):
    branch(project, "a", {"a": ""})
    land(project, "a")
    project.write(".env", "theirs")
    project.git("add", "--force", ".env")
    project.commit()
    project.git("switch", "-q", "a")
    project.write(".env", "mine")
    user.take("a", "prune", expect=1)
    assert (project.root / ".env").read_text() == "mine"


def test_a_checkout_with_uncommitted_work_is_never_switched(project, user):
    branch(project, "good", {"good": ""})
    branch(project, "clash", {"app": numbered(l5="mine")})
    commit(project, {"app": numbered(l5="theirs")})
    project.git("switch", "-q", "-c", "busy")
    project.write("notes", "mine")
    user.take("good", "verify")
    user.take("good", "land")
    user.take("clash", "rebase", expect=1)
    assert project.git("status", "--short", "--branch") == "## busy\n?? notes"
    assert dict(user.steps()) == {"clash": "rebase", "busy": "commit", "good": "prune"}
    assert len(project.git("worktree", "list").splitlines()) == 2


def test_a_commit_leaves_out_the_worktrees_inside_the_checkout(project, user):
    worktree(project, "inner", project.root / ".claude/worktrees/inner")
    project.git("switch", "-q", "-c", "outer")
    project.write("new", "")
    user.take("outer", "commit")
    assert project.git("diff", "--name-only", "main") == "new"


def test_a_commit_leaves_out_and_names_new_secrets_rebuilt_folders_and_repositories(project, user):
    commit(project, {"vendor/node_modules/kept.js": ""})
    tree = worktree(project, "a")
    wanted = [".env.example", "new", "vendor/node_modules/new.js"]
    for path in (*wanted, ".env.local", "web [1]/node_modules/a/index.js"):
        tree.write(path, "A=1\n")
    tree.write("deploy", "-----BEGIN OPENSSH " + "PRIVATE KEY-----\n")
    (tree.root / "node_modules").symlink_to(project.root)
    tree.git("init", "-q", "inner")
    assert "git does not ignore .env.local, deploy" in user.rows()["a"]["next_reason"]
    user.take("a", "commit")
    assert "?? .env.local" in user.take("a", "commit")
    assert project.git("diff", "--name-only", "main", "a").split() == wanted


def test_a_worktree_that_was_deleted_by_hand_does_not_hold_its_branch(project, user):
    tree = worktree(project, "a")
    commit(tree, {"app": numbered(l5="mine")})
    commit(project, {"app": numbered(l5="theirs")})
    shutil.rmtree(tree.root)
    user.take("a", "rebase", expect=1)
    assert "stopped half way" in user.rows()["a"]["next_reason"]


@pytest.mark.parametrize("how", ["squash", "merge"])
def test_a_stack_is_taken_from_its_bottom(project, user, how):
    branch(project, "lower", {"one": "", "two": ""}, at=OLD)
    branch(project, "upper", {"two": None, "three": ""}, base="lower")
    project.verify("upper")
    assert user.steps() == [("lower", "verify"), ("upper", "wait")]
    land(project, "lower", how)
    if how == "squash":
        user.take("upper", "rebase")
    user.take("upper", "land")
    assert [(project.root / it).exists() for it in ("one", "two", "three")] == [True, False, True]


def test_the_bottom_of_a_stack_catches_up_without_leaving_the_top_behind(project, user):
    lower = branch(project, "lower", {"app": numbered(l5="mine")})
    branch(project, "upper", {"upper": ""}, base="lower")
    commit(project, {"app": numbered(l5="theirs")})
    user.take("lower", "rebase", expect=1)
    tree = Sandbox(project.root.with_name("my repo-lower"))
    tree.write("app", numbered(l5="both"))
    tree.git("add", "app")
    user.take("lower", "rebase")
    assert project.git("rev-parse", "lower^") == lower
    assert user.steps() == [("lower", "verify"), ("upper", "wait")]


@pytest.mark.parametrize(
    ("edits", "order"),
    [
        ({"a": [{5}], "b": [{5}, {5, 20}]}, "ba"),
        ({"a": [{5}], "b": [{5, 6, 7}]}, "ba"),
        ({"a": [{5, 15, 25}], "b": [{5}], "c": [{25}]}, "bca"),
        ({"a": [{5}], "b": [{15}, {15, 25}]}, "ab"),
    ],
    ids=["more commits", "more lines", "one against two", "no collision"],
)
def test_of_those_that_collide_the_one_that_leaves_less_to_redo_is_first(project, user, edits, order):
    for name, commits in edits.items():
        branch(project, name, *({"app": numbered(**{f"l{it}": name for it in lines})} for lines in commits))
    assert user.steps() == [(name, "verify") for name in order]
    for name in edits:
        project.verify(name)
    assert user.steps() == [(name, "land") for name in order]


def test_a_stale_failure_is_tested_after_the_others(project, user):
    branch(project, "red", {"broken": ""})
    branch(project, "untested", {"a": ""}, at=OLD)
    commit(project, {"sooner": ""})
    project.verify("red", expect=10)
    commit(project, {"later": ""})
    assert user.steps() == [("untested", "verify"), ("red", "verify")]


def test_those_that_are_too_many_to_compare_come_last(project, monkeypatch):
    monkeypatch.setattr(next_steps, "_MOST_COMPARED", 2)
    for name in "abc":
        branch(project, name, {"app": numbered(l5=name)})
    branch(project, "d", {"app": numbered(l5="d")}, {"more": ""})
    assert list(next_steps.load_next_steps(project.context())) == ["a", "b", "d", "c"]


def test_what_prune_would_keep_has_a_way_out(project, user):
    for name in ("locked", "stashed", "current", "in-main"):
        branch(project, name, {name: ""})
        land(project, name)
    project.git("worktree", "lock", "--reason=on loan", locked := worktree(project, "locked").root)
    assert "on loan" in user.take("locked", "wait")
    user.take("locked", "wait")
    project.git("worktree", "unlock", locked)
    user.take("locked", "prune")

    inside = Follower(worktree(project, "current"))
    inside.take("current", "prune")

    project.git("switch", "-q", "stashed")
    project.write("app", "put aside")
    project.git("stash", "-q")
    project.git("switch", "-q", "in-main")
    user.take("in-main", "prune")
    assert "+put aside" in user.take("stashed", "commit")
    project.git("stash", "drop")
    user.take("stashed", "prune")
    assert user.steps() == []


def test_a_worktree_is_left_for_another_where_git_does_not_know_the_main_one(project):
    branch(project, "a", {"a": ""})
    land(project, "a")
    project.git("init", "-q", "--separate-git-dir", project.root.with_name("apart.git"))
    worktree(project, "other", project.root.with_name("other"))
    tree = worktree(project, "a")
    Follower(tree).take("a", "prune")
    assert not tree.root.exists()


def test_a_branch_with_no_work_is_pruned_once_it_is_idle(project, user):
    project.git("branch", "fresh")
    project.git("branch", "idle", env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    user.take("idle", "prune")
    assert user.steps() == [("fresh", "wait")]


def test_what_is_not_meant_to_land_gets_a_command_that_changes_nothing(project, user):
    for name in ("develop", "gh-readonly-queue/main/pr-1-abc", "undone"):
        branch(project, name, {name: ""})
    land(project, "undone")
    revert(project)
    project.git("switch", "-q", "--orphan", "notes")
    commit(project, {"notes": ""})
    project.git("switch", "-q", "main")
    before, rows = project.git("for-each-ref"), user.rows()
    assert [it["next"] for it in rows.values()] == ["wait"] * 4
    assert all(user.paste(it["command"]) for it in rows.values())
    assert project.git("for-each-ref") == before


def test_a_detached_worktree_lands_and_is_pruned(project, user):
    folder = project.root.with_name("loose")
    project.git("worktree", "add", "-q", "--detach", folder)
    (folder / "loose").write_text("work")
    for step in ("commit", "verify", "land", "prune"):
        user.take(str(folder), step)
    assert (project.root / "loose").exists() and not folder.exists()


def test_without_a_test_command_the_step_sets_one_up(repo):
    user = Follower(repo)
    commit(repo, {"Makefile": "test:\n\ttrue\n"})
    branch(repo, "a", {"a": ""})
    assert "tipstaff trust" in user.take("a", "verify", expect=15)
    repo.run("trust", expect=0)
    user.take("a", "verify")
    assert user.steps() == [("a", "land")]


def test_a_remotes_branch_is_deleted_only_once_its_work_is_there_and_if_it_has_no_more(project, user, origin):
    branch(origin, "far", {"far": ""})
    origin.git("push", "-q", "origin", "far")
    project.git("fetch", "-q")
    for step in ("verify", "land", "land"):
        user.take("far", step)
    assert project.git("rev-parse", "origin/main") == project.git("rev-parse", "main")
    origin.git("switch", "-q", "far")
    commit(origin, {"more": ""})
    origin.git("push", "-q", "origin", "far")
    user.take("far", "prune", expect=1)
    origin.git("push", "-q", "--force", "origin", "far^:far")
    assert "tipstaff restore" in user.take("far", "prune")
    assert not project.git("ls-remote", "origin", "far")


@pytest.mark.parametrize("is_local", [True, False])
def test_a_loss_that_the_listing_overlooks_stops_the_removal_and_has_a_way_on(
    project, user, origin, is_local
):
    changes = {f"l{number}": f"a better line, number {number}" for number in range(1, 30, 2)}
    tip = branch(project, "wide", {"app": numbered(**changes), "extra.txt": "one small file\n"})
    land(project, "wide", "merge")
    commit(project, {"extra.txt": None} | {f"new{n}.py": f"value = {n}\n" for n in range(9)}, "Go on")
    project.git("push", "-q", "origin", "main", *["wide"] * (not is_local))
    if not is_local:
        project.git("branch", "-q", "-D", "wide")
    way_on = user.take("wide", "prune", expect=15).splitlines()[-1]
    assert user.steps() == [("wide", "prune")]
    printed = [it.strip() for it in user.paste(way_on).splitlines()]
    if not is_local:
        user.paste(next(it for it in printed if it.startswith("git push")))
    assert user.steps() == []
    user.paste(next(it for it in printed if it.startswith("tipstaff restore")))
    assert project.git("rev-parse", "refs/heads/wide") == tip


def test_prune_gives_no_command_for_a_remotes_branch_that_has_not_landed_there(project, origin):
    for name in ("open", "landed-here", "develop"):
        branch(origin, name, {name: ""})
    origin.git("push", "-q", "--all")
    project.git("fetch", "-q")
    land(project, "origin/landed-here")
    for options in (["--if-landed", "landed-here"], ["open"], ["develop"]):
        (row,) = project.run("prune", "--json", "--apply", *options, expect=15).rows
        assert (row["status"], row["remote_command"]) == ("kept", None)


@pytest.mark.parametrize("how", ["behind", "behind in a worktree", "diverged", "reset"])
def test_a_local_branch_first_takes_what_only_the_remote_has(project, user, origin, how):
    branch(project, "a", {"first": ""})
    project.git("push", "-q", "origin", "a")
    project.verify("a")
    origin.git("fetch", "-q")
    origin.git("switch", "-q", "a")
    commit(origin, {"theirs": ""})
    origin.git("push", "-q")
    project.git("fetch", "-q")
    if how == "reset":
        commit(project, {"later": ""})
        project.git("branch", "--force", "a", "origin/a")
        project.git("branch", "--force", "a", "main")
    if how != "behind":
        tree = worktree(project, "a")
    if how == "diverged":
        commit(tree, {"mine": ""})
    for step in ("rebase", "verify", "land"):
        user.take("a", step)
    assert (project.root / "theirs").exists() and (project.root / "mine").exists() == (how == "diverged")


def test_the_remotes_copy_from_before_a_rebase_is_not_landed_again(project, user, origin):
    branch(project, "a", {"app": numbered(l5="mine")})
    project.git("push", "-q", "origin", "a")
    commit(project, {"app": numbered(l5="theirs")})
    project.git("rebase", "-q", "-Xours", "--empty=keep", "main", "a")
    commit(project, {"app": numbered(l5="both")}, at="2026-06-01T00:00:00Z")
    for step in ("verify", "land", "rebase", "prune"):
        user.take("a", step)
    assert (project.root / "app").read_text() == numbered(l5="both")


def test_a_pile_is_worked_down_from_the_top(project, user):
    counts = {"land": 3, "verify": 3, "rebase": 3, "mend": 2, "commit": 3, "prune": 23, "wait": 2}
    names = [(f"{step}-{number}", step) for step, count in counts.items() for number in range(count)]
    files = {"rebase": {"app": numbered(l5="mine")}, "mend": {"broken": ""}}
    for name, step in names:
        branch(project, name, {name: ""} | files.get(step, {}), base="land-0" if step == "wait" else "main")
    commit(project, {"app": numbered(l5="theirs")})
    for name, step in names:
        if step == "prune":
            land(project, name, "squash" if name[-1] in "02468" else "merge")
    for name, step in names:
        if name.endswith("-0") or name[:-1] in ("commit-", "land-") or name == "prune-1":
            tree = worktree(project, name, project.root.with_name(name))
            tree.write("draft" if step == "commit" else ".env", "mine")
        if step in ("land", "mend"):
            project.verify(name, expect=None)
    rows = user.rows()
    assert (len(rows), sum(bool(it["worktree"]) for it in rows.values())) == (39, 12)
    assert [(name.partition("-")[0], it["next"]) for name, it in rows.items()] == [
        (it, it) for _, it in names
    ]

    for row in rows.values():
        if row["next"] in ("land", "commit") or (row["next"] == "prune" and row["worktree"]):
            user.paste(row["command"])
    after = dict(user.steps())
    assert {after[f"land-{number}"] for number in range(3)} == {"prune"}
    assert {it for name, it in after.items() if name.startswith(("commit", "wait"))} == {"verify"}
    assert rows.keys() - after.keys() == {"prune-0", "prune-1"}


def test_a_pipe_has_one_line_for_each_branch_that_ends_in_its_command(project, user):
    branch(project, "a", {"a": ""})
    header, line, _ = project.run("branches").out.splitlines()
    assert header.split()[-3:] == ["NEXT", "WHY", "COMMAND"]
    assert line.endswith("verify  it was never tested  tipstaff verify a")
