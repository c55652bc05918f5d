"""A person promotes or rejects a candidate."""

import os
from datetime import UTC, datetime

from tipstaff.errors import Invalid, ParseError, Refused, Unavailable, suggestion
from tipstaff.formats.files import write_atomically
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import read_outbox
from tipstaff.knowledge.compose import harmless
from tipstaff.knowledge.conversation import find_conversation
from tipstaff.knowledge.ledger import PROMOTED, REJECTED, append
from tipstaff.knowledge.record_edit import decided
from tipstaff.knowledge.record_file import parse_record
from tipstaff.knowledge.writing import locked, place_for, require_plain
from tipstaff.model.knowledge import CANDIDATES, CLASSES, CURATED, LEDGER, KnowledgeRecord, id_in_name
from tipstaff.model.wording import command, few
from tipstaff.system.environment import calling_agent
from tipstaff.workspace.context import Context


def find_candidate(repo: Repo, name: str) -> tuple[str, bytes]:
    """Its path and content."""
    records, outbox = _records(repo), read_outbox(repo).candidates
    paths = _named(name, records) or _named(name, outbox)
    if not paths:
        started = _started(name, records + outbox)
        # It need only be unique among those that `knowledge candidates` lists.
        paths = [path for path in started if _is_candidate(repo, path)] or started
    if not paths:
        hint = suggestion(name, map(id_in_name, records), cutoff=0.8)
        raise Unavailable(f"no record has the id {name}{hint}", fix="tipstaff knowledge candidates")
    path = _only(name, paths)
    if path in outbox:
        message = f"{id_in_name(path)} still waits in the outbox"
        raise Unavailable(message, fix="off the trunk, run: tipstaff derive")
    require_plain(repo, path)
    try:
        content, record = _read(repo, path)
    except ParseError as error:
        raise Invalid(error.at(path).message, fix="mend that line") from None
    if record is None or record.status != "candidate":
        status = record.status if record and record.status else "without a status"
        raise Invalid(f"{path} is {status}; only a candidate can be promoted or rejected")
    return path, content


def find_successor(repo: Repo, name: str, replaced: str) -> str:
    """The id of the record that takes the place of the one at the path `replaced`."""
    records = _records(repo)
    paths = _named(name, records) or _started(name, [path for path in records if path != replaced])
    if not paths:
        hint = suggestion(name, map(id_in_name, records), cutoff=0.8)
        raise Invalid(f"--by: no other record has the id {name}{hint}", fix="tipstaff knowledge list")
    if paths == [replaced]:
        raise Invalid(f"--by: {name} cannot take its own place")
    return id_in_name(_only(name, paths))


def _records(repo: Repo) -> list[str]:
    tree = Folder(repo.root)
    return tree.markdown(CANDIDATES) + tree.markdown(CURATED)


def _named(name: str, paths: list[str]) -> list[str]:
    return [path for path in paths if name in (id_in_name(path), os.path.basename(path), path)]


def _started(name: str, paths: list[str]) -> list[str]:
    return [path for path in paths if name and id_in_name(path).startswith(name)]


def _only(name: str, paths: list[str]) -> str:
    if len(paths) == 1:
        return paths[0]
    if len(ids := dict.fromkeys(map(id_in_name, paths))) > 1:
        raise Invalid(f"{name} is the start of several ids: {few(ids)}", fix="give more of the id")
    raise Invalid(f"{name} names several records: {few(paths)}", fix="keep one, or change an id")


def _read(repo: Repo, path: str) -> tuple[bytes, KnowledgeRecord | None]:
    content = Folder(repo.root).read(path)
    return content, parse_record(content)


def _is_candidate(repo: Repo, path: str) -> bool:
    """One that cannot be read may be."""
    try:
        record = _read(repo, path)[1]
    except ParseError:
        return True
    return record is not None and record.status == "candidate"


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
