"""Each reason for which `prune` keeps a branch that has landed, or that was named."""

import os
import shutil
import subprocess
import time
from contextlib import closing

import pytest

from support.agent_logs import Claude, codex_header, codex_record, write
from support.branches import branch, commit, start
from support.pruning import ago, kept, prune, tree, with_landed_work, worktree
from support.sandbox import Sandbox
from tipstaff.git.repo import Repo
from tipstaff.verify.locks import RunLocks

LOCAL_FILES = ("-c", "protocol.file.allow=always")


@pytest.fixture
def repo(repo):
    return with_landed_work(repo)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo x >> app.py", "uncommitted work: app.py"),
        ("echo x > new.py", "uncommitted work: new.py"),
        ("git update-index --assume-unchanged app.py; echo x >> app.py", "uncommitted work: app.py"),
        ("echo x >> app.py; git stash", "stash@{0}"),
        ("git switch -c other; echo x >> app.py; git stash; git switch work", "stash@{0}"),
        ("git branch -m old; echo x >> app.py; git stash -m Named; git branch -m work", "stash@{0}"),
        ("git worktree lock --reason 'on a stick' .", "locked: on a stick"),
        ("git bisect start; git switch --detach", "bisect is under way"),
        ("touch $(git rev-parse --git-dir)/index.lock", "git command is under way"),
        ("git merge --no-commit --no-ff -s ours main", "merge is under way"),
        ("GIT_SEQUENCE_EDITOR='echo break >' git rebase -i HEAD~", "rebase is under way"),
        ("git worktree add --force ../again work", "also checked out"),
        ("git symbolic-ref refs/heads/alias refs/heads/work", "symbolic reference"),
        ("git update-ref refs/worktree/mark HEAD", "references of its own"),
        ("git clone . node_modules/a; echo x >> node_modules/a/app.py", "a has uncommitted work: app.py"),
        ("git clone . a.db; git -C a.db commit --allow-empty -m Own", "a.db may have commits"),
        ("git clone . a.db; git -C a.db worktree add ../../far", "a.db has worktrees of its own"),
        ("git clone . ../far; git -C ../far worktree add $PWD/a.db", "worktree of another repository: a.db"),
        ("git branch --track above work", "other branches need it: above"),
        ("rm .git", "git does not know it"),
    ],
)
def test_a_reason_to_keep_holds_even_for_a_named_branch(repo, script, reason):
    subprocess.run(["sh", "-ec", script], cwd=tree(repo).root, check=True, capture_output=True)
    rows = prune(repo, "--apply", "work", expect=15)
    assert {row["status"] for row in rows.values()} == {"kept"}
    assert any(reason in row["reason"] for row in rows.values()), rows
    assert (repo.root.parent / "work/.env").exists()


def test_a_stash_that_was_made_elsewhere_keeps_only_that_place(repo):
    for place in (repo, worktree(repo, "../loose", "--detach")):
        place.write("app.py", "changed\n")
        place.git("stash")
    rows = prune(repo, "work", "../loose")
    assert rows["work"]["status"] == "planned"
    assert rows["loose/"]["reason"] == "1 stash was made there: stash@{0}"


def test_a_branch_that_another_rebase_will_move(repo):
    branch(repo, "lower", {"lower.py": "x\n"})
    branch(repo, "upper", {"upper.py": "x\n"}, base="lower")
    editor = {"GIT_SEQUENCE_EDITOR": "sed -i.old '2s/.*/&\\\nbreak/'"}
    worktree(repo, "../upper", "upper").git("rebase", "-i", "--update-refs", "main", env=editor)
    assert "rebase is under way" in kept(repo, "lower", name="lower", expect=15)


def test_the_bottom_of_a_stack_goes_only_with_its_top(repo):
    branch(repo, "lower", {"lower.py": "x\n"})
    branch(repo, "upper", {"upper.py": "x\n"}, base="lower")
    assert "need it: upper" in kept(repo, "lower", name="lower", expect=15)
    assert [row["status"] for row in prune(repo, "--apply", "lower", "upper").values()] == ["done", "done"]


def test_the_trunk_the_default_branch_and_the_main_worktrees_branch(repo):
    repo.policy("trunk: develop\n")
    repo.commit()
    repo.git("branch", "develop")
    repo.git("switch", "--quiet", "--create", "here")
    rows = prune(tree(repo), "--apply", "main", "develop", "here", expect=15)
    assert {name: row["reason"] for name, row in rows.items()} == {
        "main": "it is the default branch",
        "develop": "it is the trunk",
        "here": "it is checked out in the main worktree",
    }


def test_a_long_lived_branch_goes_only_by_name(repo):
    repo.git("branch", "release/1.0")
    assert "long-lived" in kept(repo, name="release/1.0")
    assert prune(repo, "--apply", "release/1.0")["release/1.0"]["status"] == "done"


