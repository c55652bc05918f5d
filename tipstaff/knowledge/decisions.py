"""A person promotes or rejects a candidate. Every other byte of its record stays as its author saved it."""

import os
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from tipstaff.errors import Invalid, ParseError, Refused, Unavailable, suggestion
from tipstaff.formats.files import write_atomically
from tipstaff.formats.text import decode, encode_like
from tipstaff.formats.yaml import parse_front_matter
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import read_outbox
from tipstaff.knowledge.compose import one_line, printable_lines, prose, scalar
from tipstaff.knowledge.conversation import find_conversation
from tipstaff.knowledge.ledger import PROMOTED, REJECTED, append
from tipstaff.knowledge.record_file import parse_record
from tipstaff.knowledge.writing import locked, prepare_path, require_link_free
from tipstaff.model.knowledge import CANDIDATES, CLASSES, CURATED, LEDGER_FILE, KnowledgeRecord, id_in_name
from tipstaff.model.wording import command, few
from tipstaff.system.environment import calling_agent
from tipstaff.workspace.context import Context

_AGENTS_MAY = "knowledge.agents_may_decide"


def who_decides(context: Context) -> str:
    """Names the caller as git names an author. It refuses an agent, unless a trusted policy allows one."""
    author = (context.repo.ask("var", "GIT_AUTHOR_IDENT") or "").rsplit(" ", 2)[0]
    person = author or os.environ.get("USER") or "unknown"
    if not (agent := calling_agent()):
        return person
    if not context.trusted(_AGENTS_MAY):
        message = f"only a person may promote or reject a candidate, and this is the agent {agent}"
        raise Refused(message, fix="leave it in the queue, and ask a person to review it")
    return f"the agent {agent}, for {person}"


def promote(context: Context, name: str, evidence: str, record_class: str = "") -> str:
    """Marks a candidate as verified, moves it among the curated records, and gives its new path."""
    repo, decider, now = context.repo, who_decides(context), datetime.now(UTC)
    if record_class and record_class.lower() not in CLASSES:
        raise Invalid(f"--class must be one of {', '.join(CLASSES)}, not {record_class!r}")
    keys = {"class": record_class.lower()} if record_class else {}
    with locked(repo):
        path, content = find_candidate(repo, name)
        record_id = id_in_name(path)
        if not printable_lines(evidence):
            fix = command("tipstaff knowledge promote --evidence TEXT", record_id)
            raise Invalid(f"{record_id} cannot be verified without evidence", fix=fix)
        signature = f"Promoted on {now.date()} by {decider}."
        verified = _edited(repo, path, content, "verified", "Evidence", evidence, keys, signature)
        target = path if path.startswith(f"{CURATED}/") else f"{CURATED}/{record_id}.md"
        # Moved, then marked: a kill in between leaves one sound record, which is still in the queue.
        os.rename(repo.path(path), prepare_path(repo, target))
        write_atomically(repo.path(target), verified)
        append(repo, PROMOTED, now, id=record_id, path=target, decided_by=decider)
    return target


def reject(context: Context, name: str, reason: str, successor: str | None = None) -> str:
    """Marks a candidate as superseded, and gives its path. `successor` names its replacement."""
    repo, decider, now = context.repo, who_decides(context), datetime.now(UTC)
    with locked(repo):
        path, content = find_candidate(repo, name)
        keys = {} if successor is None else {"superseded_by": _find_successor(repo, successor, path)}
        reason = printable_lines(reason) or (f"Superseded by {keys['superseded_by']}." if keys else "")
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
    """Gives the record with the decision in it.

    Whatever can refuse that does so here, before a file changes.
    """
    require_link_free(repo, LEDGER_FILE)
    if (line := find_conversation(printable_lines(text))) is not None:
        what = "evidence" if status == "verified" else "reason"
        message = f"the {what} is a pasted conversation (see its line {line + 1}), which proves nothing"
        raise Invalid(message, fix="say what was found, and name the file, commit or test that shows it")
    try:
        return with_decision(content, status, heading, text, keys, by)
    except ParseError as error:
        raise Invalid(error.at(path).message) from None


