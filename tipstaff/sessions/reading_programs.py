"""Tells whether a shell command is sure to do nothing but read. A program that is not known here is not."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from tipstaff.sessions.arguments import (
    NAMES,
    TEXT,
    is_known,
    lacks_options,
    may_be_any_option,
    parse_arguments,
)
from tipstaff.sessions.git_calls import git_call, git_only_reads
from tipstaff.sessions.launchers import launched

if TYPE_CHECKING:
    from tipstaff.sessions.shell_calls import Call

_ALWAYS_READ = {
    *("[", "[[", "basename", "cat", "cksum", "cmp", "column", "comm", "cut", "df", "diff", "dirname", "du"),
    *("echo", "egrep", "expand", "false", "fgrep", "fmt", "fold", "grep", "head", "hexdump", "id", "join"),
    *("jq", "ls", "lsof", "md5", "md5sum", "nl", "nproc", "od", "paste", "pgrep", "pstree", "printenv", "ps"),
    *("pwd", "readlink", "realpath", "rev", "seq", "sha1sum", "sha256sum", "shasum", "stat", "strings"),
    *("tac", "tail", "test", "tr", "true", "type", "uname", "uptime", "wc", "which", "whoami", "zcat"),
}
_READ_WITHOUT = {
    "ag": ("--pager",),
    "base64": ("-o", "--output"),
    "bat": ("--pager",),
    "fd": ("-x", "-X", "--exec-batch"),
    "file": ("-C", "--compile"),
    "less": ("-o", "-O", "--log-file", "--LOG-FILE"),
    "more": (),
    "rg": ("--pre", "--hostname-bin"),
    "sort": ("-o", "--output", "--compress-program"),
    "tree": ("-o", "-R"),
}
_FOLLOWED = {
    *("bash", "cd", "command", "dash", "env", "exit", "export", "for", "if", "nice", "popd", "pushd", "read"),
    *("rtk", "set", "sh", "time", "timeout", "until", "while", "xargs", "zsh"),
}
"""The words with which a script may begin that `shell_calls.py` looks through."""

_SED_ADDRESS = rf"(?:[\d{NAMES}$~+]+|/(?:[^/\\\n{TEXT}]|\\.)*/I?)"
_SED_COMMAND = (
    rf"(?:{_SED_ADDRESS}(?:, ?{_SED_ADDRESS})?)? *!? *(?:\{{|(?:[=DGHNPQdghlnpqx}}]"
    rf"|[sy](?P<d>[/|#@,:_!])(?:(?:(?!(?P=d))[^\\\n{TEXT}]|\\.)*+(?P=d)){{2}}[gIip\d]*) *(?=[;\n}}]|$))"
)
"""Those that neither write a file nor run a command."""
_AWK_DOES_MORE = r"""(?s)\bsystem\b|getline|@\w|print(?:"(?:\\.|[^"\\])*"|[^;}"|>/])*+(?:[|>]|/.*[|>])"""
_GH_READS = r"[a-z]+ (?:checks|diff|item-list|list|status|view)|search [a-z]+|status"
_GH_API = (
    "-F= -H= -X= -f= -i -q= -t= --cache= --field= --header= --include --jq= --method= --paginate --raw-field="
    " --silent --slurp --template="
)
_BD_READS = ("blocked", "children", "count", "list", "ready", "search", "show", "stats", "status", "where")

_PRINT_NAMES = {"basename", "dirname", "fd", "find", "ls", "pwd", "realpath", "seq", "wc", "which"}
_GIT_PRINTS_NAMES = {"describe", "ls-files", "merge-base", "rev-list", "rev-parse", "symbolic-ref"}
_ASK_FOR_NAMES = {
    "git": {"--name-only", "--show-current", "--format=%H", "--format=%h"},
    **{
        name: {"-l", "-c", "-rl", "-lr", "-ril", "--files", "--files-with-matches"} for name in ("grep", "rg")
    },
}
_PICK_LINES = ("grep", "head", "sort", "tail", "uniq")


def only_reads(line: str) -> bool:
    """Says whether everything that a line may do is reading."""
    # Most lines are settled here, before the parser is loaded.
    first = line.partition(" ")[0]
    if first.isalnum() and not any(first in it for it in (_ALWAYS_READ, _READ_WITHOUT, _CHECKS, _FOLLOWED)):
        return False
    from tipstaff.sessions.shell_calls import effects_of

    effects = effects_of(line, kind_of_output)
    return (
        effects is not None and not effects.written and all(program_reads(it.words) for it in effects.calls)
    )


def program_reads(words: list[str]) -> bool:
    program, *arguments = words
    if program in _READ_WITHOUT:
        return lacks_options(arguments, *_READ_WITHOUT[program])
    return _CHECKS[program](arguments) if program in _CHECKS else program in _ALWAYS_READ


def kind_of_output(call: Call) -> str:
    """Says whether a call prints only names, which another program may be given, or any text."""
    program, *arguments = call.words
    git = git_call(arguments, call.folder) if program == "git" else None
    prints_names = (
        program in _PRINT_NAMES
        or (git and git.verb in _GIT_PRINTS_NAMES)
        or not _ASK_FOR_NAMES.get(program, set()).isdisjoint(arguments)
        or (program in _PICK_LINES and call.given == NAMES)
    )
    return NAMES if prints_names else TEXT


def _git_reads(arguments: list[str]) -> bool:
    call = git_call(arguments, NAMES)
    return call is not None and git_only_reads(call)


def _sed_reads(arguments: list[str]) -> bool:
    known = "-E -e= -n -r -s -u -z --expression= --null-data --quiet --regexp-extended --silent"
    options, operands = parse_arguments(arguments, known) or ([], [])
    scripts = [value for name, value in options if name in ("-e", "--expression")] or operands[:1]
    return bool(scripts) and all(re.fullmatch(rf"(?:[;\s]*+{_SED_COMMAND})*+[; \n]*", it) for it in scripts)


def _awk_reads(arguments: list[str]) -> bool:
    _, operands = parse_arguments(arguments, "-F= -v=", options_first=True) or ([], [])
    return bool(operands) and is_known(operands[0]) and not re.search(_AWK_DOES_MORE, operands[0])


def _find_reads(arguments: list[str]) -> bool:
    words = iter(arguments)
    for word in words:
        if word in ("-exec", "-execdir"):
            command: list[str] = []
            for it in words:
                if it == ";" or (it == "+" and command[-1:] == [NAMES]):
                    break
                command.append(it.replace("{}", NAMES))
            if not command or "-exec" in command or "-execdir" in command:
                return False
            if any(map(may_be_any_option, command)) or not program_reads(launched(command, TEXT)):
                return False
        elif may_be_any_option(word) or word.lstrip(NAMES).startswith(("-ok", "-delete", "-fprint", "-fls")):
            return False
    return True


def _has_one_file(arguments: list[str], known: str) -> bool:
    """Checks a program that would write to a second one."""
    parsed = parse_arguments(arguments, known)
    return parsed is not None and len(parsed[1]) <= 1 and all(map(is_known, arguments))


def _date_reads(arguments: list[str]) -> bool:
    parsed = parse_arguments(arguments, "-I? -R -d= -r= -u -v= --date= --iso-8601? --rfc-3339= --utc")
    return parsed is not None and all(it.startswith("+") for it in parsed[1])


def _gh_reads(arguments: list[str]) -> bool:
    if arguments[:1] != ["api"]:
        return bool(re.fullmatch(_GH_READS, " ".join(arguments[:2])))
    options, operands = parse_arguments(arguments[1:], _GH_API) or ([], [])
    methods = {value for name, value in options if name in ("-X", "--method")}
    fields = [value for name, value in options if name in ("-F", "-f", "--field", "--raw-field")]
    if operands == ["graphql"]:
        return all(is_known(it) and not re.search("mutation|^query=@", it) for it in fields)
    # Given a field and no method, it posts.
    return bool(operands) and (methods == {"GET"} or not (methods or fields))


_CHECKS: dict[str, Callable[[list[str]], bool]] = {
    "awk": _awk_reads,
    "bd": lambda arguments: bool(arguments) and arguments[0] in _BD_READS,
    "command": lambda arguments: arguments[:1] in (["-v"], ["-V"]),
    "date": _date_reads,
    "env": lambda arguments: not arguments,
    "find": _find_reads,
    "gh": _gh_reads,
    "git": _git_reads,
    "hostname": lambda arguments: not arguments,
    "mount": lambda arguments: not arguments,
    "printf": lambda arguments: lacks_options(arguments[:1], "-v"),
    "sed": _sed_reads,
    "uniq": lambda arguments: _has_one_file(arguments, "-c -d -f= -i -s= -u -w= --count --repeated --unique"),
    "xxd": lambda arguments: _has_one_file(arguments, "-c= -g= -l= -p -s="),
}
