import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.sandbox import TIPSTAFF
from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.errors import ParseError
from tipstaff.git.repo import Repo
from tipstaff.hooks import agent_removal, agents
from tipstaff.hooks.agent_wiring import read_agent_wiring

SETTINGS = ".claude/settings.json"
THEIRS = {
    "permissions": {"allow": ["Bash(make é)"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./mine.sh"}]}]},
}


def install(repo):
    repo.run("hooks", "install", "--claude", expect=0)
    return json.loads((repo.root / SETTINGS).read_bytes())


def test_the_users_settings_are_kept_and_come_back_whole(repo):
    before = (
        (json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n").replace("\n", "\r\n").encode("utf-8-sig")
    )
    file = repo.write(SETTINGS, before)
    settings = install(repo)
    assert settings["permissions"] == THEIRS["permissions"]
    assert settings["hooks"]["PreToolUse"][0] == THEIRS["hooks"]["PreToolUse"][0]
    assert install(repo) == settings
    assert not (repo.root / ".git/hooks/pre-commit").exists()
    repo.run("hooks", "uninstall", "--claude", expect=0)
    assert file.read_bytes() == before


def test_uninstall_removes_a_file_that_held_only_ours(repo):
    install(repo)
    repo.run("hooks", "uninstall", "--claude", expect=0)
    assert not (repo.root / ".claude").exists()


@pytest.mark.parametrize("text", ['{\n"a": 1,\n}', "[]", '{"hooks": []}', '{"hooks": {"PreToolUse": "x"}}'])
def test_settings_that_cannot_be_understood_are_left_alone(repo, text):
    file = repo.write(SETTINGS, text)
    assert f"{SETTINGS}:" in repo.run("hooks", "install", "--claude", expect=2).err
    assert file.read_text() == text


def test_a_link_does_not_steer_the_write_out_of_the_work_tree(repo, home):
    (repo.root / ".claude").symlink_to(home)
    repo.run("hooks", "install", "--claude", expect=2)
    assert not (home / "settings.json").exists()


def test_the_real_guard_blocks_a_stopped_task_though_tipstaff_is_not_on_path(repo, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(shutil.which("git")))
    command = install(repo)["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    repo.commit()
    repo.git("switch", "--quiet", "--create", "bd-7vk")
    call = json.dumps({"tool_name": "Edit", "tool_input": {"file_path": "a"}, "cwd": str(repo.root)})
    for status, code in (("in_progress", 0), ("deferred", 2)):
        repo.write(".beads/issues.jsonl", json.dumps({"id": "bd-7vk", "status": status}))
        done = subprocess.run(command, shell=True, cwd=repo.root, input=call, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
    assert "bd-7vk" in done.stderr


FILES = {
    "claude": SETTINGS,
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".github/hooks/tipstaff.json",
}
RELEASED = {
    "PreToolUse": "tipstaff guard --claude"
    " || { [ $? = 2 ] && tipstaff guard --help >/dev/null 2>&1 && exit 2; exit 1; }",
    "SessionStart": "tipstaff episode start --claude || exit 1",
}


def change(action, agent, repo=None):
    return action(hooks_of(agent), repo and Repo.discover(str(repo.root)))


def obstacles(repo):
    return {it.path: it.obstacle for it in read_agent_wiring(Repo.discover(str(repo.root))) if it.obstacle}


def write_released_hooks(repo):
    setting = f'PATH="$PATH":{os.path.dirname(TIPSTAFF)}; '
    hooks = {
        name: [{"hooks": [{"type": "command", "command": setting + it}]}] for name, it in RELEASED.items()
    }
    repo.write(SETTINGS, json.dumps({"hooks": hooks}))
    return hooks


@pytest.mark.parametrize("agent", FILES)
@pytest.mark.parametrize("for_user", [False, True])
@pytest.mark.parametrize("text", [None, '{"a":[1,2],  "b":1.50}', '{\n\t"a": "}\\"//"\n}\n'])
def test_an_install_is_undone_to_the_byte(repo, home, agent, for_user, text):
    file = Path(hooks_of(agent).user_file()) if for_user else repo.root / FILES[agent]
    if text:
        file.parent.mkdir(parents=True)
        file.write_text(text)
    excluded = (repo.root / ".git/info/exclude").read_text()
    change(agents.install, agent, None if for_user else repo)
    assert f"tipstaff guard --{agent}" in file.read_text()
    assert json.loads(text or "{}").items() <= json.loads(file.read_text()).items()
    assert repo.git("status", "--porcelain", "-uall") == ("" if for_user else f"?? {FILES[agent]}")
    change(agent_removal.uninstall, agent, None if for_user else repo)
    assert (file.read_text() if file.parent.exists() else None) == text
    assert (repo.root / ".git/info/exclude").read_text() == excluded


def test_geminis_comments_are_kept_or_the_file_is_left_alone(repo):
    text = '{\n  // Dark.\n  "ui": {"theme": "a"} /* why */\n}\n'
    file = repo.write(FILES["gemini"], text)
    change(agents.install, "gemini", repo)
    assert "// Dark." in file.read_text() and "/* why */" in file.read_text()
    change(agent_removal.uninstall, "gemini", repo)
    assert file.read_text() == text
    file.write_text('{"hooks": {\n// Mine.\n}}')
    with pytest.raises(ParseError, match="comments"):
        change(agents.install, "gemini", repo)


def test_hooks_of_the_first_release_are_found_replaced_and_not_doubled(repo):
    write_released_hooks(repo)
    (finding,) = repo.doctor("--rule", "agent-hook-wiring", expect=0).of("agent_hook_wiring")
    assert "earlier release" in finding["message"] and finding["fix"] == "tipstaff hooks install --claude"
    hooks = install(repo)["hooks"]
    assert hooks.keys() == hooks_of("claude").events.keys() and "exit 1" not in str(hooks)
    assert all(len(groups) == len(groups[0]["hooks"]) == 1 for groups in hooks.values())
    assert not repo.doctor("--rule", "agent-hook-wiring", expect=0).of("agent_hook_wiring")
    private = json.loads((repo.root / ".claude/settings.local.json").read_text())["hooks"]
    assert {name: it[0]["hooks"][0]["command"] for name, it in private.items()} == {
        name: it[0]["hooks"][0]["command"] for name, it in hooks.items()
    }


def test_each_install_says_what_is_left_to_do(repo):
    steps = {agent: " ".join(change(agents.install, agent, repo)[0].next_steps) for agent in FILES}
    assert all(f"commit {FILES[agent]}" in steps[agent] for agent in FILES)
    assert "trust tipstaff's hooks" in steps["codex"] and "--gemini --user" in steps["gemini"]
    repo.commit()
    assert change(agents.install, "claude", repo)[0].next_steps == []


def test_a_worktree_that_reads_no_hooks_is_found_and_installing_again_mends_it(repo):
    repo.commit()
    write_released_hooks(repo)
    assert obstacles(repo) == {}
    repo.git("worktree", "add", "--quiet", repo.root.parent / "other")
    assert "not read in the worktree" in obstacles(repo)[SETTINGS]
    change(agents.install, "claude", repo)
    assert obstacles(repo) == {}


def test_hooks_that_lost_tipstaff_are_found_and_installing_again_mends_them(repo, home, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(shutil.which("git")))
    (home / ".claude").mkdir()
    write_released_hooks(repo)
    file = repo.root / SETTINGS
    file.write_text(file.read_text().replace(os.path.dirname(TIPSTAFF), "/moved"))
    assert "neither on PATH" in obstacles(repo)[SETTINGS]
    change(agents.install, "claude", repo)
    assert obstacles(repo) == {} and "/moved" not in file.read_text()


def test_one_switch_that_turns_all_hooks_off_is_one_finding(repo, home):
    change(agents.install, "claude", repo)
    (home / ".claude").mkdir()
    (home / SETTINGS).write_text('{"disableAllHooks": true}')
    assert list(obstacles(repo)) == [SETTINGS]