def find_candidate(repo: Repo, name: str) -> tuple[str, bytes]:
    """Gives the path and content of the candidate with this id, path, or start of an id.

    A name is looked up among the records, and never joined to a folder.
    """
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
    require_link_free(repo, path)
    try:
        content, record = _read(repo, path)
    except ParseError as error:
        raise Invalid(error.at(path).message, fix="mend that line") from None
    if record is None or record.status != "candidate":
        status = record.status if record and record.status else "without a status"
        raise Invalid(f"{path} is {status}; only a candidate can be promoted or rejected")
    return path, content


def _find_successor(repo: Repo, name: str, replaced: str) -> str:
    """Gives the id of the record that takes the place of the one at the path `replaced`."""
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
    """Tells whether a record is a candidate, or cannot be read and so may be one."""
    try:
        record = _read(repo, path)[1]
    except ParseError:
        return True
    return record is not None and record.status == "candidate"


def with_decision(
    original: bytes, status: str, heading: str, text: str, keys: Mapping[str, str] = {}, signature: str = ""
) -> bytes:
    """Writes a decision into a record.

    `keys` are set beside the status. The `signature` says who decided: the schema has no key for that.
    """
    content = original
    for key, value in {"status": status, **keys}.items():
        content = _with_value(content, key, value)
    if status == "verified":
        content = _with_origin(content)
    ending = decode(content)[-2:]
    gap = "\n" * (2 - len(ending) + len(ending.rstrip("\n")))
    signed = f"# Decision\n\n{one_line(signature)}\n\n" if signature else ""
    return content + _spelt(original, f"{gap}{signed}# {heading}\n\n{prose(text)}\n")


def _spelt(original: bytes, text: str) -> bytes:
    """Encodes text in the file's encoding and line ends, without its byte-order mark."""
    return encode_like(original, text).removeprefix(encode_like(original, ""))


def _front_matter_keys(content: bytes) -> dict[str, object]:
    try:
        document = parse_front_matter(content)
    except ParseError:
        return {}
    return {key.lower(): value for key, value in document.data.items()} if document else {}


def _replacements(content: bytes, old: str, new: str) -> Iterator[bytes]:
    """Yields the content with each occurrence replaced in turn, since one may be in a title or a comment."""
    for found in re.finditer(re.escape(_spelt(content, old)), content):
        yield content[: found.start()] + _spelt(content, new) + content[found.end() :]


def _with_value(content: bytes, key: str, value: str) -> bytes:
    before = _front_matter_keys(content)
    if key not in before:
        plain = re.fullmatch(r"[a-z][a-z0-9-]*", value) and value not in ("true", "false", "null")
        edits = _replacements(content, "---", f"{key}: {value if plain else scalar(value)}\n---")
    elif before[key] is None:
        edits = _replacements(content, f"{key}:", f"{key}: {value}")
    else:
        edits = _replacements(content, str(before[key]), value)
    if edited := next((edit for edit in edits if _front_matter_keys(edit) == before | {key: value}), None):
        return edited
    raise ParseError(f"its {key} cannot be changed alone; write it as a plain `{key}: VALUE` line")


def _with_origin(content: bytes) -> bytes:
    """Adds an origin, without which majordomus refuses a verified record."""
    before = _front_matter_keys(content)
    provenance = before.get("provenance") or {}
    if not isinstance(provenance, dict) or "origin" in provenance:
        return content
    wanted = before | {"provenance": provenance | {"origin": "authored"}}
    ways = [
        ("---", "provenance:\n  origin: authored\n---"),
        *(("provenance:\n", f"provenance:\n{' ' * indent}origin: authored\n") for indent in (2, 4)),
        ("provenance: {", "provenance: {origin: authored, "),
    ]
    edits = (edit for old, new in ways for edit in _replacements(content, old, new))
    return next((edit for edit in edits if _front_matter_keys(edit) == wanted), content)
