"""Runs cycles, once or for ever, and reports each to the webhook and the metrics file."""

import re
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from threading import Event

from tipstaff.act.action import Action
from tipstaff.act.cycle import Cycle
from tipstaff.act.cycle_result import CycleResult
from tipstaff.act.trusted_config import TrustedConfig
from tipstaff.act.webhook import tell_webhook, webhook_url
from tipstaff.engine.opening import new_context
from tipstaff.errors import EXIT_CRASH, EXIT_UNAVAILABLE, BadInput, TipstaffError, Unavailable, describe_crash
from tipstaff.formats.files import write_atomically
from tipstaff.git.repo import Repo
from tipstaff.model.finding import VIOLATIONS
from tipstaff.model.wording import with_fix
from tipstaff.store.opening import open_store, store_exists
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context

_LAST_GOOD = "tipstaff_last_good_cycle_timestamp_seconds"
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_INTERVAL = 366 * _UNITS["d"]


def parse_interval(text: str) -> float:
    parts = re.findall(r"(\d+(?:\.\d+)?)([smhd])", text := text.strip().lower())
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in parts)
    if "".join(map("".join, parts)) != text or not 0 < seconds <= _LONGEST_INTERVAL:
        raise BadInput(f"--every must be a length of time such as 1h, 30m or 90s, not {text!r}")
    return seconds


def stop_on_signals() -> Event:
    """Gives an event that SIGTERM or Ctrl-C sets, to stop between actions. A second Ctrl-C does not wait."""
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
        if (apply or rehearse) and webhook_url(
            context := config.context() if config else _with_shipped_policy()
        ):
            store = (cycle.store or _store_if_usable(context, opened)) if cycle else None
            tell_webhook(context, store, outcome, apply)
    if metrics_file:
        with _as_problem(outcome):
            _write_metrics(metrics_file, outcome, apply)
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


def _with_shipped_policy() -> Context:
    """Gives a context under the shipped policy, for telling that the repository's cannot be read."""
    context = new_context(Repo.discover())
    return context.variant(policy=context.shipped_policy)


def _store_if_usable(context: Context, opened: ExitStack) -> Store | None:
    with suppress(TipstaffError):
        return opened.enter_context(open_store(context, write=True)) if store_exists(context) else None
    return None


def repeat(cycle: Callable[[], object], seconds: float, stopping: Event) -> None:
    """Runs cycles until stopped. The interval is from start to start, so a long one delays no other."""
    due = time.monotonic()
    while not stopping.is_set():
        cycle()
        due = max(due + seconds, time.monotonic())
        stopping.wait(due - time.monotonic())


def _write_metrics(path: str, outcome: CycleResult, applied: bool) -> None:
    """Writes a cycle's figures as Prometheus text, for the node exporter's textfile collector."""
    checked = {finding.kind: 0 for finding in outcome.findings if finding.level == "OK"}
    kinds = checked | Counter(finding.kind for finding in outcome.findings if finding.level in VIOLATIONS)
    actions = Counter((action.verb, action.status) for action in outcome.actions)
    budgets = {"actions": outcome.actions_left, "redeploys": outcome.redeploys_left}
    last_good = outcome.last_good_cycle.timestamp() if outcome.last_good_cycle else _last_good_in(path)
    gauges: list[tuple[str, str, dict[str, float | None]]] = [
        ("tipstaff_findings", "Findings of the last cycle.", {_labels(kind=k): n for k, n in kinds.items()}),
        (
            "tipstaff_actions",
            "Actions of the last cycle.",
            {_labels(action=verb, status=status): count for (verb, status), count in actions.items()},
        ),
        (
            "tipstaff_budget_left",
            "What the rolling limits allow.",
            {_labels(of=k): n for k, n in budgets.items()},
        ),
        ("tipstaff_cycle_exit_code", "The exit code of the last cycle.", {"": outcome.exit_code(applied)}),
        (_LAST_GOOD, "When a cycle last ended without a failure.", {"": last_good}),
    ]
    lines = []
    for name, meaning, samples in gauges:
        lines += [f"# HELP {name} {meaning}", f"# TYPE {name} gauge"]
        lines += [f"{name}{labels} {value}" for labels, value in samples.items() if value is not None]
    try:
        write_atomically(path, "".join(f"{line}\n" for line in lines).encode(errors="replace"))
    except OSError as error:
        raise Unavailable(f"--metrics-file {path}: {error.strerror}") from None


def _labels(**labels: str) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    return "{" + ",".join(f'{name}="{value.translate(escapes)}"' for name, value in labels.items()) + "}"


def _last_good_in(path: str) -> float:
    """Reads the time from the file, since it matters most when the store that knows it is out of reach."""
    with suppress(OSError), open(path, errors="replace") as file:
        if found := re.search(rf"^{_LAST_GOOD} (\d+(?:\.\d+)?)$", file.read(), re.MULTILINE):
            return float(found[1])
    return 0
