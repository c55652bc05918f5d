"""Codex. Its counts are running totals, and a fork may begin by replaying its parent's."""

import sys

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.protocol import Count, Session, Turn, decode_line, microseconds

NAME = "codex"
HOME_VARIABLE = "CODEX_HOME"
HOME = "~/.codex"
FOLDERS: tuple[str, ...] = ("sessions", "archived_sessions")
REPEATS_GROW = False

_OPENING_TURNS = 2


class _Usage(Struct):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    output_tokens: Count = 0

    def counts(self) -> tuple[int, int, int]:
        return self.input_tokens or 0, self.cached_input_tokens or 0, self.output_tokens or 0


class _Info(Struct):
    total_token_usage: _Usage | None = None
    last_token_usage: _Usage | None = None


class _Git(Struct):
    branch: str | None = None


class _Payload(Struct):
    type: str | None = None
    id: str | None = None
    forked_from_id: str | None = None
    cwd: str | None = None
    git: _Git | None = None
    info: _Info | None = None


class _Row(Struct):
    type: str = ""
    timestamp: str | None = None
    payload: _Payload | None = None


_ROW = msgspec.json.Decoder(_Row)


def read_line(line: bytes, session: Session) -> Turn | None:
    if not (b'"token_count"' in line or b'"turn_context"' in line or b'"session_meta"' in line):
        return None
    row = decode_line(line, _ROW)
    if (payload := row.payload) is None:
        return None
    if row.timestamp:
        session.at = microseconds(row.timestamp)
    if row.type == "session_meta":
        _begin(payload, session)
    elif row.type == "turn_context":
        session.folder = payload.cwd or session.folder
    elif payload.type == "token_count" and payload.info and payload.info.total_token_usage:
        return _turn(payload.info.total_token_usage.counts(), payload.info.last_token_usage, session)
    return None


def _begin(meta: _Payload, session: Session) -> None:
    if not session.start_folder:
        session.id, session.started_at = meta.id or "", session.at
    # A later header with another id is an ancestor's, replayed.
    for name in (meta.forked_from_id, meta.id):
        if name and name != session.id and name not in session.ancestors:
            session.ancestors += (name,)
    if (meta.id or "") == session.id:
        session.folder = session.start_folder = meta.cwd or ""
        session.branch = (meta.git.branch if meta.git else None) or ""


def _turn(totals: tuple[int, int, int], last: _Usage | None, session: Session) -> Turn | None:
    before, session.totals = session.totals, totals
    if totals == before:
        return None
    if before is None:
        # A fork's first total may include what it inherited.
        spent = last.counts() if last and session.ancestors else totals
    elif totals[0] < before[0] or totals[2] < before[2]:
        session.resets += 1
        spent = totals
    else:
        spent = (totals[0] - before[0], max(totals[1] - before[1], 0), totals[2] - before[2])
    identity = f"{session.resets} {totals}"
    if len(session.opening) < _OPENING_TURNS:
        session.opening += ((identity, session.at),)
    prompt, cached, output = spent
    # The branch is recorded once, for the folder that the session began in.
    stayed = f"{session.folder}/".startswith(f"{session.start_folder.rstrip('/')}/")
    branch = session.branch if stayed else ""
    return Turn(identity, session.at, session.folder, branch, max(prompt - cached, 0), 0, output, cached)


def families(sessions: dict[bytes, Session], ours: set[bytes]) -> list[list[bytes]]:
    """A turn is known by its totals, which unrelated sessions may share by chance."""
    ordered = sorted(sessions, key=lambda p: (len(sessions[p].ancestors) > 0, sessions[p].started_at, p))
    leaders: dict[object, object] = {}

    def leader(member: object) -> object:
        while (above := leaders.setdefault(member, member)) != member:
            leaders[member] = leaders[above]
            member = above
        return member

    first_to_open: dict[object, bytes] = {}
    for path in ordered:
        session = sessions[path]
        relatives: list[object] = [name for name in (session.id, *session.ancestors) if name]
        for sign, is_proof in _signs_of_replay(session):
            original = first_to_open.setdefault(sign, path)
            if is_proof and sessions[original].started_at < session.started_at:
                relatives.append(original)
        for relative in relatives:
            leaders[leader(relative)] = leader(path)
    groups: dict[object, list[bytes]] = {}
    for path in ordered:
        groups.setdefault(leader(path), []).append(path)
    return [group for group in groups.values() if not ours.isdisjoint(group)]


def _signs_of_replay(session: Session) -> list[tuple[object, bool]]:
    """For forks that name no parent: how it opened, and whether an older session's like opening tells."""
    if not session.opening:
        return []
    first = session.opening[0]
    totals = tuple(identity for identity, _ in session.opening)
    return [
        (first, first[1] < session.started_at),
        ((session.start_folder, session.branch, totals), len(totals) == _OPENING_TURNS),
    ]


def detect(context: object) -> object:
    """This module is the format of its logs."""
    return sys.modules[__name__]
