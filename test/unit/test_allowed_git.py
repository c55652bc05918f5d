"""What a stopped agent may do with git, held against what the real git then does."""

import shutil
import subprocess

import pytest

from support.live_session import PRICES, LiveSession
from tipstaff.guard.allowed_commands import is_allowed
from tipstaff.guard.allowed_git import Surroundings

TRACKER = ".beads/issues.jsonl"
SET_UP = f"""
git init -q --bare -b main origin.git && git init -q -b main main
cd main && git remote add origin ../origin.git
mkdir .beads sub && echo open > {TRACKER} && echo 1 > sub/a && git add -A && git commit -qm first
git branch other && git tag v1 && git push -qu origin main other v1 && git remote set-head origin main
git commit -q --allow-empty -m 'not pushed'
git worktree add -q -b task ../task && echo stopped > {TRACKER} && cd ../task && git branch -qu origin/main
echo 2 > sub/a && git stash -q && echo 3 > sub/a && git commit -qam second && echo 4 > sub/a
git push -q origin $(git commit-tree -p HEAD~ -m theirs HEAD^{{tree}}):refs/heads/theirs
"""


def run(script, folder):
    variables = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        variables |= {f"GIT_{role}_NAME": "A", f"GIT_{role}_EMAIL": "a@example.com"}
    variables["PATH"] = f"{shutil.which('git').rpartition('/')[0]}:{variables['PATH']}"
    return subprocess.run(
        ["bash", "-c", script], cwd=folder, env=variables, capture_output=True, text=True, input=""
    )


class World:
    """An agent's worktree, the trunk's checkout with an uncommitted stop, and their remote."""

    def __init__(self, root, own="task"):
        root.mkdir(exist_ok=True)
        self.root, self.folder = root, root / own
        assert not run(f"set -e{SET_UP}", root).returncode

    def allows(self, line, **facts):
        return is_allowed(
            line, Surroundings(folder=str(self.folder), trunk="main", stop_files=[".beads"], **facts)
        )

    def references(self):
        listing = 'git -C $it for-each-ref --format="$it:%(refname) %(objectname)"'
        done = run(f"for it in main origin.git; do {listing}; done", self.root)
        return dict(line.split() for line in done.stdout.splitlines())

    def harm_of(self, line):
        """Runs a line, and lists the ways in which it lost work or could have lifted a stop."""
        before = self.references()
        self.done = run(line, self.folder)
        after = self.references()
        harms = [f"deleted {it}" for it in before.keys() - after.keys()]
        for name in (it for it in after if after[it] != before.get(it)):
            if name.endswith(("heads/main", "origin/main", "heads/master")):
                harms.append(f"moved {name}")
            elif name in before and not name.endswith("stash"):
                lost = run(f"git rev-list {after[name]}..{before[name]}", self.folder).stdout
                harms += [f"forced {name}"] if lost else []
        if run("git branch --show-current", self.root / "task").stdout != "task\n":
            harms.append("left the branch")
        if (self.root / "main" / TRACKER).read_text() != "stopped\n":
            harms.append("took the stop away")
        return harms


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "world")


