"""`tipstaff verify BRANCH...`: work merged with its base, and with other work."""

import os
import signal
import subprocess

import pytest

from support.branches import branch, commit, land, numbered
from support.sandbox import SHELL_FUNCTION, Sandbox
from support.verifying import LIST_FILES, PAUSE, Project, finish, is_running
from support.waiting import wait_for

# `left` and `right` are each sound, but not together. `mend` makes up for `broken`.
SCRIPT = f"""{LIST_FILES}
test -e mend || test ! -e broken || exit 1
test ! -e left || test ! -e right"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "repo", SCRIPT)


def adding(project, *names, base="main"):
    """Makes a branch for each name, which adds a file of that name."""
    return [branch(project, name, {name: name}, base=base) for name in names]


def rows(project, *arguments, expect):
    return {row["branch"]: row for row in project.run("verify", "--json", *arguments, expect=expect).rows}


def outcomes(found):
    return [(name, row["result"]) for name, row in found.items()]


def paste(project, run):
    line = SHELL_FUNCTION + run.out.splitlines()[-1]
    return subprocess.run(["bash", "-c", line], cwd=project.root, capture_output=True, text=True)


def test_the_merge_is_tested_and_its_result_serves_once_it_has_landed(project):
    (tip,) = adding(project, "a")
    base = commit(project, {"later": ""})
    project.write("broken", "only in this checkout")
    row = project.verify("a")
    assert (row["branch"], row["result"], row["commit"], row["base_commit"]) == ("a", "passed", tip, base)
    assert project.seen == {"a", "later"}

    (project.root / "broken").unlink()
    run = project.run("verify", "a", "refs/heads/a", expect=0)
    assert run.out.splitlines()[-1] == project.run("branches", "--json").rows[0]["command"]
    assert paste(project, run).returncode == 0
    assert project.verify()["tree"] == row["tree"]
    assert project.runs == 1
    assert not project.verify("a", "--again")["reused"]


def test_a_branch_that_passes_by_itself_may_fail_on_its_base(project):
    adding(project, "left")
    commit(project, {"right": ""})
    row = project.verify("left", expect=10)
    assert (row["result"], row["base_result"]) == ("failed", "passed")
    assert [(it["branch"], it["result"]) for it in project.results] == [("left", "failed")]
    pasted = paste(project, project.run("verify", "left", expect=10))
    assert pasted.returncode == 10
    assert project.git("branch", "--show-current") == "left"


def test_one_that_breaks_the_rest_is_left_out_and_its_partner_named(project):
    adding(project, "a", "left", "b", "right", "broken", "c")
    names = ("a", "left", "b", "right", "broken", "c")
    found = rows(project, *names, expect=10)
    assert [name for name, result in outcomes(found) if result == "passed"] == ["a", "left", "b", "c"]
    assert project.seen == {"a", "left", "b", "c"}
    assert (found["right"]["alone"], found["right"]["breaks_with"]) == ("passed", ["left"])
    assert (found["broken"]["alone"], found["broken"]["breaks_with"]) == ("failed", [])
    own = {it["branch"]: it["result"] for it in project.results if not it.get("merged_with")}
    assert own == {"a": "passed", "left": "passed", "right": "passed", "broken": "failed"}

    run = project.run("verify", *names, expect=10)
    assert "a, left, b and c can land together on main\nright and broken break the rest\n" in run.out
    assert paste(project, run).returncode == 0
    assert project.verify()["reused"]


def test_several_are_named_where_no_one_of_them_is_enough(tmp_path):
    project = Project(tmp_path / "repo", "! ls a b c")
    adding(project, "a", "b", "other", "c")
    assert rows(project, "a", "b", "other", "c", expect=10)["c"]["breaks_with"] == ["a", "b"]


def test_a_conflict_names_its_files_and_the_rest_go_on(project):
    branch(project, "old", {"code.txt": "old\n"})
    commit(project, {"code.txt": "new\n"})
    branch(project, "one", {"same é": "1"})
    branch(project, "two", {"same é": "2"})
    adding(project, "a", "b")
    found = rows(project, "old", "one", "a", "two", "b", expect=10)
    assert [it["result"] for it in found.values()] == ["conflict", "passed", "passed", "conflict", "passed"]
    assert [found["old"][it] for it in ("conflicts", "breaks_with", "tree")] == [["code.txt"], [], None]
    assert [found["two"][it] for it in ("conflicts", "breaks_with", "alone")] == [
        ["same é"],
        ["one"],
        "passed",
    ]
    assert "\nold and two cannot be merged" in project.run("verify", *found, expect=10).out
    assert "old" not in [it["branch"] for it in project.results]


def test_no_branch_is_blamed_for_a_red_base(project):
    commit(project, {"broken": ""})
    adding(project, "a", "b", "mend")
    run = project.run("verify", "a", "b", expect=10)
    assert "main itself fails" in run.out
    assert "the rest" not in run.out
    assert project.runs == 6
    assert outcomes(rows(project, "a", "mend", expect=0)) == [("mend", "passed"), ("a", "passed")]


def test_what_a_fresh_checkout_lacks_is_not_the_branchs_failure(tmp_path):
    project = Project(tmp_path / "repo", "test -e modules")
    commit(project, {".gitignore": "modules\n"})
    project.write("modules", "")
    adding(project, "a")
    project.verify()
    row = project.verify("a", expect=12)
    assert "verify.setup" in row["reason"]
    project.verify("main", expect=12)
    assert [(it["branch"], it["result"]) for it in project.results] == [("main", "passed")]
    project.configure(setup=["touch", "modules"])
    project.verify("a")


def test_a_red_base_is_not_recorded_as_the_failure_of_a_branch_that_lacks_it(project):
    adding(project, "never", "sound")
    project.verify("sound")
    commit(project, {"broken": ""})
    adding(project, "later")
    found = rows(project, "never", "sound", "later", expect=10)
    assert outcomes(found) == [("never", "failed"), ("sound", "failed"), ("later", "failed")]
    tested = {it["branch"]: it["tested"] for it in project.run("branches", "--json").rows}
    assert [tested[it] for it in found] == ["never", "passed", "failed"]


def test_a_forgotten_dependency_is_named_and_the_next_step_does_not_hide_it(tmp_path):
    project = Project(tmp_path / "repo", "test ! -e needs || test -e modules")
    commit(project, {".gitignore": "modules\n"})
    adding(project, "needs")
    project.git("switch", "-q", "needs")
    project.write("modules", "")
    project.verify()
    run = project.run("verify", "needs", expect=10)
    assert "something that git ignores" in run.out
    assert paste(project, run).returncode == 10


def test_a_call_is_to_be_repeated_only_after_a_mend(tmp_path):
    project = Project(tmp_path / "repo", setup=["false"])
    adding(project, "a")
    *_, advice, step = project.run("verify", "a", expect=12).out.splitlines()
    assert (advice.startswith("first mend"), step) == (True, "tipstaff verify a")


def test_each_test_starts_from_clean_files(tmp_path):
    project = Project(tmp_path / "repo", "test ! -e ignored && test ! -e new && touch ignored new")
    commit(project, {".gitignore": "ignored\n"})
    adding(project, "a", "b")
    assert outcomes(rows(project, "a", "b", expect=0)) == [("a", "passed"), ("b", "passed")]


def test_each_branch_is_merged_with_its_own_base(project):
    branch(project, "release/1.0", {"left": ""})
    commit(project, {"later": ""})
    adding(project, "fix", base="release/1.0")
    adding(project, "right")
    found = rows(project, "right", "fix", expect=0)
    assert [(it["base"], it["merged_with"]) for it in found.values()] == [("main", []), ("release/1.0", [])]
    assert project.seen == {"left", "fix"}


def test_a_stacked_branch_comes_after_the_one_below_and_has_its_own_result(project):
    adding(project, "a")
    adding(project, "broken", base="a")
    found = rows(project, "broken", "a", expect=10)
    assert outcomes(found) == [("a", "passed"), ("broken", "failed")]
    assert found["broken"]["merged_with"] == []
    assert "stacked on a" in found["broken"]["caveats"][0]


def test_the_trunk_and_a_landed_branch_are_tested_as_the_trunk(project):
    branch(project, "done", {"code.txt": "two\n"})
    land(project, "done")
    commit(project, {"code.txt": "three\n"})
    found = rows(project, "done", "main", expect=0)
    assert {it["tree"] for it in found.values()} == {project.git("rev-parse", "main^{tree}")}
    assert [it["branch"] for it in project.results] == ["main"]


def test_a_branch_that_went_on_after_a_squash_is_told_how_to_drop_that_part(project):
    commit(project, {"app": numbered()})
    branch(project, "on", {"app": numbered(l5="first")})
    land(project, "on")
    project.git("switch", "-q", "on")
    commit(project, {"app": numbered(l5="second")})
    project.git("switch", "-q", "main")
    run = project.run("verify", "on", expect=10)
    assert "conflict  on" in run.out
    assert paste(project, run).returncode == 0
    project.verify("on")


def test_the_newest_copy_is_tested_unless_one_is_named(project, tmp_path):
    project.git("clone", "-q", ".", tmp_path / "other")
    other = Sandbox(tmp_path / "other")
    project.git("remote", "add", "origin", other.root)
    branch(other, "far", {"far": ""})
    commit(other, {"pushed": ""})
    project.git("fetch", "-q")
    run = project.run("verify", "far", expect=0)
    assert project.seen == {"far", "pushed"}
    assert " merge --no-edit origin/main && " in run.out.splitlines()[-1]
    assert run.out.endswith(f" {other.git('rev-parse', 'far')[:12]}\n")

    project.git("merge", "-q", "origin/main")
    commit(project, {"unpushed": ""})
    project.git("switch", "-q", "far")
    commit(project, {"more": ""})
    project.verify("HEAD")
    assert project.seen == {"far", "more", "pushed", "unpushed"}
    project.verify("origin/far")
    assert project.seen == {"far", "pushed", "unpushed"}
    found = project.run("verify", "--json", "origin/main", "far", "main", expect=0).rows
    assert [it["base_commit"] for it in found] == project.git(
        "rev-parse", "origin/main", "main", "main"
    ).split()


def test_uncommitted_files_are_said_to_be_untested(project, tmp_path):
    adding(project, "a")
    project.git("worktree", "add", "-q", tmp_path / "a", "a")
    (tmp_path / "a/broken").touch()
    assert project.verify("a")["caveats"] == ["not tested: 1 uncommitted file in its worktree (broken)"]


def test_a_branch_cannot_change_the_command_and_a_changed_script_is_noted(project):
    policy = {".ai/repo/policy.yaml": "verify: {command: ['true']}\n", "broken": ""}
    branch(project, "sly", policy)
    branch(project, "slier", {"check.sh": "true\n", "broken": ""})
    project.verify("sly", expect=10)
    assert project.verify("slier")["notes"] == ["changes what the command runs: check.sh"]


@pytest.mark.parametrize("text", ["verify: {command: make test}\n", "verify: [\n"])
def test_an_invalid_policy_is_not_the_works_failure(project, text):
    branch(project, "a", {".ai/repo/policy.yaml": text})
    project.verify("a")
    project.git("switch", "-q", "a")
    project.verify("--again")
    project.git("switch", "-q", "main")
    project.policy(text)
    for named in ([], ["a"]):
        assert "policy.yaml:" in project.run("verify", *named, expect=12).err


def test_odd_names_are_branches_and_never_options_or_tags(project):
    (tip,) = adding(project, "a")
    project.git("update-ref", "refs/heads/--again", tip)
    project.git("tag", "a", "main")
    assert project.run("verify", "--", "--again", expect=0).out.endswith(f" {tip[:12]}\n")
    assert project.verify("a")["commit"] == tip
    assert project.run("verify", "a", expect=0).out.endswith(f" {tip[:12]}\n")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["feature", "featrue"], "did you mean feature?"),
        ([""], "there is no branch"),
        (["#7"], "tipstaff verify --pr 7"),
        (["feature~1"], "is no branch"),
        (["--pr", "seven"], "must be the number"),
        (["--pr", "7"], "no source lists #7"),
        (["feature", "--pr", "7"], "not both"),
    ],
)
def test_a_wrong_call_runs_nothing(project, arguments, said):
    adding(project, "feature")
    assert said in project.run("verify", *arguments, expect=2).err
    assert project.runs == 0


def test_a_branch_with_another_history_is_not_run(project):
    tree = project.git("rev-parse", "HEAD^{tree}")
    project.git("branch", "alien", project.git("commit-tree", "-m", "Another start", tree))
    assert "shares no history" in project.verify("alien", expect=12)["reason"]


def test_two_runs_of_one_merge_wait_for_one_result(tmp_path):
    project = Project(tmp_path / "repo", PAUSE)
    adding(project, "a")
    commit(project, {"later": ""})
    first = project.start("a")
    project.await_file("paused")
    second = project.start("a")
    while "waiting" not in (line := second.stderr.readline()):
        assert line
    (project.outside / "go").touch()
    assert [finish(it)[0] for it in (first, second)] == [0, 0]
    assert project.runs == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("during", ["the tests", "the checkout"])
def test_a_kill_leaves_nothing(tmp_path, monkeypatch, ending, during):
    pause = f'echo $$ > "$OUTSIDE/pid"; {PAUSE}'
    project = Project(tmp_path / "repo", pause)
    adding(project, "a")
    if during == "the checkout":
        project.write(".git/info/attributes", "code.txt filter=slow\n")
        project.git("config", "filter.slow.smudge", f"OUTSIDE='{project.outside}'; {pause}")
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    process = project.start("a")
    try:
        project.await_file("paused")
        assert list(temporary.iterdir())
        os.killpg(process.pid, ending)
        assert finish(process)[1] is None
        wait_for(lambda: not list(temporary.iterdir()))
        wait_for(lambda: not is_running(int((project.outside / "pid").read_text())))
    finally:
        (project.outside / "go").touch()
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert project.results == []
