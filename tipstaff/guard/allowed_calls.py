"""What a stopped agent may still do: read, save its work with git, and ask tipstaff.

This keeps a well-meaning agent from working on. It is no sandbox.
"""

import os
import re
import shlex
from typing import Any

_READING_TOOLS = ("Read", "Glob", "Grep", "LS", "NotebookRead", "TodoRead", "TodoWrite", "AskUserQuestion")
_SHELL_TOOLS = ("BashOutput", "TaskOutput", "KillShell", "KillBash", "TaskStop")
_READING_PROGRAMS = ("cat", "cd", "echo", "grep", "head", "ls", "pwd", "tail", "true", "wc")
_GIT_READING = ("blame", "diff", "log", "ls-files", "rev-parse", "show", "status")
_GIT_SAVING = ("add", "commit", "push", "stash", "branch")
_GIT_LOSING = re.compile(r"--(force|delete|mirror|prune|output|exec|receive-pack|move).*|drop|clear")
_SEPARATORS = ("&&", "||", ";", "|", "\n")
_PUNCTUATION = "();<>|&\n"
# The way that Claude Code writes a commit message. Nothing in a quoted here-document is expanded.
_MESSAGE = re.compile(r"\$\(cat <<-?'(\w+)'\n(?:(?![ \t]*\1\n).*\n)*[ \t]*\1\n\s*\)")
_QUIET = re.compile(r" [12]?>(&[12]| ?/dev/null)(?=[\s;|&]|$)")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


def is_allowed(call: dict[str, Any]) -> bool:
    tool, given = call.get("tool_name"), call.get("tool_input")
    if tool == "Bash" and isinstance(given, dict):
        return _is_allowed_line(str(given.get("command", "")))
    return tool in _READING_TOOLS + _SHELL_TOOLS or str(tool).startswith("mcp__tipstaff__")


def _is_allowed_line(line: str) -> bool:
    line = _QUIET.sub("", _MESSAGE.sub("message", line)).replace("\\\n", " ")
    expanded = _QUOTED.sub(lambda quoted: re.sub(r"\\.", "", quoted[0]) if quoted[0][0] == '"' else "", line)
    if "$(" in expanded or "`" in expanded:
        return False
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if not word or word.strip(_PUNCTUATION):
                commands[-1].append(word)
            elif (word.strip("\n") or "\n") in _SEPARATORS:
                commands.append([])
            else:
                return False
    except ValueError:
        return False
    return all(_is_allowed_command(*words) for words in commands if words)


def _is_allowed_command(program: str, *arguments: str) -> bool:
    if program != "git":
        return program in _READING_PROGRAMS or os.path.basename(program) == "tipstaff"
    words = [word for word in arguments if word != "--no-pager"]
    verb, *rest = (words[2:] if words[:1] == ["-C"] else words) or [""]
    if verb in ("add", "commit"):
        return True
    forces = verb in ("push", "branch") and any(re.fullmatch(r"-\w*[fdDM]\w*|[+:].*", word) for word in rest)
    return verb in _GIT_READING + _GIT_SAVING and not forces and not any(map(_GIT_LOSING.fullmatch, rest))
