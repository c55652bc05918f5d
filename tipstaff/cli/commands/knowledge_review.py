"""Walks the queue at a terminal, oldest first."""

import os
import sys
import termios
from collections import Counter

from tipstaff.cli.terminal import say, warn
from tipstaff.errors import BadInput, TipstaffError
from tipstaff.formats.yaml import parse_front_matter
from tipstaff.knowledge.conversation import find_conversation
from tipstaff.knowledge.decisions import find_candidate, promote, reject, who_decides
from tipstaff.model.knowledge import Candidate, ReviewQueue
from tipstaff.report.knowledge import candidate_lines, outbox_remark
from tipstaff.views.review_queue import git_add_due
from tipstaff.workspace.context import Context

_KEYS = {
    b"p": "promote",
    b"r": "reject",
    b"s": "skip",
    b" ": "skip",
    b"q": "quit",
    b"\x04": "quit",
    b"": "quit",
}
_DECISIONS = {"promote": ("evidence", promote, "promoted"), "reject": ("reason", reject, "rejected")}
_LOCAL_MODES, _CHARACTERS = 3, 6


def require_a_person(context: Context) -> None:
    who_decides(context)
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        fix = "in a script, use tipstaff knowledge candidates, promote and reject"
        raise BadInput("knowledge review needs a terminal", fix=fix)


def walk_queue(context: Context, queue: ReviewQueue) -> None:
    done: Counter[str] = Counter()
    try:
        for number, candidate in enumerate(queue.candidates, 1):
            place = f"[{number}/{len(queue.candidates)}]"
            try:
                _show(context, candidate, place)
                result = _decide(context, candidate)
            except TipstaffError as error:
                # Most likely someone else decided it while this one was being read.
                warn(f"passed over: {error.message}")
                continue
            if result == "quit":
                break
            done[result] += 1
    finally:
        left = len(queue.candidates) - done["promoted"] - done["rejected"]
        say("")
        say(f"{done['promoted']} promoted, {done['rejected']} rejected, {left} left{outbox_remark(queue)}")
        if due := git_add_due(context.repo):
            say(due)


def _show(context: Context, candidate: Candidate, place: str) -> None:
    _, content = find_candidate(context.repo, candidate.path)
    document = parse_front_matter(content)
    body = document.body if document else ""
    description = str(document.data.get("description") or "") if document else ""
    say("", *candidate_lines(candidate, description, body, place, context.now))


def _decide(context: Context, candidate: Candidate) -> str:
    while (choice := _ask_key("[p]romote  [r]eject  [s]kip  [q]uit: ")) in _DECISIONS:
        needs, decide, result = _DECISIONS[choice]
        text = _ask_line(f"{needs} (empty goes back): ")
        if find_conversation(text) is not None:
            warn("that is a pasted conversation; say what was found, and what shows it")
        elif text:
            say(f"{result} {decide(context, candidate.path, text)}")
            return result
    return choice


def _ask_key(prompt: str) -> str:
    terminal = sys.stdin.fileno()
    usual, by_key = termios.tcgetattr(terminal), termios.tcgetattr(terminal)
    by_key[_LOCAL_MODES] &= ~(termios.ICANON | termios.ECHO)
    by_key[_CHARACTERS][termios.VMIN], by_key[_CHARACTERS][termios.VTIME] = 1, 0
    termios.tcsetattr(terminal, termios.TCSANOW, by_key)
    try:
        print(prompt, end="", flush=True)
        while (key := os.read(terminal, 1)) not in _KEYS:
            pass
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, usual)
    print(_KEYS[key])
    return _KEYS[key]


def _ask_line(prompt: str) -> str:
    terminal = sys.stdin.fileno()
    print(prompt, end="", flush=True)
    typed = b""
    while not typed.endswith(b"\n") and (more := os.read(terminal, 4096)):
        typed += more
    return (typed + _rest_of_a_paste(terminal)).decode(sys.stdin.encoding, "replace").strip()


def _rest_of_a_paste(terminal: int) -> bytes:
    """Reads the further lines of a pasted answer. Otherwise their letters would be taken for decisions."""
    usual, at_once = termios.tcgetattr(terminal), termios.tcgetattr(terminal)
    at_once[_LOCAL_MODES] &= ~termios.ICANON
    at_once[_CHARACTERS][termios.VMIN], at_once[_CHARACTERS][termios.VTIME] = 0, 0
    termios.tcsetattr(terminal, termios.TCSANOW, at_once)
    try:
        return b"".join(iter(lambda: os.read(terminal, 4096), b""))
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, usual)