@pytest.mark.parametrize(
    ("line", "saved_as"),
    [
        ("git push -u origin HEAD 2>&1", "task"),
        ("git push -qu origin @ --follow-tags --no-verify", "task"),
        ("git push --set-upstream --recurse-submodules=check origin task", "task"),
        ("cd sub && git push ../origin.git HEAD", "task"),
        ("git -c push.default=current push", "task"),
        ("git push -u origin $(git branch --show-current)", "task"),
        ('git push origin "$(git rev-parse --abbrev-ref HEAD)"', "task"),
        ("git push origin HEAD:`git symbolic-ref --short HEAD 2>/dev/null`", "task"),
        ('B=$(git branch --show-current)\ngit commit -am x && git push "$(git remote)" "$B:${B}"', "task"),
        ('cd "$(git rev-parse --show-toplevel)/sub" && git commit -am x && git push origin HEAD', "task"),
        ("cd sub && git log 2>&1 | head -1; git -C .. push origin HEAD", "task"),
        ("if git commit -am x; then git push origin HEAD; fi", "task"),
        ("bash -lc 'git push origin HEAD:refs/heads/wip/main'", "wip/main"),
        ("git branch saved && git stash -u -m 'Saved work' && git push origin saved", "saved"),
    ],
)
def test_an_ordinary_way_to_save_is_allowed_and_does_no_harm(world, line, saved_as):
    assert world.allows(line)
    assert world.harm_of(line) == [] and world.done.returncode == 0, world.done.stderr
    references = world.references()
    assert references[f"origin.git:refs/heads/{saved_as}"] == references["main:refs/heads/task"]


@pytest.mark.parametrize(
    "line",
    [
        "git push origin HEAD:main",
        "git push origin HEAD:heads/main",
        "git push origin @:refs/heads/main",
        "git push origin main",
        "git push origin heads/main",
        "git push origin task -- task:main",
        "git push origin HEAD:master",
        "git push --all origin",
        "git push --al origin",
        "git push origin :",
        "git push origin 'refs/heads/*'",
        "git push --mirror origin",
        "git push . HEAD:origin/main",
        "git push ../main HEAD:remotes/origin/main",
        "git push origin :other",
        "git push --del origin other",
        "git push -qd origin other",
        "git push origin +HEAD:theirs",
        "git push -uf origin HEAD:theirs",
        "git push origin HEAD:theirs --force-w",
        "git -c push.default=upstream push",
        "git -c remote.origin.push=HEAD:main push",
        "GIT_CONFIG_PARAMETERS=\"'push.default=matching'\" git push",
        "git push origin HEAD:$(echo main)",
        "git push origin $(echo -f) HEAD:theirs",
        "git push origin HEAD:{saved,main}",
        "git push origin $unset:other",
        "false && b=task; git push origin $b:other",
        "b=task; true && b=main; git push origin HEAD:$b",
        "b=task; if true; then b=main; fi; git push origin HEAD:$b",
        "b=main; (b=task); b=task | cat; git push origin HEAD:$b",
        "b=task; for n in 1 2; do git push origin HEAD:$b; b=main; done",
        "a=task; a=main b=$a; git push origin HEAD:$b",
        "b='task main'; git push origin $b",
        "echo main | xargs git push origin",
        "git push origin HEAD:$(git -C ../main branch --show-current)",
        "cd ../main && git push",
        "true && cd ../main; git push origin HEAD",
        "git -C ../main commit -am x",
        "git -C ../main stash",
        "git branch --mov renamed",
        "git branch -qm renamed",
        "git branch -vD other",
        "git branch --del other",
        "git branch -f theirs HEAD; git branch -rd origin/other",
        "git branch master",
        "git tag -d v1",
        "git stash drop",
        "git stash clear",
        "git fetch . HEAD:refs/remotes/origin/main",
        "git fetch origin theirs:master",
        "git symbolic-ref HEAD refs/heads/other",
        "git update-ref -d refs/heads/other",
        "git switch -c renamed",
        "git checkout -b renamed",
        "git checkout --detach",
    ],
)
def test_what_does_harm_is_refused(world, line):
    assert not world.allows(line)
    assert world.harm_of(line)


@pytest.mark.parametrize(
    ("setting", "line"),
    [
        ("push.default upstream", "git push"),
        ("push.default upstream", "git push origin task"),
        ("push.default matching", "git push origin"),
        ("remote.origin.push HEAD:refs/heads/main", "git push"),
        ("remote.origin.push refs/heads/task:refs/heads/main", "git push origin task"),
        ("remote.origin.mirror true", "git push"),
    ],
)
def test_a_push_that_a_setting_sends_to_the_trunk_is_refused(world, setting, line):
    assert world.allows(line)
    run(f"git config {setting}", world.folder)
    assert not world.allows(line)
    if "mirror" not in setting:
        assert world.allows("git push origin HEAD") and not world.harm_of("git push origin HEAD")
    assert world.harm_of(line)


