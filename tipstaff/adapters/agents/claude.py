"""Claude Code. A message is written once for each of its blocks, and again by a resumed session."""

import hashlib
import sys

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.protocol import Count, Session, Turn, decode_line, microseconds

NAME = "claude"
HOME_VARIABLE = "CLAUDE_CONFIG_DIR"
HOME = "~/.claude"
FOLDERS: tuple[str, ...] = ("projects",)
REPEATS_GROW = True


class _Usage(Struct, gc=False):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0


class _Message(Struct, gc=False):
    id: str | None = None
    usage: _Usage | None = None


class _Row(Struct, rename="camel", gc=False):
    type: str = "assistant"
    message: _Message | str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    request_id: str | None = None


_ROW = msgspec.json.Decoder(_Row)


def read_line(line: bytes, session: Session) -> Turn | None:
    if b'"usage"' not in line:
        return None
    row = decode_line(line, _ROW)
    message = row.message
    # A tool result sums up a subagent's usage, which that subagent's own log has too.
    if row.type != "assistant" or not isinstance(message, _Message) or (usage := message.usage) is None:
        return None
    session.folder = row.cwd or session.folder
    if row.timestamp:
        session.at = microseconds(row.timestamp)
    return Turn(
        message.id or row.request_id or hashlib.sha256(line.strip()).hexdigest(),
        session.at,
        session.folder,
        row.git_branch or "",
        usage.input_tokens or 0,
        usage.cache_creation_input_tokens or 0,
        usage.output_tokens or 0,
        usage.cache_read_input_tokens or 0,
    )


def families(sessions: dict[bytes, Session], ours: set[bytes]) -> list[list[bytes]]:
    """Message ids are unique everywhere, and any file may repeat any other's."""
    return [sorted(ours, key=lambda path: (sessions[path].at, path))]


def detect(context: object) -> object:
    """This module is the format of its logs."""
    return sys.modules[__name__]
