"""Which ledger lines are evidence, and the candidate that each one gives."""

import hashlib
import re

from msgspec import Struct

from tipstaff.knowledge.compose import Draft
from tipstaff.knowledge.ledger import LedgerLine
from tipstaff.model.knowledge import CLASSES

DECISION = "decision.recorded"
OBSERVATION = "observation.recorded"
QUESTION = "question.resolved"
FINISHED = "task.finished"

REQUIRED_FIELD = {DECISION: "decision", OBSERVATION: "statement", QUESTION: "answer", FINISHED: "outcome"}
"""The events that can be evidence, and the field without which each says nothing."""

_SETBACKS = ("blocked", "failed", "no_match")
# majordomus refuses a record that cites any other kind; those stay in the body.
_CITABLE = re.compile(r"(file|test|commit|knowledge|rule|adr|issue|session):\S.*")


def task_of(line: LedgerLine) -> str:
    task = line.text("task_id")
    return "" if task == "none" else task


class _Evidence(Struct):
    record_class: str
    epistemics: str
    tag: str
    statement: str
    description: str
    identity: list[str]
    """What makes it the same piece of evidence when it is recorded twice."""


def draft_of(line: LedgerLine, episode: str) -> Draft | None:
    """Drafts the candidate that a line gives. None if it teaches nothing, as a task without a check does."""
    task = task_of(line)
    piece = _evidence_in(line, f"episode {episode}" + (f", on task {task}" if task else ""))
    if piece is None:
        return None
    evidence, named_class = line.texts("evidence"), line.text("class").lower()
    references = [f"session:{episode}"]
    if task:
        references.append(f"{'decision' if line.event == DECISION else 'task'}:{task}")
    return Draft(
        id=f"{episode}-{_digest(line.event, *piece.identity)}",
        record_class=named_class if named_class in CLASSES else piece.record_class,
        statement=piece.statement,
        description=piece.description,
        epistemics=piece.epistemics,
        happened_at=line.at,
        tag=piece.tag,
        about="" if line.text("subject") == "." else line.text("subject"),
        references=references + [item for item in evidence if _CITABLE.fullmatch(item)],
        evidence=evidence,
    )


def _evidence_in(line: LedgerLine, where: str) -> _Evidence | None:
    if line.event not in REQUIRED_FIELD or not (text := line.text(REQUIRED_FIELD[line.event])):
        return None
    if line.event == DECISION:
        return _Evidence("convention", "decided", "decision", text, f"Decided in {where}.", [text])
    if line.event == OBSERVATION:
        identity = [line.text("kind"), line.text("subject"), text]
        return _Evidence("lesson", "observed", "observation", text, f"Seen in {where}.", identity)
    if line.event == QUESTION:
        question = line.text("question")
        description = f"The answer, in {where}, to: {question}"
        return _Evidence("fact", "observed", "question", text, description, [question, text])
    return _evidence_of_finish(line, text.lower(), f"Finished in {where}.")


def _evidence_of_finish(line: LedgerLine, outcome: str, description: str) -> _Evidence | None:
    task, check = task_of(line), line.fields.get("verify")
    subject, identity = f"Task {task}" if task else "A task", [task or "none", outcome]
    if outcome in _SETBACKS:
        return _Evidence("lesson", "inferred", "task", f"{subject} ended as {outcome}", description, identity)
    if outcome == "completed" and isinstance(check, dict) and check.get("command"):
        statement = f"{subject} was completed, and checked with: {check['command']}"
        return _Evidence("fact", "observed", "task", statement, description, identity)
    return None


def _digest(*parts: str) -> str:
    """Hashes as majordomus does, so that both tools give one piece of evidence one file."""
    canonical = "\n".join(re.sub(r"[\t\r\n]", " ", part) for part in parts)
    return hashlib.sha256(canonical.encode(errors="backslashreplace")).hexdigest()[:12]
