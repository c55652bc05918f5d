"""The command with which a person takes up an agent's session again."""

from typing import NamedTuple

from tipstaff.model.wording import shell_words


class _Resuming(NamedTuple):
    words: str
    """What comes before the session's id."""
    moves: bool = False
    """Whether it works on in any folder. The others need, or go back to, the one in which they began."""


_BY_AGENT = {
    "claude": _Resuming("claude --resume ", moves=True),
    "codex": _Resuming("codex resume "),
    "gemini": _Resuming("gemini --resume "),
    # Its value is optional, so it is joined to the option.
    "copilot": _Resuming("copilot --resume="),
    "opencode": _Resuming("opencode --session "),
}


def resume_command(agent: str, session: str, folder: str) -> str | None:
    """Gives the command that resumes a session in a folder, which the caller knows to be there.

    A subagent's log counts under its parent's id, so that is the one that is resumed.
    """
    if agent not in _BY_AGENT or not session or session.startswith("-"):
        return None
    return f"cd {shell_words(folder)} && {_BY_AGENT[agent].words}{shell_words(session)}"


def resumes_anywhere(agent: str) -> bool:
    """Tells whether its sessions can go on in another folder than the one in which they began."""
    return agent in _BY_AGENT and _BY_AGENT[agent].moves
