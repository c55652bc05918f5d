"""Short ways to write what happened in a session."""

from datetime import timedelta

from msgspec.structs import replace

from support.records import ago
from tipstaff.model.session import CALL, DELEGATE, EDIT, INTERRUPTED, OTHER, POLL, READ, RUN
from tipstaff.sessions.steps import answer_step, call_step, finish_call, prompt_step

prompt, answer = prompt_step, answer_step


def call(tool, action, identity, output="", failed=False, **details):
    step = call_step(tool, action, identity.encode(), **details)
    if output is not None:
        finish_call(step, output, failed)
    return step


def run(command, output="", failed=False):
    """With None for its output, it has not finished."""
    return call("Bash", RUN, command, output, failed, command=command)


def fails(command, output="it went wrong"):
    return run(command, output, failed=True)


def read(path):
    return call("Read", READ, path, "text", paths=(path,))


def reads(count):
    return [read(f"file{number}") for number in range(count)]


def edit(path="a.py", old="", new="new", error=""):
    return call("Edit", EDIT, f"{path} {old} {new}", error, bool(error), paths=(path,), old=old, new=new)


def poll():
    return call("TaskOutput", POLL, "task 1", "still running")


def subagent():
    return call("Agent", DELEGATE, "help", "done")


def tool(name, output="", failed=False, arguments=""):
    """A call of a tool that tipstaff does not know."""
    return call(name, OTHER, arguments, output, failed)


def taking(seconds, step):
    return replace(step, seconds=seconds)


def denied(step):
    return replace(step, outcome=INTERRUPTED)


def by(actor, *steps):
    return [replace(step, actor=actor) for step in steps]


def together(*steps):
    """In one reply."""
    return [replace(step, reply=1_000_000) for step in steps]


def timeline(steps):
    """A second apart, and numbered."""
    calls, numbered = 0, []
    for position, step in enumerate(steps):
        calls += step.kind == CALL
        at = ago(60) + timedelta(seconds=position)
        numbered.append(replace(step, at=at, reply=step.reply or position + 1, number=calls))
    return tuple(numbered)
