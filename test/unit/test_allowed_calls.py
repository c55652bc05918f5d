import pytest

from tipstaff.guard.allowed_calls import is_allowed


def bash(command):
    return is_allowed({"tool_name": "Bash", "tool_input": {"command": command}})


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
        "git -c alias.x=!make x",
        "git",
        "tipstaff-not",
        "echo 'open",
    ],
)
def test_more_work_and_losing_work_are_not(command):
    assert not bash(command)


def test_other_tools_are_told_by_name():
    names = ["Read", "Grep", "mcp__tipstaff__doctor", "Edit", "Write", "Task", "Bash", None]
    assert [is_allowed({"tool_name": name}) for name in names] == [True] * 3 + [False] * 5
