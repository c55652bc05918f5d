"""Runs cycles, once or for ever, and makes sure that someone hears of each."""

import re
import signal
import time
from collections.abc import Callable
from datetime import datetime
from threading import Event

from tipstaff.act.action import Action
from tipstaff.act.authority import Authority
from tipstaff.act.cycle import Cycle, Outcome
from tipstaff.act.metrics import write_metrics
from tipstaff.act.webhook import send_digest
from tipstaff.errors import EXIT_CRASH, EXIT_UNAVAILABLE, BadInput, TipstaffError, describe_crash
from tipstaff.model.wording import with_fix

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_INTERVAL = 366 * _UNITS["d"]


def parse_interval(text: str) -> float:
    parts = re.findall(r"(\d+(?:\.\d+)?)([smhd])", text := text.strip().lower())
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in parts)
    if "".join(map("".join, parts)) != text or not 0 < seconds <= _LONGEST_INTERVAL:
        raise BadInput(f"--every must be a length of time such as 1h, 30m or 90s, not {text!r}")
    return seconds


def stop_on_signals() -> Event:
    """Set by SIGTERM or Ctrl-C, after which the action in hand is finished. A second Ctrl-C ends it."""
    stopping = Event()

    def ask_to_stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stopping.set()

    signal.signal(signal.SIGTERM, ask_to_stop)
    signal.signal(signal.SIGINT, ask_to_stop)
    return stopping


def run_cycle(
    authority: Callable[[], Authority],
    report: Callable[[Action], None],
    stopping: Event,
    *,
    apply: bool,
    now: datetime | None = None,
    metrics_file: str | None = None,
) -> Outcome:
    """No error escapes: it is among the outcome's problems."""
    outcome = Outcome()

    def attempt(step: Callable[[], None]) -> None:
        try:
            step()
        except TipstaffError as error:
            outcome.problems.append((error.exit_code, with_fix(error.message, error.fix)))
        except OSError as error:
            outcome.problems.append((EXIT_UNAVAILABLE, str(error)))
        except Exception as error:
            outcome.problems.append((EXIT_CRASH, f"crashed: {describe_crash(error)}"))

    def cycle() -> None:
        this = Cycle(authority(), outcome, report, stopping)
        this.apply() if apply else this.plan(now)

    attempt(cycle)
    if apply:
        attempt(lambda: send_digest(outcome))
    if metrics_file:
        attempt(lambda: write_metrics(metrics_file, outcome, apply))
    return outcome


def repeat(cycle: Callable[[], object], seconds: float, stopping: Event) -> None:
    """The interval runs from start to start, so that a long cycle does not push back the later ones."""
    due = time.monotonic()
    while not stopping.is_set():
        cycle()
        due = max(due + seconds, time.monotonic())
        stopping.wait(due - time.monotonic())