def test_the_current_folder_also_behind_a_link_and_with_another_one_named(repo, tmp_path):
    (tmp_path / "link").symlink_to(tree(repo).root)
    for place, folder in ((Sandbox(tmp_path / "link"), repo.root), (repo, tmp_path / "link")):
        [row] = place.run("-C", folder, "prune", "--apply", "--json", expect=0).rows
        assert row["reason"] == "it is the current folder"


def test_another_process_in_there(repo):
    with subprocess.Popen(["cat"], cwd=tree(repo).root, stdin=subprocess.PIPE) as process:
        assert f"cat, process {process.pid}" in kept(repo)


def test_a_running_verify(repo):
    with closing(RunLocks(Repo.discover(str(repo.root)), 0, print)) as locks:
        locks.take(str(tree(repo).root))
        assert "verify is running" in kept(repo)


@pytest.mark.parametrize("how", ["turn", "prompt", "cd", "edit", "subagent", "codex"])
def test_a_session_that_took_a_step_there(repo, home, how):
    folder, log = tree(repo).root, home / ".claude/projects/p/s1.jsonl"
    there, main = Claude(folder, branch="work"), Claude(repo.root)
    match how:
        case "turn":
            write(log, there.answer(5, ago(14)))
        case "prompt":
            write(log, there.answer(5, ago(60)), there.user("Go on", ago(1)))
        case "cd":
            write(log, *main.run(f"cd {folder} && make", at=ago(1)))
        case "edit":
            edit = {"file_path": f"{folder}/.env", "old_string": "0", "new_string": "1"}
            write(log, *main.call("Edit", edit, at=ago(1)))
        case "subagent":
            write(log, main.answer(5, ago(60)))
            row = there.answer(5, ago(1), isSidechain=True, agentId="a1")
            write(log.parent / "s1/subagents/agent-a1.jsonl", row)
        case "codex":
            rows = codex_header(folder, at=ago(2)), codex_record(5, ago(1))
            write(home / ".codex/sessions/rollout-1.jsonl", *rows)
    assert "took a step there" in kept(repo, "--now", "2099-01-01T00:00:00Z")


def test_an_earlier_session_and_one_elsewhere_keep_nothing(repo, home):
    write(home / ".claude/projects/p/s1.jsonl", *Claude(tree(repo).root).run("make", at=ago(16)))
    write(home / ".claude/projects/p/s2.jsonl", *Claude(repo.root, "s2").run("make", at=ago(1)))
    assert prune(repo)["work"]["status"] == "planned"


def test_logs_that_cannot_be_read_leave_it_unknown(repo):
    repo.write("../policy.yaml", "sources: {claude: {path: /no/such/home}}\n")
    assert "session works there is unknown" in kept(repo, "--policy", "../policy.yaml")


def test_a_log_that_cannot_be_read_counts_only_if_it_was_written_lately(repo, home):
    log = home / ".gemini/tmp/other/chats/session-1.json"
    log.parent.mkdir(parents=True)
    log.write_text('{"cut off')
    assert "session works there is unknown" in kept(repo)
    os.utime(log, (time.time() - 16 * 60,) * 2)
    assert prune(repo)["work"]["status"] == "planned"


def test_too_much_to_save(repo):
    repo.write("../policy.yaml", "prune: {max_saved_megabytes: 0.5}\n")
    tree(repo).write("node_modules/big", "x" * 900_000)
    assert prune(repo, "--policy", "../policy.yaml")["work"]["status"] == "planned"
    tree(repo).write("data.db", "x" * 600_000)
    reason = kept(repo, "--policy", "../policy.yaml")
    assert reason == "600 kB to save is too large: prune.max_saved_megabytes is 0.5"


def test_a_locked_entry_is_not_cleared(repo):
    repo.git("worktree", "lock", "../work")
    shutil.rmtree(tree(repo).root)
    assert kept(repo) == "its worktree is locked"


def test_a_submodule_keeps_it_unless_nothing_would_be_lost(repo, tmp_path, home):
    repo.git(*LOCAL_FILES, "submodule", "add", start(Sandbox(tmp_path / "library")).root, "library")
    repo.commit()
    outer = worktree(repo, "../outer", "-b", "outer")
    stray = outer.write("library/stray", "x")
    assert "files that git does not know" in prune(repo, "outer")["outer"]["reason"]
    os.unlink(stray)
    outer.git(*LOCAL_FILES, "submodule", "update", "--init")
    assert prune(repo, "outer")["outer"]["status"] == "planned"
    inner = Sandbox(outer.root / "library")
    log = write(home / ".claude/projects/p/s1.jsonl", Claude(inner.root).answer(5, ago(1)))
    assert "took a step there" in prune(repo, "outer")["outer"]["reason"]
    log.unlink()
    repo.write(".git/worktrees/outer/modules/library/info/exclude", ".env\n")
    inner.write(".env", "x")
    assert "has files of its own: .env" in prune(repo, "outer")["outer"]["reason"]
    commit(inner, {".env": None, "more.py": "x\n"})
    inner.git("switch", "--quiet", "--detach", "HEAD~")
    assert "work that is on no remote" in kept(repo, "outer", name="outer", expect=15)
