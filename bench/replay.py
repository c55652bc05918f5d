"""What the guard would have said in finished sessions, with `guard.end_loops` on.

Usage: python -m bench.replay TRANSCRIPT...
"""

import sys
from collections import Counter
from collections.abc import Sequence

from tipstaff.adapters.agents.transcripts import read_transcript
from tipstaff.guard.loop_tracker import LoopTracker
from tipstaff.guard.recent_steps import last_steps
from tipstaff.model.session import CALL, Step
from tipstaff.sessions.false_claims import false_claims


def replay(steps: Sequence[Step]) -> Counter[str]:
    """The guard is asked after every call, and sees only the steps so far."""
    said: Counter[str] = Counter()
    turns: dict[str, list[Step]] = {}
    watches: dict[str, LoopTracker] = {}
    for step in steps:
        turn = turns[step.actor] = last_steps([*turns.get(step.actor, ()), step])
        watch = watches.setdefault(step.actor, LoopTracker())
        if step.kind != CALL:
            continue
        watch.follow(turn)
        loop = watch.new_loop(turn, said["notes"])
        said["most repeats after a note"] = max(
            said["most repeats after a note"], watch.repeats * bool(watch.noted)
        )
        if watch.has_gone_on_too_long:
            said["ended"] = 1
        elif loop:
            watch.note(loop)
            said["notes"] += 1
    said["sent back"] = len(false_claims(steps))
    return +said


def main(paths: list[str]) -> None:
    sessions: Counter[str] = Counter()
    for path in paths:
        for session in read_transcript(path):
            said = replay(session.steps)
            sessions.update(["replayed", *said.keys() & {"notes", "ended", "sent back"}])
            if said:
                print(path, dict(said), sep="\t")
    print("sessions:", dict(sessions))


main(sys.argv[1:])
