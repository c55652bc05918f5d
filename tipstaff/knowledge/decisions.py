"""A person promotes or rejects a candidate."""

import os
from datetime import UTC, datetime

from tipstaff.errors import Invalid, ParseError, Refused
from tipstaff.formats.files import write_atomically
from tipstaff.git.repo import Repo
from tipstaff.knowledge.compose import harmless
from tipstaff.knowledge.conversation import find_conversation
from tipstaff.knowledge.ledger import PROMOTED, REJECTED
from tipstaff.knowledge.logbook import append
from tipstaff.knowledge.lookup import find_candidate, find_successor
from tipstaff.knowledge.record_edit import decided
from tipstaff.knowledge.writing import locked, place_for, require_plain
from tipstaff.model.knowledge import CLASSES, CURATED, LEDGER, id_in_name
from tipstaff.model.wording import command
from tipstaff.system.caller import calling_agent
from tipstaff.workspace.context import Context

_AGENTS_MAY = "knowledge.agents_may_decide"


def who_decides(context: Context) -> str:
    """The caller, as git names an author. Refused inside an agent, unless a trusted policy allows that."""
    author = (context.repo.ask("var", "GIT_AUTHOR_IDENT") or "").rsplit(" ", 2)[0]
    person = author or os.environ.get("USER") or "unknown"
    if not (agent := calling_agent()):
        return person
    if not context.trusted(_AGENTS_MAY):
        message = f"only a person may promote or reject a candidate, and this is the agent {agent}"
        raise Refused(message, fix="leave it in the queue, and ask a person to review it")
    return f"the agent {agent}, for {person}"


def promote(context: Context, name: str, evidence: str, record_class: str = "") -> str:
    repo, decider, now = context.repo, who_decides(context), datetime.now(UTC)
    if record_class and record_class.lower() not in CLASSES:
        raise Invalid(f"--class must be one of {', '.join(CLASSES)}, not {record_class!r}")
    keys = {"class": record_class.lower()} if record_class else {}
    with locked(repo):
        path, content = find_candidate(repo, name)
        record_id = id_in_name(path)
        if not harmless(evidence):
            fix = command("tipstaff knowledge promote --evidence TEXT", record_id)
            raise Invalid(f"{record_id} cannot be verified without evidence", fix=fix)
        signature = f"Promoted on {now.date()} by {decider}."
        verified = _edited(repo, path, content, "verified", "Evidence", evidence, keys, signature)
        target = path if path.startswith(f"{CURATED}/") else f"{CURATED}/{record_id}.md"
        # Moved, then marked: a kill in between leaves one sound record, which is still in the queue.
        os.rename(repo.path(path), place_for(repo, target))
        write_atomically(repo.path(target), verified)
        append(repo, PROMOTED, now, id=record_id, path=target, decided_by=decider)
    return target


def reject(context: Context, name: str, reason: str, successor: str | None = None) -> str:
    """`successor` names the record that takes its place."""
    repo, decider, now = context.repo, who_decides(context), datetime.now(UTC)
    with locked(repo):
        path, content = find_candidate(repo, name)
        keys = {} if successor is None else {"superseded_by": find_successor(repo, successor, path)}
        reason = harmless(reason) or (f"Superseded by {keys['superseded_by']}." if keys else "")
        if not reason:
            fix = command("tipstaff knowledge reject --reason TEXT", id_in_name(path))
            raise Invalid(f"{id_in_name(path)} cannot be rejected without a reason", fix=fix)
        signature = f"Rejected on {now.date()} by {decider}."
        rejected = _edited(repo, path, content, "superseded", "Rejected", reason, keys, signature)
        write_atomically(repo.path(path), rejected)
        append(repo, REJECTED, now, "", id=id_in_name(path), reason=reason, decided_by=decider, **keys)
    return path


def _edited(
    repo: Repo, path: str, content: bytes, status: str, heading: str, text: str, keys: dict[str, str], by: str
) -> bytes:
    """Whatever can refuse the decision does so here, before a file changes."""
    require_plain(repo, LEDGER)
    if (line := find_conversation(harmless(text))) is not None:
        what = "evidence" if status == "verified" else "reason"
        message = f"the {what} is a pasted conversation (see its line {line + 1}), which proves nothing"
        raise Invalid(message, fix="say what was found, and name the file, commit or test that shows it")
    try:
        return decided(content, status, heading, text, keys, by)
    except ParseError as error:
        raise Invalid(error.at(path).message) from None
