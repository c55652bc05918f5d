"""Runs cycles, once or for ever, and makes sure that someone hears of each."""

import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from threading import Event

from tipstaff.act.action import Action
from tipstaff.act.cycle import Cycle
from tipstaff.act.cycle_result import CycleResult
from tipstaff.act.metrics import write_metrics
from tipstaff.act.trusted_config import TrustedConfig
from tipstaff.act.webhook import tell_webhook, webhook_url
from tipstaff.engine.opening import new_context
from tipstaff.errors import EXIT_CRASH, EXIT_UNAVAILABLE, BadInput, TipstaffError, describe_crash
from tipstaff.git.repo import Repo
from tipstaff.model.wording import with_fix
from tipstaff.store.opening import open_store, store_exists
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context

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
    find_config: Callable[[], TrustedConfig],
    report: Callable[[Action], None],
    stopping: Event,
    *,
    apply: bool,
    rehearse: bool = False,
    now: datetime | None = None,
    metrics_file: str | None = None,
) -> CycleResult:
    """Runs one cycle. No error escapes: it is among the outcome's problems."""
    outcome = CycleResult()
    with ExitStack() as opened, _as_problem(outcome):
        config = cycle = None
        with _as_problem(outcome):
            config = find_config()
            cycle = Cycle(config, outcome, report, stopping)
            if apply:
                cycle.apply(opened)
            elif rehearse:
                cycle.rehearse(opened)
            else:
                cycle.plan(now)
        # Still under the cycle's lock, so that two hosts do not both tell the same news.
        if (apply or rehearse) and webhook_url(context := config.context() if config else _bare()):
            store = (cycle.store or _store_if_usable(context, opened)) if cycle else None
            tell_webhook(context, store, outcome, apply)
    if metrics_file:
        with _as_problem(outcome):
            write_metrics(metrics_file, outcome, apply)
    return outcome


@contextmanager
def _as_problem(outcome: CycleResult) -> Iterator[None]:
    try:
        yield
    except TipstaffError as error:
        outcome.problems.append((error.exit_code, with_fix(error.message, error.fix)))
    except OSError as error:
        outcome.problems.append((EXIT_UNAVAILABLE, str(error)))
    except Exception as error:
        outcome.problems.append((EXIT_CRASH, f"crashed: {describe_crash(error)}"))


def _bare() -> Context:
    """Gives a context under the shipped policy, for telling that the repository's cannot be read."""
    context = new_context(Repo.discover())
    return context.variant(policy=context.shipped_policy)


def _store_if_usable(context: Context, opened: ExitStack) -> Store | None:
    with suppress(TipstaffError):
        return opened.enter_context(open_store(context, write=True)) if store_exists(context) else None
    return None


def repeat(cycle: Callable[[], object], seconds: float, stopping: Event) -> None:
    """The interval runs from start to start, so that a long cycle does not push back the later ones."""
    due = time.monotonic()
    while not stopping.is_set():
        cycle()
        due = max(due + seconds, time.monotonic())
        stopping.wait(due - time.monotonic())