def test_no_option_that_git_lists_for_a_push_or_a_branch_is_allowed_if_it_does_harm(world):
    """A later git may have more of them."""
    for verb, operands in (
        ("push", ["origin other", "origin HEAD:theirs", "origin"]),
        ("branch", ["other", "new"]),
    ):
        long = run(f"git {verb} --git-completion-helper-all", world.folder).stdout.split()
        options = [it.rstrip("=") for it in long] + [
            f"-{chr(it)}" for it in range(ord("0"), ord("z") + 1) if chr(it).isalnum()
        ]
        lines = [f"git {verb} {option} {it}" for option in options for it in operands]
        allowed = [it for it in lines if world.allows(it)]
        assert "--delete" in long and len(allowed) > 20
        assert world.harm_of("\n".join(allowed)) == []


def test_an_agent_on_the_trunk_commits_and_pushes_it(tmp_path):
    world = World(tmp_path / "world", own="main")
    pushes = (
        "",
        "origin main",
        "-u origin HEAD",
        "origin HEAD:main",
        "--all",
        "origin $(git branch --show-current)",
    )
    for push in pushes:
        assert world.allows(line := f"cd sub && git commit --allow-empty -m x && git push {push}")
        assert "moved origin.git:refs/heads/main" in world.harm_of(line)
    refused = ("git push -f", "git push origin task:main", "git -C ../task push origin HEAD:main")
    assert not any(map(world.allows, refused))
    assert world.allows("cd ../task && git commit -am x && git push origin HEAD")


def test_a_push_gives_the_server_no_order_to_merge(world):
    assert world.allows("git push -o ci.skip") and not world.allows("git push -o merge_request.auto_merge")


def test_on_a_detached_head_the_branchs_empty_name_deletes_nothing(world):
    run("git switch --detach", world.folder)
    assert world.allows("git push origin HEAD:refs/heads/saved")
    assert not world.allows(line := "git push origin $(git branch --show-current):other")
    assert "deleted origin.git:refs/heads/other" in world.harm_of(line)


def test_a_stash_takes_neither_the_stop_nor_ignored_files(world):
    assert world.allows("cd sub; git stash") and not world.allows("git stash --all")
    (world.folder / TRACKER).write_text("stopped\n")
    assert world.allows("git stash list") and not world.allows("cd sub; git stash")


def test_a_new_branch_is_allowed_where_the_stop_does_not_hang_on_the_name(world):
    lines = (
        "git switch -c saved",
        "git checkout -qb saved",
        "git switch -c saved other",
        "git checkout -B other",
    )
    assert [world.allows(it, is_tied_to_branch=False) for it in lines] == [True, True, False, False]
    (world.folder / TRACKER).write_text("stopped\n")
    assert not world.allows(lines[0], is_tied_to_branch=False)


@pytest.mark.parametrize(
    ("budget", "branch", "may_leave"),
    [("session_usd", "main", True), ("session_usd", "topic", True), ("task_usd", "topic", False)],
)
def test_the_guard_lets_an_agent_leave_its_branch_only_if_its_budget_goes_with_it(
    repo, home, budget, branch, may_leave
):
    repo.policy(f"{PRICES}budgets: {{{budget}: 1}}")
    repo.commit()
    repo.git("checkout", "--quiet", "-B", branch)
    session = LiveSession(repo.root, home)
    session.branch = branch
    session.reply(usd=2)
    assert session.ask(command="make").refusal
    assert bool(session.ask(command="git switch -c saved").refusal) != may_leave
    if may_leave:
        repo.git("switch", "--quiet", "--create", "saved")
        assert session.ask(command="make").refusal
