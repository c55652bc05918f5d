"""A finding kind that `act` keeps meeting becomes one candidate."""

import hashlib
import re

from tipstaff.formats.files import write_atomically
from tipstaff.knowledge.compose import Draft, candidate_text
from tipstaff.knowledge.known_records import KnownRecords
from tipstaff.knowledge.ledger import log_derived
from tipstaff.knowledge.writing import locked, new_path, on_protected_trunk, prepare_path
from tipstaff.model.audit import AuditEntry
from tipstaff.model.knowledge import CANDIDATES
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import counted, few
from tipstaff.workspace.context import Context

_EPISODE = "act"


def propose_lessons(context: Context, entries: list[AuditEntry]) -> list[str]:
    """Write the lessons that are due, and give their paths. A kind is proposed once."""
    drafts = [_draft(context, kind, met) for kind, met in _repeated(context, entries).items()]
    if not drafts:
        return []
    repo, written = context.repo, []
    with locked(repo):
        known = KnownRecords(repo)
        for draft in drafts:
            if draft.id in known.listed or draft.id in known.decided:
                continue
            if places := known.places(draft.id):
                # Killed before it was logged, or proposed in another clone, whose commit gives its age.
                if draft.id not in known.on_branches:
                    log_derived(repo, context.now, _EPISODE, [places[0][1]])
            elif not known.was_committed(draft.id):
                path = new_path(CANDIDATES, draft.id, on_protected_trunk(context))
                write_atomically(prepare_path(repo, path), candidate_text(draft).encode())
                log_derived(repo, context.now, _EPISODE, [path])
                written.append(path)
    return written


def _repeated(context: Context, entries: list[AuditEntry]) -> dict[str, list[AuditEntry]]:
    since = context.now - context.policy.minutes("knowledge.lesson_window_minutes")
    by_kind: dict[str, list[AuditEntry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.at):
        if (
            entry.status == "done"
            and entry.kind
            and entry.at >= since
            and not (entry.reverses or entry.by_person)
        ):
            by_kind.setdefault(entry.kind, []).append(entry)
    repeats = context.policy["knowledge.lesson_repeats"]
    return {kind: met for kind, met in sorted(by_kind.items()) if _times_met(met) >= repeats}


def _times_met(entries: list[AuditEntry]) -> int:
    """Counts a finding once in a cycle, however many actions it led to."""
    return len({(entry.cycle, entry.subject or entry.target) for entry in entries})


def _draft(context: Context, kind: str, met: list[AuditEntry]) -> Draft:
    window = format_age(context.policy.minutes("knowledge.lesson_window_minutes"))
    subjects = few(dict.fromkeys(entry.subject or entry.target for entry in met))
    return Draft(
        id=f"lesson-{_slug(kind)}",
        record_class="lesson",
        statement=f"{kind} keeps coming back: act met it {counted(_times_met(met), 'time')} within {window}",
        description=f"Met on {subjects}. Look for a cause that they share.",
        epistemics="inferred",
        happened_at=met[-1].at,
        tag="intervention",
        # In the body: majordomus refuses a reference of a kind that it cannot resolve.
        evidence=[_citation(entry) for entry in met],
    )


def _slug(kind: str) -> str:
    if re.fullmatch(r"(?=.{1,100}\Z)[a-z0-9]+(_[a-z0-9]+)*", kind):
        return kind.replace("_", "-")
    return hashlib.sha256(kind.encode(errors="backslashreplace")).hexdigest()[:12]


def _citation(entry: AuditEntry) -> str:
    undone = " (a person reversed it)" if entry.reversed_by == "person" else ""
    reason = f": {entry.reason}" if entry.reason else ""
    return f"`audit:{entry.id}` {format_time(entry.at)} {entry.action} {entry.target}{undone}{reason}"
