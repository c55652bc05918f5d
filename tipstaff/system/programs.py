"""Runs another program: from an argument list, never through a shell, and never for ever."""

import os
import re
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import IO

from tipstaff.errors import Unavailable
from tipstaff.model.masking import masked
from tipstaff.system.environment import clean_environment

_EXAMINED = 4000
_USUAL_CAUSES = (
    *("authentication failed", "connection refused", "could not read username", "could not resolve host"),
    *("database is locked", "no space left", "not found", "permission denied", "timed out"),
)


class ProgramFailed(Unavailable):
    """Keeps what was printed, for a caller that knows where this program puts the cause."""

    def __init__(self, name: str, code: int, printed: str, complained: str) -> None:
        said = (complained.strip() or printed.strip()).splitlines()
        ending = " ".join(masked("\n".join(said[-3:])[-_EXAMINED:]).split())[-400:]
        super().__init__(f"{name} exited with {code}" + (f": {ending}" if said else ""))
        self.printed = printed
        self.complained = complained


def without_program_output(message: str) -> str:
    """Gives a message as it may be stored or sent. What a failed program printed may hold any secret."""

    def reduced(failure: re.Match[str]) -> str:
        causes = [cause for cause in _USUAL_CAUSES if cause in failure[2].lower()]
        return failure[1] + (f": {', '.join(causes)}" if causes else "") + ")" * _unclosed(message, failure)

    return re.sub(r"(?s)( exited with -?\d+): (.*?)(?=  fix: (?!.*  fix: )|\Z)", reduced, message)


def _unclosed(message: str, failure: re.Match[str]) -> int:
    before = message[: failure.start()]
    return before.count("(") - before.count(")")


def is_on_path(program: str) -> bool:
    import shutil  # It loads three compression libraries, and a hook runs no tracker's program.

    return shutil.which(program) is not None


def run_program(
    arguments: Sequence[str],
    folder: str,
    timeout_seconds: float,
    *,
    stdin: bytes = b"",
    variables: dict[str, str] | None = None,
    log: IO[bytes] | None = None,
    on_start: Callable[[], None] | None = None,
) -> bytes:
    """Runs a program, and gives its output. Raises `Unavailable` if it is missing, fails or times out.

    `on_start` runs in the new process just before the program does, so no kill can come between them.
    """
    with program_output(
        arguments, folder, timeout_seconds, stdin=stdin, variables=variables, log=log, on_start=on_start
    ) as output:
        return output.read()


@contextmanager
def program_output(
    arguments: Sequence[str],
    folder: str,
    timeout_seconds: float,
    *,
    stdin: bytes = b"",
    variables: dict[str, str] | None = None,
    log: IO[bytes] | None = None,
    on_start: Callable[[], None] | None = None,
) -> Iterator[IO[bytes]]:
    """Runs a program as `run_program` does, and gives a file, for output that is too large to hold."""
    import tempfile  # Every tracker imports this module, and a hook runs no tracker's program.

    name = arguments[0]
    # Files, not pipes: a daemon that the program starts would hold a pipe open.
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as out,
        nullcontext(log) if log else tempfile.TemporaryFile() as errors,
    ):
        given.write(stdin)
        given.seek(0)
        environment = clean_environment() | (variables or {})
        try:
            process = subprocess.Popen(
                arguments,
                cwd=folder,
                env=environment,
                stdin=given,
                stdout=out,
                stderr=errors,
                start_new_session=True,
                preexec_fn=on_start,
            )
        except (OSError, ValueError) as error:
            raise Unavailable(f"{name} could not be started: {getattr(error, 'strerror', error)}") from None
        try:
            code = process.wait(timeout_seconds)
        except BaseException as error:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            if isinstance(error, subprocess.TimeoutExpired):
                raise Unavailable(f"{name} was cut off after {timeout_seconds:g} seconds") from None
            raise
        out.seek(0)
        errors.seek(0)
        if code:
            raise ProgramFailed(
                name, code, out.read().decode(errors="replace"), errors.read().decode(errors="replace")
            )
        yield out
