"""The installed lines in a real shell: without tipstaff, with a broken one, and with a person's additions."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tipstaff.adapters.agents.hook_registry import HOOKED_AGENTS, hooks_of
from tipstaff.git.repo import Repo
from tipstaff.hooks import agent_removal, agents
from tipstaff.hooks.agent_lines import Line, plain_call, write_line

SETTINGS = ".claude/settings.json"
SHELLS = [it for it in ("sh", "bash", "zsh") if shutil.which(it)]
OLD_GUARD = (
    "tipstaff guard --claude || { [ $? = 2 ] && tipstaff guard --help >/dev/null 2>&1 && exit 2; exit 1; }"
)
BROKEN = [None, "echo usage >&2; exit 2", "echo Traceback >&2; exit 1", "exit 13", "kill -9 $$", "if"]


@pytest.fixture
def fire(tmp_path):
    """Runs a line as an agent does, with a script standing in for tipstaff."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("cat", "grep"):
        (folder / name).symlink_to(shutil.which(name))

    def run(line, program=None, shell="sh", payload="{}"):
        if program:
            (folder / "tipstaff").write_text(f"#!/bin/sh\n{program}\n")
            (folder / "tipstaff").chmod(0o755)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {"PATH": str(folder), "HOME": str(tmp_path)}
        with subprocess.Popen([shutil.which(shell), "-c", line], env=environment, text=True, **pipes) as hook:
            hook.stdin.write(payload)  # It raises if the hook leaves a large input unread.
            out, err = hook.communicate()
        return hook.returncode, out, err

    return run


def line_of(agent, event, folder=""):
    return write_line(hooks_of(agent), event, Line("", folder, plain_call(hooks_of(agent), event), ""))


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("program", BROKEN)
@pytest.mark.parametrize("agent", HOOKED_AGENTS)
def test_without_a_working_tipstaff_all_goes_through_with_one_notice(fire, agent, program, shell):
    said = []
    for event, moment in hooks_of(agent).events.items():
        large = json.dumps({"tool_input": "x" * 200_000})
        starts = [json.dumps({"source": it}) for it in ("startup", "compact", "resume")]
        for payload in starts if moment == "start" else [large]:
            code, out, err = fire(line_of(agent, event, "/no such/folder"), program, shell, payload)
            assert (code, err) == (0, "")
            said += [json.loads(out)] if out else []
    (notice,) = said
    assert "not guarded" in notice["message" if agent == "copilot" else "systemMessage"]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("agent", HOOKED_AGENTS)
def test_each_event_makes_one_call_that_gets_the_payload_and_is_heard(fire, agent, shell):
    for event in hooks_of(agent).events:
        expected = f"{plain_call(hooks_of(agent), event)}\npayload"
        assert fire(line_of(agent, event), 'echo tipstaff "$@"; cat', shell, "payload") == (0, expected, "")


@pytest.mark.parametrize("shell", SHELLS)
def test_only_the_guard_refuses_and_its_reason_arrives_whole(fire, shell):
    program = """[ "$3" = --help ] && exit 0; printf '%s\\n' '-n 5% \\n' two >&2; echo out; exit 2"""
    results = {it: fire(line_of("claude", it), program, shell) for it in hooks_of("claude").events}
    assert {event: it for event, it in results.items() if it[0]} == {
        "PreToolUse": (2, "out\n", "-n 5% \\n\ntwo\n")
    }


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("front", ["X=1 ", "export X=1; ", "true && X=1 ", "export X=1\n"])
@pytest.mark.parametrize("agent", HOOKED_AGENTS)
def test_a_variable_in_front_of_any_line_reaches_tipstaff(fire, agent, front, shell):
    for event in hooks_of(agent).events:
        assert fire(front + line_of(agent, event, "/it's here"), "echo $X", shell) == (0, "1\n", "")


@pytest.mark.parametrize("shell", SHELLS)
def test_a_persons_command_neither_hides_our_refusal_nor_loses_its_own(fire, shell):
    line = line_of("claude", "PreToolUse")
    assert fire(f"{line}; true", '[ "$3" = --help ] || exit 2', shell)[0] == 2
    for event in hooks_of("claude").events:
        assert fire(f"(exit 2) && {line_of('claude', event)}", "true", shell)[0] == 2


def commands(repo):
    path = repo.root / SETTINGS
    groups = json.loads(path.read_text())["hooks"]["PreToolUse"] if path.exists() else []
    return [hook["command"] for group in groups for hook in group["hooks"]]


def wire(repo, command):
    hook = {"type": "command", "command": command, "timeout": 7}
    repo.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))


def change(action, repo, *more):
    return action(hooks_of("claude"), Repo.discover(str(repo.root)), *more)


