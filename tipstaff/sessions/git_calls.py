"""Finds the verb in a call of git, and tells whether the call only reads, or may discard work."""

import os
import re

from msgspec import Struct

from tipstaff.sessions.arguments import NAMES, is_known, lacks_options, parse_arguments
from tipstaff.sessions.launchers import IDLE_PROGRAMS

_BEFORE_THE_VERB = (
    "-C= -c= -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version"
)
_BEFORE_THE_VERB_WITH_A_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env")
_HARMLESS_SETTINGS = (
    r"(?:user|author|committer)\.(?:name|email)|(?:commit|tag)\.gpgsign|commit\.(?:cleanup|verbose)"
    r"|(?:advice|color|column|grep|i18n|log|status)\..+|safe\.directory|gc\.auto|maintenance\.auto"
    r"|core\.(?:abbrev|autocrlf|filemode|longpaths|quotepath|safecrlf|whitespace)"
    r"|diff\.(?:algorithm|context|mnemonicprefix|noprefix|renamelimit|renames)"
    r"|http\.(?:postbuffer|version)|push\.autosetupremote"
)
"""No value makes one of these run a command or redirect a push."""
_NAMES_A_PROGRAM = r"core\.(?:editor|fsmonitor|pager)|pager\..+|credential\.helper"

_ALWAYS_READ = {
    *("check-attr", "check-ignore", "cherry", "count-objects", "describe", "for-each-ref", "ls-files"),
    *("cat-file", "ls-tree", "merge-base", "name-rev", "rev-parse", "show-branch", "show-ref", "status"),
    *("check-ref-format", "merge-tree", "var", "verify-commit", "verify-tag", "version"),
}
_TAKE_OPTIONS_OF_DIFF = {
    *("annotate", "blame", "diff", "diff-files", "diff-index", "diff-tree", "log", "range-diff", "rev-list"),
    *("shortlog", "show", "whatchanged"),
}
_READING_ACTIONS = {
    "lfs": ("ls-files", "status"),
    "notes": ("", "list", "show"),
    "remote": ("", "get-url", "show"),
    "stash": ("list", "show"),
    "submodule": ("", "status"),
    "worktree": ("list",),
}
_FILTERS = "-l --list --contains= --no-contains= --merged= --no-merged= --points-at="
"""With one of these, `branch` and `tag` take their operands for patterns, and make nothing."""
_LAYOUT = "-i --ignore-case --color? --no-color --column? --no-column --format= --sort="
_LISTING = {
    "branch": f"{_FILTERS} {_LAYOUT} -a -r -v --all --remotes --verbose --abbrev? --no-abbrev --show-current",
    "tag": f"{_FILTERS} {_LAYOUT} -n?",
}
_CONFIG_QUESTIONS = "-l --list --get --get-all --get-regexp"
_CONFIG = (
    f"{_CONFIG_QUESTIONS} -f= -z --bool --default= --file= --global --int --local --name-only --null --path"
    " --show-origin --show-scope --system --type= --worktree"
)
_LS_REMOTE = "-h -q -t --branches --exit-code --get-url --heads --quiet --refs --sort= --symref --tags"

KEEPS_WORK = {
    *_ALWAYS_READ,
    *_TAKE_OPTIONS_OF_DIFF,
    *("add", "archive", "bisect", "bundle", "clone", "commit", "commit-tree", "config", "fetch", "fsck"),
    *("format-patch", "gc", "grep", "hash-object", "help", "init", "lfs", "ls-remote", "notes", "pull"),
    *("push", "remote", "symbolic-ref", "tag", "update-index", "write-tree"),
}
"""Verbs that are never taken for a wipe. Git lets no alias stand in for one of its own."""
_WIPES_ONLY_WITH = {
    **dict.fromkeys(("am", "cherry-pick", "merge", "rebase", "revert"), r"--(?:ab|sk)"),
    **dict.fromkeys(("mv", "rm"), r"\s-[a-z]*f|--f"),
    "apply": r"\s-\w*R|--rev",
    "branch": r"\s-[a-z]*[CDMf]|--forc",
    "reflog": r"stash|(?:expire|drop).*--al",
    "stash": "drop|clear",
    "submodule": r"foreach|\s-[a-z]*f|--f",
    "worktree": r"remove|\s-[a-z]*B",
}
_VERB = (
    r"(?i:git)(?<![\w.]...)(?<!\w-...)[)}`]?(?:[ \t]+(?:-[cC][ \t]+[\w./=~${}-]+(?!\S)|--no-pager))*+[ \t]+"
    r"(?!(?:checkout|switch)(?: -q| --quiet)? (?:-q?[bc]|--create) \w[\w./+@#-]*(?: -q| --quiet| HEAD)*"
    r"(?: [12&]?> ?(?:&[12]|/dev/null))* *(?:[;|)]|&(?!>)|$))(?=(\S{1,40}))"
)
"""A new branch that starts where the worktree is changes no file."""
_MESSAGE = (
    r"""(?s)(?<=git commit) (?:-q )?-a?m (?:'[^']*'|"[^"`$\\]*"|"\$\(cat <<'(\w+)'.*?(?:\n\s?\1\b|\Z))"""
)
_REMOVES_FOLDERS = r"\brm\s+(?:[^\s;|&]+\s+){0,20}?-(?:[a-zA-Z]*[rR]|-r)"


