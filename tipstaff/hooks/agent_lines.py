"""The line of shell with which an agent calls tipstaff: how it is written, and how it is found again."""

import re
import shlex

from msgspec import Struct

from tipstaff.adapters.agents.hooks import AgentHooks, HookAnswer, HookEvent, Moment
from tipstaff.sessions.shell import read_shell, syntax_tree

_NOTICE = "tipstaff is not installed or does not start, so this session is not guarded."

# The lines are committed, so they also run where tipstaff is missing, older or broken. There they exit 0,
# print only one notice at the start, and read their input, since an agent reports a hook that does not.
# Exit 2 refuses a call, and a broken tipstaff may give it too, so it is passed on only from one that can run.
# Each begins as one simple command, since `NAME=value { …; }` is a syntax error, which also exits 2.
_REFUSING = (
    """/bin/sh -c '<search>{ said=$("$@" 2>&1 >&3); } 3>&1 2>/dev/null"""
    r""" || { [ $? = 2 ] && "$@" --help >/dev/null 2>&1 && printf "%s\n" "$said" >&2 && exit 2;"""
    " cat >/dev/null 2>&1; true; }' <folder> <call> || exit"
)
_QUIET = """/bin/sh -c '<search>exec 2>/dev/null; "$@" || {}; true' <folder> <call>"""
_STARTING = _QUIET.format(r"""{ grep -Eq "\"(startup|new|clear)\"" && echo "<notice>"; }""")
_OTHER = _QUIET.format("cat >/dev/null")
# Those of earlier releases, which fail where tipstaff is missing.
_OUTDATED = (
    "<path><call> || { [ $? = 2 ] && tipstaff guard <flag>--help >/dev/null 2>&1 && exit 2; exit 1; }",
    "<path><call> || exit 1",
)

_SEARCH = "PATH=$PATH:$0; "
_PIECE = r"""(?:[\w@%+=:,./~$-]|(?<=\$)\{\w+\}|'[^']*'|"[^"]*")"""
_VARIABLES = rf"(?:\w+={_PIECE}* +)*"
_KEYWORD = r"(?:then|else|do|if|elif|while|until|exec) "
_JOINT = r"\s*(;|&&|\|\||\||\n)\s*"


class Line(Struct):
    """A command that holds our line, and what a person may have added to it."""

    before: str
    """Commands, and then any variables that are set for the call."""
    folder: str
    """Where it looks for tipstaff besides PATH."""
    call: str
    """With any launcher or option that was added."""
    after: str
    is_outdated: bool = False


def moment_of(agent: AgentHooks, event: str) -> Moment:
    return (agent.events | agent.other_events)[event]


def plain_call(agent: AgentHooks, event: str) -> str:
    moment = moment_of(agent, event)
    command = f"episode {moment}" if moment in ("start", "end", "compact") else "guard"
    return f"tipstaff {command} --{agent.name}"


def write_line(agent: AgentHooks, event: str, line: Line) -> str:
    notice = agent.output(HookEvent(agent=agent.name, name=event, moment="start"), HookAnswer(notice=_NOTICE))
    parts = {
        "<search>": _SEARCH if line.folder else "",
        "<folder>": shlex.quote(line.folder or "sh"),
        "<call>": line.call,
        "<notice>": notice.stdout.replace('"', r"\""),
    }
    return line.before + re.sub(r"<\w+>", lambda it: parts[it[0]], _template(agent, event)) + line.after


def read_line(agent: AgentHooks, event: str, command: str) -> Line | None:
    """Finds our line in a command. Gives None if a person wrote it, or changed more than can be kept."""
    call = rf"(?:(?!{_KEYWORD}){_PIECE}+ )*(?:{_PIECE}*/)?{plain_call(agent, event)}(?: {_PIECE}+)*"
    for template in (_template(agent, event), *_OUTDATED):
        ours = (
            re.escape(template)
            .replace("<folder>", f"(?:sh|(?P<folder>{_PIECE}+))")
            .replace("<search>", f"(?:{re.escape(_SEARCH)})?")
            .replace("<path>", rf"""(?:PATH="\$PATH":(?P<folder>{_PIECE}+); )?""")
            .replace("<call>", f"(?P<words>{call})")
            .replace("<notice>", "[^']*")
            .replace("<flag>", f"(?:--{agent.name} )?")
        )
        before = rf"(?:\s*|.*?[;&|\n][ \t]*){_VARIABLES}"
        found = re.fullmatch(rf"(?s)(?P<before>{before}){ours}(?P<after>\s*|\s*[;&|\n].*|\s+#.*)", command)
        if found and not any(
            syntax_tree(it).has_error for it in (f"{found['before']} :", f": {found['after']}")
        ):
            folder = read_shell(f": {found['folder']}").commands[0].words[1] if found["folder"] else ""
            return Line(found["before"], folder, found["words"], found["after"], template in _OUTDATED)
    return None


def without_line(agent: AgentHooks, event: str, line: Line) -> str | None:
    """Gives what a person has added, which may be nothing. Gives None if it needs our line to make sense."""
    before = re.fullmatch(f"(?s)(.*?)(?:{_JOINT})?", line.before.strip(" \t"))
    after = re.fullmatch(f"(?s)(?:{_JOINT})?(.*)", line.after.strip(" \t"))
    assert before and after
    (first, opening), (closing, last) = before.groups(""), after.groups("")
    if (
        line.call != plain_call(agent, event)
        or "|" in closing
        or opening == "|"
        or (opening == "||" and last)
    ):
        return None
    if not first or not last:
        return first or last
    joint = line.before[len(first) :] if opening and closing == "&&" else line.after.removesuffix(last)
    return first + joint + last


def _template(agent: AgentHooks, event: str) -> str:
    moment = moment_of(agent, event)
    if moment == "before_call" and agent.refuses_by_exit_code:
        return _REFUSING
    return _STARTING if moment == "start" else _OTHER