@pytest.mark.parametrize(
    "ours", [OLD_GUARD, f"PATH=\"$PATH\":'/a b'; {OLD_GUARD}", line_of("claude", "PreToolUse")]
)
@pytest.mark.parametrize(
    ("edit", "rest"),
    [
        ("echo a; OURS", "echo a"),
        ("echo 'a; b' && OURS", "echo 'a; b'"),
        ("echo a || exit 2\nOURS", "echo a || exit 2"),
        ("export X=1; OURS", "export X=1"),
        ("X=1 OURS", "X=1"),
        ("echo a && X='a b' Y=$HOME OURS", "echo a && X='a b' Y=$HOME"),
        ("X=1 OURS && echo b", "X=1 && echo b"),
        ("OURS; echo b", "echo b"),
        ("OURS && echo b", "echo b"),
        ("echo a && OURS; echo b", "echo a; echo b"),
        ("echo a; OURS && echo b", "echo a; echo b"),
    ],
)
def test_a_persons_commands_outlive_an_install_and_an_uninstall(repo, fire, ours, edit, rest):
    wire(repo, edit.replace("OURS", ours))
    change(agents.install, repo)
    (command,) = commands(repo)
    assert "exit 1" not in command and '"timeout": 7' in (repo.root / SETTINGS).read_text()
    assert fire(command, "exit 13") == fire(rest)
    change(agent_removal.uninstall, repo)
    assert commands(repo) == [rest]
    wire(repo, edit.replace("OURS", ours))
    change(agent_removal.uninstall, repo)
    assert commands(repo) == [rest]


def test_a_variable_a_launcher_and_an_option_are_kept_in_the_new_line(repo, fire):
    call = "WHO='a b' command tipstaff guard --claude --agent bob"
    wire(repo, OLD_GUARD.replace("tipstaff guard --claude", call))
    change(agents.install, repo)
    assert "exit 1" not in commands(repo)[0]
    assert fire(commands(repo)[0], 'echo "$WHO $*"') == (0, "a b guard --claude --agent bob\n", "")
    assert change(agents.install, repo)[0].outcome == "already installed"


@pytest.mark.parametrize(
    "command",
    [
        "tipstaff guard --claude",
        f"./audit {OLD_GUARD}",
        f"tee log | {OLD_GUARD}",
        f"if test -d .ai; then\n{OLD_GUARD}\nfi",
        f"bash -c 'cd .; {OLD_GUARD}; true'",
    ],
)
def test_a_line_that_cannot_be_taken_apart_stays_and_is_named(repo, command):
    wire(repo, command)
    said = repo.run("hooks", "uninstall", "--claude", expect=0).out
    assert commands(repo) == [command]
    assert "removed" not in said and f"take tipstaff out of PreToolUse in {SETTINGS}" in said


def test_other_worktrees_lose_what_is_untracked_and_the_rest_is_named_with_a_step(repo, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "--quiet", early := tmp_path / "early")
    change(agents.install, repo)
    shutil.copytree(repo.root / ".claude", early / ".claude")
    repo.commit()
    later = [tmp_path / f"later {number}" for number in range(5)]
    for folder in later:
        repo.git("worktree", "add", "--quiet", "--detach", folder)

    said = repo.run("hooks", "uninstall", "--claude", expect=0).out

    assert "removed" not in said and not (early / ".claude").exists()
    assert all(f"{it / SETTINGS}: still calls tipstaff" in said for it in later)
    assert not any(repo.git("-C", it, "status", "--porcelain") for it in later)
    step = said.rpartition(": tipstaff ")[2].split()
    assert "still calls" not in repo.run(*step, expect=0).out
    assert not any((it / ".claude").exists() for it in later)


def test_a_link_in_another_worktree_steers_no_write(repo, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "--quiet", other := tmp_path / "other")
    change(agents.install, repo)
    shutil.copytree(repo.root / ".claude", outside := tmp_path / "outside")
    (other / ".claude").symlink_to(outside)
    assert "cannot be edited" in repo.run("hooks", "uninstall", "--claude", "--all-worktrees", expect=0).out
    assert sorted(os.listdir(outside)) == ["settings.json", "settings.local.json"]


@pytest.mark.parametrize("agent", HOOKED_AGENTS)
@pytest.mark.parametrize("first", [[], ["--user"]])
def test_the_users_and_the_repositorys_hooks_each_name_the_other(repo, agent, first):
    for place in ([], ["--user"]):
        repo.run("hooks", "install", f"--{agent}", *place, expect=0)
    said = repo.run("hooks", "uninstall", f"--{agent}", *first, expect=0).out
    assert "removed" not in said and "still calls tipstaff" in said
    assert ": removed" in repo.run(*said.rpartition(": tipstaff ")[2].split(), expect=0).out
    assert not Path(hooks_of(agent).user_file()).exists() and os.listdir(repo.root) == [".git"]


def test_copilots_file_has_its_own_shape_and_it_is_told_of_claudes(repo):
    repo.run("hooks", "install", "--copilot", "--claude", expect=0)
    settings = json.loads((repo.root / ".github/hooks/tipstaff.json").read_text())
    assert settings["version"] == 1
    assert [list(it) for it in settings["hooks"]["preToolUse"]] == [["type", "bash", "timeoutSec"]]
    said = repo.run("hooks", "uninstall", "--copilot", expect=0).out
    assert "removed" not in said and said.endswith("left to do: tipstaff hooks uninstall --claude\n")
