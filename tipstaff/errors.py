"""Exit codes, and the errors that carry them to the one boundary in `cli.main`."""

import os
from collections.abc import Iterable
from difflib import get_close_matches

EXIT_OK = 0
EXIT_BAD_INPUT = 2
EXIT_VIOLATION = 10
EXIT_DRIFT = 11
EXIT_UNAVAILABLE = 12
EXIT_CRASH = 13
EXIT_REFUSED = 15

_PRECEDENCE = (EXIT_CRASH, EXIT_UNAVAILABLE, EXIT_REFUSED, EXIT_DRIFT, EXIT_VIOLATION)


def worst_exit(codes: Iterable[int]) -> int:
    present = set(codes)
    return next((code for code in _PRECEDENCE if code in present), EXIT_OK)


class TipstaffError(Exception):
    """A failure that the user can mend, so it is shown without a traceback."""

    exit_code = EXIT_BAD_INPUT

    def __init__(self, message: str, *, fix: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix

    @property
    def check_exit_code(self) -> int:
        """The code when this stops a check, not the call: bad input is then an unreadable source."""
        return EXIT_UNAVAILABLE if self.exit_code == EXIT_BAD_INPUT else self.exit_code


class BadInput(TipstaffError):
    """A wrong call, or input that cannot be read."""


class Invalid(TipstaffError):
    """A rule is violated, or a rule or the policy is invalid."""

    exit_code = EXIT_VIOLATION


class Unavailable(TipstaffError):
    """Something named or configured is missing, unreadable or unreachable."""

    exit_code = EXIT_UNAVAILABLE


class Refused(TipstaffError):
    """Refused by a gate or a bound, or for lack of trust."""

    exit_code = EXIT_REFUSED


class ParseError(BadInput):
    """Text that does not parse. Parsers know the line; `at` adds the file."""

    def __init__(self, cause: str, line: int = 1, path: str = "") -> None:
        super().__init__(f"{path}:{line}: {cause}" if path else f"line {line}: {cause}")
        self.cause = cause
        self.line = line
        self.path = path

    def at(self, path: str) -> "ParseError":
        return ParseError(self.cause, self.line, path)


class InvalidPolicy(Invalid):
    def __init__(self, problems: list[ParseError]) -> None:
        super().__init__("; ".join(problem.message for problem in problems))
        self.problems = problems


class Skip(Exception):
    """The rule has no input here. The message says what would give it some."""


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Gives `; did you mean X?`, or nothing if no known word is near."""
    near = get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    return f"; did you mean {near[0]}?" if near else ""


def describe_crash(error: BaseException) -> str:
    """Names the exception, and the innermost place that it came from."""
    import traceback  # Every hook imports this module, and hardly any crashes.

    if os.environ.get("TIPSTAFF_DEBUG"):
        traceback.print_exception(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}"
