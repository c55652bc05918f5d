"""Commands that must start quickly. Each has one table of options, which typer is given too."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from tipstaff.errors import BadInput, suggestion


class Option(Struct, frozen=True):
    name: str
    """The parameter that it fills."""
    flags: tuple[str, ...]
    """Empty for the operands. A call that has any is left to typer."""
    help: str
    metavar: str = ""
    """Empty if it takes no value."""
    default: str | None = None
    repeats: bool = False


JSON = Option("as_json", ("--json",), "Print one JSON object a line.")
NOW = Option("now", ("--now",), "Measure ages from this time (ISO 8601).", "TIME")
POLICY = Option("policy", ("--policy",), "Use this policy file.", "FILE")
OFFLINE = Option("offline", ("--offline",), "Skip the sources that need the network.")
RULES = Option("rules", ("--rule",), "Only this rule; repeatable.", "ID", repeats=True)


class QuickCommand(Struct, frozen=True):
    help: str
    run: Callable[..., int]
    options: Sequence[Option]
    exits_at_once: bool = False
    """For one that leaves nothing open. Taking the interpreter apart is a tenth of a check's time."""

    def parse(self, arguments: Sequence[str]) -> dict[str, Any] | None:
        """Reads the options. Returns None for `--help` and for mistakes, which are left to typer."""
        by_flag = {flag: option for option in self.options for flag in option.flags}
        given: dict[str, Any] = {}
        words = iter(arguments)
        for word in words:
            flag, equals, attached = word.partition("=") if word.startswith("--") else (word, "", "")
            option = by_flag.get(flag)
            if option is None or (equals and not option.metavar):
                return None
            value = (attached if equals else next(words, None)) if option.metavar else True
            if value is None:
                return None
            given[option.name] = [*given.get(option.name, ()), value] if option.repeats else value
        return given


def choice(option: str, value: str, choices: Sequence[str]) -> str:
    """Returns the one of the choices that the value names, in any letter case."""
    if value.lower() not in choices:
        raise BadInput(
            f"{option} must be one of {', '.join(choices)}, not {value!r}{suggestion(value, choices)}"
        )
    return value.lower()
