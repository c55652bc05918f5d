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
_REFUSING = (
    "{ <path>{ tipstaff_said=$(<call> 2>&1 >&3); } 3>&1 2>/dev/null"
    " || { [ $? = 2 ] && <call> --help >/dev/null 2>&1 && printf '%s\\n' \"$tipstaff_said\" >&2 && exit 2;"
    " cat >/dev/null 2>&1; true; }; }"
)
_STARTING = (
    """{ <path><call> || { grep -Eq '"(startup|new|clear)"' && echo <notice>; true; }; } 2>/dev/null"""
)
_OTHER = "{ <path><call> || cat >/dev/null || true; } 2>/dev/null"
# Those of earlier releases, which fail where tipstaff is missing.
_OUTDATED = (
    "<path><call> || { [ $? = 2 ] && tipstaff guard <flag>--help >/dev/null 2>&1 && exit 2; exit 1; }",
    "<path><call> || exit 1",
)

_PATH_SETTING = 'PATH="$PATH":'
_PIECE = r"""(?:[\w@%+=:,./~$-]|(?<=\$)\{\w+\}|'[^']*'|"[^"]*")"""
_KEYWORD = r"(?:then|else|do|if|elif|while|until|exec) "
_JOINT = r"\s*(;|&&|\|\||\||\n)\s*"


class Line(Struct):
    """A command that holds our line, and what a person may have added to it."""

    before: str
    folder: str
    """Where it looks for tipstaff besides PATH."""
    call: str
    """With any variable, launcher or option that was added."""
    after: str
    is_outdated: bool = False


def moment_of(agent: AgentHooks, event: str) -> Moment:
    return (agent.events | agent.other_events)[event]


def plain_call(agent: AgentHooks, event: str) -> str:
    moment = moment_of(agent, event)
    command = f"episode {moment}" if moment in ("start", "end", "compact") else "guard"
    return f"tipstaff {command} --{agent.name}"


def write_line(agent: AgentHooks, event: str, line: Line) -> str:
    path = f"{_PATH_SETTING}{shlex.quote(line.folder)}; " if line.folder else ""
    notice = agent.output(HookEvent(agent=agent.name, name=event, moment="start"), HookAnswer(notice=_NOTICE))
    parts = {"<path>": path, "<call>": line.call, "<notice>": shlex.quote(notice.stdout)}
    return line.before + re.sub(r"<\w+>", lambda it: parts[it[0]], _template(agent, event)) + line.after


def read_line(agent: AgentHooks, event: str, command: str) -> Line | None:
    """Finds our line in a command. Gives None if a person wrote it, or changed more than can be kept."""
    call = rf"(?:(?!{_KEYWORD}){_PIECE}+ )*(?:{_PIECE}*/)?{plain_call(agent, event)}(?: {_PIECE}+)*"
    for template in (_template(agent, event), *_OUTDATED):
        ours = (
            re.escape(template)
            .replace("<path>", rf"(?:{re.escape(_PATH_SETTING)}(?P<folder>{_PIECE}+); )?")
            .replace("<call>", f"(?P<words>{call})", 1)
            .replace("<call>", call)
            .replace("<notice>", "'[^']*'")
            .replace("<flag>", f"(?:--{agent.name} )?")
        )
        found = re.fullmatch(
            rf"(?s)(?P<before>\s*|.*?[;&|\n][ \t]*){ours}(?P<after>\s*|\s*[;&|\n].*|\s+#.*)", command
        )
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
    return first + (line.before[len(first) :] if closing == "&&" else line.after.removesuffix(last)) + last


def _template(agent: AgentHooks, event: str) -> str:
    moment = moment_of(agent, event)
    if moment == "before_call" and agent.refuses_by_exit_code:
        return _REFUSING
    return _STARTING if moment == "start" else _OTHER
