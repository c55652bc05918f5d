"""A cycle's figures as Prometheus text, for the node exporter's textfile collector."""

import re
from collections import Counter
from contextlib import suppress

from tipstaff.act.cycle_result import CycleResult
from tipstaff.errors import Unavailable
from tipstaff.formats.files import write_atomically
from tipstaff.model.finding import VIOLATIONS

_LAST_GOOD = "tipstaff_last_good_cycle_timestamp_seconds"


def write_metrics(path: str, outcome: CycleResult, applied: bool) -> None:
    checked = {finding.kind: 0 for finding in outcome.findings if finding.level == "OK"}
    kinds = checked | Counter(finding.kind for finding in outcome.findings if finding.level in VIOLATIONS)
    actions = Counter((action.verb, action.status) for action in outcome.actions)
    budgets = {"actions": outcome.actions_left, "redeploys": outcome.redeploys_left}
    last_good = outcome.last_good_cycle.timestamp() if outcome.last_good_cycle else _previous(path)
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


def _previous(path: str) -> float:
    """The time matters most when the store that knows it is out of reach."""
    with suppress(OSError), open(path, errors="replace") as file:
        if found := re.search(rf"^{_LAST_GOOD} (\d+(?:\.\d+)?)$", file.read(), re.MULTILINE):
            return float(found[1])
    return 0
