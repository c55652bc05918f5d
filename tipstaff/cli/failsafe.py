"""Keeps a fault of ours from refusing an agent's call. It uses only the standard library, which still loads.

Some agent takes each exit code but 0 for a refusal, and the hooks of earlier releases turn each into 1.
"""

import os
import sys

AGENT_FLAGS = ("--claude", "--codex", "--gemini", "--copilot")
_NEW_SESSION = b'"(startup|new|clear)"'
"""Matches the payload of a session's first start, and not that after a compaction or a resume."""
_ENDING_SIGNALS = (1, 2, 3, 14, 15)  # HUP, INT, QUIT, ALRM and TERM; POSIX fixes their numbers.


def is_agents_hook(arguments: list[str]) -> bool:
    """Says whether this is `guard` or `episode` with an agent's flag, however wrong the rest may be."""
    pairs = zip(["", *arguments], arguments, strict=False)
    name = next((word for before, word in pairs if before != "-C" and not word.startswith("-")), "")
    return name in ("guard", "episode") and any(word.partition("=")[0] in AGENT_FLAGS for word in arguments)


def exit_quietly_on_signals() -> None:
    import _signal  # type: ignore[import-not-found]  # `signal` builds enums, which a hook has no time for.

    for number in _ENDING_SIGNALS:
        _signal.signal(number, lambda *_: os._exit(0))


def let_through(error: BaseException) -> None:
    """Exits with 0, when not even the code that answers a hook can run. The person is told at the start."""
    import json
    import re
    from contextlib import suppress

    notice = f"tipstaff cannot run, so this session is not guarded: {type(error).__name__}: {error}"
    with suppress(Exception):
        os.write(2, f"{ascii(notice)[1:-1]}\n".encode())
    with suppress(Exception):
        # All of it is read, since an agent reports a hook that leaves its input.
        payload = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        if "start" in sys.argv and re.search(_NEW_SESSION, payload):
            said = (
                {"type": "progress", "message": notice}
                if "--copilot" in sys.argv
                else {"systemMessage": notice}
            )
            os.write(1, json.dumps(said).encode() + b"\n")
    os._exit(0)
