"""The shell commands that a stopped agent may still run: those that read, and those that save its work.

This keeps a well-meaning agent from working on. It is no sandbox.
"""

import os
import re
import time

from tipstaff.guard.allowed_git import Surroundings, git_saves, is_scratch_file
from tipstaff.sessions.arguments import ANYTHING, NAMES
from tipstaff.sessions.git_calls import git_call
from tipstaff.sessions.reading_programs import kind_of_output, program_reads
from tipstaff.sessions.shell_calls import Call, effects_of

_TIPSTAFF_READING = (
    *("branches", "context", "doctor", "schema", "sessions", "sources", "status", "tasks", "usage", "watch"),
    *("act log", "act status", "ledger export", "policy show", "rules list", "rules show"),
    *("knowledge candidates", "knowledge list", "knowledge note"),
    *("judge audit", "judge gate", "judge rubric", "judge tier", "judge vendors"),
)
# These only read so long as they are given nothing but these words.
_TIPSTAFF_BARE = {
    "": ("--version",),
    "act": ("--json", "--offline"),
    "guard": ("--json",),
    "restore": ("--json",),
}
_BRANCH = r"\w[\w./+@-]*"
_PLAIN_DATE = r"\+(?:%[FHMSYdmsy]|[\w.-])+"
_ASKS_WHERE_IT_IS = (
    r"branch --show-current|remote|config user\.(?:name|email)|symbolic-ref(?: -q| --quiet| --short)* HEAD"
    r"|rev-parse (?:--show-toplevel|(?:--abbrev-ref |--short |--verify )?HEAD)"
)


def is_allowed(line: str, surroundings: Surroundings) -> bool:
    """Says whether all that a line may do is allowed. What is not wholly understood is not."""
    home = os.path.expanduser("~")
    effects = effects_of(line, lambda call: _output_of(call, surroundings), surroundings.folder, home)
    return (
        effects is not None
        and all(map(is_scratch_file, effects.written))
        and all(_is_allowed_call(it, surroundings) for it in effects.calls)
    )


def _output_of(call: Call, surroundings: Surroundings) -> str:
    """Finds out what a call prints, if it is one of those from which a branch or a folder gets its name."""
    match call.words:
        case ["pwd"]:
            return call.folder
        case ["date", *options, layout] if options in ([], ["-u"]) and re.fullmatch(_PLAIN_DATE, layout):
            return time.strftime(layout[1:], time.gmtime() if options else time.localtime())
        case ["git", *arguments] if git := git_call(arguments, call.folder):
            question = (git.verb, *git.arguments)
            if re.fullmatch(_ASKS_WHERE_IT_IS, " ".join(question)):
                answer = surroundings.ask(git.folder, *question)
                return NAMES if answer is None else answer
    return kind_of_output(call)


def _is_allowed_call(call: Call, surroundings: Surroundings) -> bool:
    program, *arguments = call.words
    if program_reads(call.words):
        return True
    if os.path.basename(program) == "tipstaff" and ANYTHING not in "".join(call.words[:3]):
        return _is_allowed_tipstaff(arguments[2:] if arguments[:1] == ["-C"] else arguments)
    git = git_call(arguments, call.folder) if program == "git" else None
    return git is not None and git_saves(git, surroundings)


def _is_allowed_tipstaff(words: list[str]) -> bool:
    """Refuses a command that is not listed, so a new one cannot become a way out by oversight."""
    if any(" ".join(words[:length]) in _TIPSTAFF_READING for length in (1, 2)):
        return True
    if words[-1:] == ["--help"] and len(words) <= 3 and all(word.isalpha() for word in words[:-1]):
        return True
    name, rest = (words[0], words[1:]) if words and words[0].isalpha() else ("", words)
    if name == "prune":
        return all(word in ("--json", "--offline") or re.fullmatch(_BRANCH, word) for word in rest)
    return name in _TIPSTAFF_BARE and all(word in _TIPSTAFF_BARE[name] for word in rest)
