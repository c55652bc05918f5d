"""Runs the fleet simulation for 80 days, as many short lives with a seed each."""

import logging
import tempfile
from collections import Counter
from pathlib import Path

from pytest import MonkeyPatch

from support.fleet import new_fleet
from support.simulation import simulate

DAYS, DAYS_A_SEED = 80, 4


def measure_simulation(seeds: range = range(DAYS // DAYS_A_SEED)) -> Counter[str]:
    """What happened. A broken promise ends the run, and names its seed."""
    logging.disable(logging.WARNING)
    total: Counter[str] = Counter()
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder, MonkeyPatch.context() as monkeypatch:
            try:
                entries, tally = simulate(
                    new_fleet(Path(folder, "repo").resolve(), monkeypatch), seed, DAYS_A_SEED
                )
            except AssertionError as error:
                raise SystemExit(f"seed {seed}: {error}") from error
        total += tally + Counter(entry.action for entry in entries) + Counter(days=DAYS_A_SEED)
    return total
