import pytest

from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.guard.allowed_commands import Surroundings, is_allowed


def bash(command):
    return is_allowed(command, Surroundings("main"))


@pytest.mark.parametrize(
    "command",
    [
        "git status",
        "cd 'a b' && git add -A && git commit -m 'Save; $(this) `too`' && git push -u origin HEAD 2>&1",
        "git commit -m \"$(cat <<'EOF'\nSave the work\n\nIt's $(not) run; really.\nEOF\n)\"",
        "git -C sub --no-pager diff | head -20\ngit stash",
        "git commit -m 'a > b'",
        ".venv/bin/tipstaff tasks show t-1",
        "cat notes.md 2>/dev/null || ls",
        "sed -n '10,40p' a.py; rg -n todo; find . -name '*.py'",
        "git push origin HEAD:refs/heads/saved && git branch --all && git branch saved",
    ],
)
def test_reading_and_saving_are_allowed(command):
    assert bash(command)


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "git status; make",
        "git status\nmake",
        "git status & make",
        "git status | sh",
        "echo x > file",
        'git commit -m "$(make)"',
        "git commit -m \"it's `make` isn't\"",
        "git commit -m \"$(cat <<'EOF'\nx\nEOF\nmake\ncat <<'EOF'\nEOF\n)\"",
        "cat <(make)",
        "git reset --hard",
        "git push --force",
        "git push origin :main",
        "git branch -D work",
        "git stash drop",
        "git stash pop",
        "git stash branch elsewhere",
        "git branch -m no-task",
        "git branch --move no-task",
        "git push origin HEAD:main",
        "git push . HEAD:refs/heads/main",
        "git switch main",
        "sed -i s/deferred/open/ .beads/issues.jsonl",
        "sed -n 1p -i .beads/issues.jsonl",
        "find .claude -delete",
        "bd update t-1 --status open",
        "git -c alias.x=!make x",
        "git",
        "tipstaff-not",
        "echo 'open",
    ],
)
def test_more_work_and_losing_work_are_not(command):
    assert not bash(command)


@pytest.mark.parametrize(
    "words",
    [
        "doctor --json",
        "-C sub context",
        "act",
        "act log",
        "act status --json",
        "guard",
        "ledger export",
        "knowledge note 'tipstaff act undo is not for me'",
        "knowledge list words",
        "sessions show abc",
        "policy show",
        "trust --help",
        "--version",
    ],
)
def test_tipstaff_may_read_and_keep_a_note(words):
    assert bash(f"tipstaff {words}")


@pytest.mark.parametrize(
    "words",
    [
        "act undo a-1",
        "-C . act undo a-1",
        "act --json undo a-1",
        "act --apply",
        "act --metrics-file .beads/issues.jsonl",
        "act $VERB a-1",
        "act {undo,a-1}",
        "ledger record task.state task=t-1 state=running",
        "ledger import events.jsonl",
        "waive --all --reason x --until 2030-01-01",
        "waive --all --reason --help",
        "trust",
        "init",
        "hooks uninstall --claude",
        "guard --claude",
        "knowledge promote k-1",
        "judge verdict --attempt a",
        "rules new mine",
        "mcp",
        "--install-completion",
        "a-command-of-a-later-release",
    ],
)
def test_tipstaff_may_not_lift_waive_trust_record_uninstall_or_edit(words):
    assert not bash(f"tipstaff {words}")


def test_a_stash_that_would_take_the_stop_away_is_refused():
    surroundings = Surroundings("main", stash_is_harmless=lambda: False)
    assert [is_allowed(line, surroundings) for line in ("git stash -u", "git stash list")] == [False, True]


@pytest.mark.parametrize(
    ("agent", "harmless", "others"),
    [
        (
            "claude",
            "Read Grep ToolSearch StructuredOutput SendMessage TaskUpdate ExitWorktree mcp__tipstaff__doctor",
            "Edit Write Task Agent Bash EnterWorktree CronCreate mcp__tipstaff__record_verdict",
        ),
        ("codex", "view_image update_plan", "apply_patch spawn_agent Bash"),
        ("gemini", "read_file glob mcp_tipstaff_doctor", "replace write_file invoke_agent run_shell_command"),
    ],
)
def test_other_tools_are_told_by_name(agent, harmless, others):
    names = [*harmless.split(), *others.split(), None]
    assert [it for it in names if hooks_of(agent).event({"tool_name": it}).harmless] == harmless.split()
