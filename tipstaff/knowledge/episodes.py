"""Episodes, as the ledger tells them. There is no other state to fall out of step with it."""

import hashlib
import os
import re
from datetime import datetime

from msgspec import Struct

from tipstaff.git.repo import Repo
from tipstaff.knowledge.ledger import CLOSED, DERIVED, STARTED, WRITER, LedgerLine, append, read_ledgers
from tipstaff.system import environment

_RECOVERED = "session.recovered"
_SESSION_VARIABLES = (
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "GEMINI_SESSION_ID",
    "COPILOT_AGENT_SESSION_ID",
)
_USABLE_ID = re.compile(r"(?=.{1,100}\Z)[a-z][a-z0-9]*(-[a-z0-9]+)*")


class Episode(Struct):
    session: str
    """As the ledger spells it."""
    lines: list[LedgerLine] = []
    started: LedgerLine | None = None
    closed: LedgerLine | None = None
    derived_to: int = 0
    """The ledger line on which it was last derived."""
    derived_elsewhere_to: int = 0
    """The same, by majordomus."""

    @property
    def id(self) -> str:
        """Gives an id that is fit for a file name, whatever the ledger holds."""
        if _USABLE_ID.fullmatch(self.session):
            return self.session
        return "s-" + hashlib.sha256(self.session.encode()).hexdigest()[:12]

    @property
    def is_open(self) -> bool:
        return self.started is not None and self.closed is None

    @property
    def agent_session(self) -> str:
        return self.started.text("provider_session") if self.started else ""


def episodes_of(lines: list[LedgerLine]) -> list[Episode]:
    """Groups lines into episodes, oldest first. A line without a `session` belongs to none."""
    episodes: dict[str, Episode] = {}
    for line in lines:
        if line.event == DERIVED:
            if (episode := episodes.get(line.text("episode"))) and not line.fields.get("carried"):
                episode.derived_to = line.number
                if line.text("by").partition("/")[0] != WRITER:
                    episode.derived_elsewhere_to = line.number
        elif session := line.text("session_id" if line.event == _RECOVERED else "session"):
            episode = episodes.setdefault(session, Episode(session))
            episode.lines.append(line)
            if line.event == STARTED:
                episode.started = episode.started or line
            elif line.event in (CLOSED, _RECOVERED):
                episode.closed = line
    return list(episodes.values())


def current_episode(episodes: list[Episode], agent_session: str) -> Episode | None:
    """Finds the caller's open episode. An agent never takes another agent's."""
    open_ones = [episode for episode in reversed(episodes) if episode.is_open]
    if agent_session:
        open_ones = [it for owner in (agent_session, "") for it in open_ones if it.agent_session == owner]
    return next(iter(open_ones), None)


def calling_session() -> str:
    """Gives the id of the agent's session, where the agent passes it to the commands that it runs."""
    return next(filter(None, map(os.environ.get, _SESSION_VARIABLES)), "")


def open_episode(repo: Repo, now: datetime, agent_session: str, provider: str = "") -> str:
    """Logs the start of an episode, and gives its id.

    `provider` is the agent's program, where its variables do not tell.
    """
    taken = {line.text("session") for ledger in read_ledgers(repo) for line in ledger.lines}
    while (session := f"s-{now:%Y%m%d%H%M%S}-{os.urandom(2).hex()}") in taken:
        pass
    provider = provider or environment.calling_agent() or "claude"
    provider = "claude-code" if provider == "claude" else provider  # As majordomus spells it.
    agent = {"provider": provider, "provider_session": agent_session} if agent_session else {}
    append(repo, STARTED, now, session, owner=os.environ.get("USER") or "unknown", **agent)
    return session