class GitCall(Struct, frozen=True):
    verb: str
    arguments: list[str]
    folder: str


def git_call(arguments: list[str], folder: str) -> GitCall | None:
    """Reads what follows `git`. Gives None if an option before the verb could change what the verb does."""
    parsed = parse_arguments(arguments, _BEFORE_THE_VERB, options_first=True)
    if not parsed:
        return None
    options, words = parsed
    for name, value in options:
        if name == "-C":
            folder = os.path.join(folder, value) if is_known(value) else NAMES
        elif name == "-c" and not _is_harmless_setting(value):
            return None
    verb, *rest = words or ["version"]
    return GitCall(verb, rest, folder)


def split_git_call(arguments: list[str]) -> tuple[list[str], str, list[str]]:
    """Gives what stands before git's verb, the verb, and what follows it, whatever the options are."""
    position = 0
    while position < len(arguments) and arguments[position].startswith("-"):
        position += 2 if arguments[position] in _BEFORE_THE_VERB_WITH_A_VALUE else 1
    verb, *rest = arguments[position:] or [""]
    return arguments[:position], verb, rest


def may_wipe(line: str, *, has_linked_worktrees: bool) -> bool:
    """Says whether `wipes.py` could find anything in a line. It spares most calls the parser.

    Any verb that is not known passes, since it may be an alias.
    """
    if has_linked_worktrees and "rm" in line and re.search(_REMOVES_FOLDERS, line):
        return True
    if "git" not in line.lower():
        return False
    text = re.sub(_MESSAGE, " ", line) if "git commit" in line else line
    for row in text.replace("\\\n", "").replace('"', "").replace("'", "").split("\n"):
        # Of each verb, the first is kept, since all the others' options follow it too.
        ends = {it[1].rstrip(";&|)`"): it.end(1) for it in reversed([*re.finditer(_VERB, row)])}
        for verb in ends.keys() - KEEPS_WORK - {"", "--version"}:
            if re.search(_WIPES_ONLY_WITH.get(verb, ""), row[ends[verb] :]):
                return True
    return False


def _is_harmless_setting(setting: str) -> bool:
    key, _, value = setting.partition("=")
    if not is_known(key) or NAMES in value:
        return False
    if re.fullmatch(_NAMES_A_PROGRAM, key.lower()):
        return value in IDLE_PROGRAMS
    if key.lower() == "push.default":
        return value in ("current", "simple")
    return bool(re.fullmatch(_HARMLESS_SETTINGS, key.lower()))


def git_only_reads(call: GitCall) -> bool:
    verb, arguments = call.verb, call.arguments
    if verb in _TAKE_OPTIONS_OF_DIFF:
        return lacks_options(arguments, "--output")
    if verb in _READING_ACTIONS:
        action, *rest = arguments[verb == "remote" and arguments[:1] in (["-v"], ["--verbose"]) :] or [""]
        return action in _READING_ACTIONS[verb] and lacks_options(rest, "--output")
    if verb in _LISTING:
        return _only_lists(arguments, _LISTING[verb])
    match verb:
        case "grep":
            return lacks_options(arguments, "-O", "--open-files-in-pager")
        case "reflog":
            changes = any(it in ("delete", "drop", "expire", "write") for it in arguments)
            return not changes and all(map(is_known, arguments[:1])) and lacks_options(arguments, "--output")
        case "format-patch":
            return "--stdout" in arguments and lacks_options(arguments, "-o", "--output-directory")
        case "clean":
            parsed = parse_arguments(arguments, "-X -d -n -x --dry-run")
            return parsed is not None and _has_any(parsed[0], "-n --dry-run")
        case "config":
            return _only_asks_for_settings(arguments)
        case "ls-remote":
            return bool(parse_arguments(arguments, _LS_REMOTE))
        case "symbolic-ref":
            parsed = parse_arguments(arguments, "-q --quiet --short")
            return parsed is not None and len(parsed[1]) == 1 and is_known(parsed[1][0])
    return verb in _ALWAYS_READ


def _has_any(options: list[tuple[str, str]], listed: str) -> bool:
    return any(name in listed.replace("=", "").split() for name, _ in options)


def _only_lists(arguments: list[str], known: str) -> bool:
    parsed = parse_arguments(arguments, known)
    if not parsed:
        return False
    options, operands = parsed
    return _has_any(options, _FILTERS) or not (operands or any(NAMES in value for _, value in options))


def _only_asks_for_settings(arguments: list[str]) -> bool:
    parsed = parse_arguments(arguments, _CONFIG, options_first=True)
    if not parsed:
        return False
    options, operands = parsed
    is_one_key = len(operands) == 1 and "." in operands[0] and all(map(is_known, arguments))
    return is_one_key or _has_any(options, _CONFIG_QUESTIONS) or arguments[:1] in (["get"], ["list"])
