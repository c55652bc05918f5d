"""Whether a process that another run started is still running, by a file that it left as it began."""

import os
from contextlib import suppress


def sign(path: str) -> None:
    """Notes this process in the file. Its start goes with its number, which another may get later."""
    with suppress(OSError), open(path, "w") as file:
        file.write(f"{os.getpid()} {_state_and_start(os.getpid())[1]}")


def running_process(path: str) -> int | None:
    """Gives the number of the process that signed the file, while that runs."""
    with suppress(OSError, ValueError), open(path) as file:
        number, _, signed_start = file.read().partition(" ")
        os.kill(pid := int(number), 0)
        state, start = _state_and_start(pid)
        # In a container, an orphan that has ended may never be collected.
        return pid if start == signed_start and state != "Z" else None
    return None


def _state_and_start(pid: int) -> tuple[str, str]:
    """Reads a process's state and the time of its start. Both are empty on a system without /proc."""
    with suppress(OSError), open(f"/proc/{pid}/stat", errors="replace") as file:
        fields = file.read().rpartition(")")[2].split()
        return fields[0], fields[19]
    return "", ""
