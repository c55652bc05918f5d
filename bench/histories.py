"""Holds tipstaff's answers against many random histories, with a seed each."""

import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pytest import MonkeyPatch

from support.fleet import new_fleet
from support.history_properties import PROPERTIES, try_history

SEEDS = 200


def measure_histories(seeds: range = range(SEEDS)) -> Counter[str]:
    """Count what happened, and the branches that broke each property. Their stories go to standard error."""
    logging.disable(logging.WARNING)
    total = Counter({f"failures of {name}": 0 for name in PROPERTIES})
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder, MonkeyPatch.context() as monkeypatch:
            trial = try_history(new_fleet(Path(folder, "repo").resolve(), monkeypatch), seed)
        total.update(trial.counts, branches=len(trial.history.branches))
        for (name, _), story in trial.failures.items():
            total[f"failures of {name}"] += 1
            print(story, file=sys.stderr)
    return total
