"""Prints the tables of docs/performance.md. Usage: make bench [ROWS="ledger writers"]"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.branches import BRANCHES, REACH, measure_branches
from bench.histories import SEEDS, measure_histories
from bench.prune import WORKTREES, measure_prune
from bench.rows import ROWS, Row
from bench.simulation import measure_simulation
from bench.verify import FILES, TARGET_SECONDS, measure_verify
from bench.writers import WRITERS, measure_writers
from support.postgres import postgres_server
from support.sandbox import Sandbox, isolate

_LONGEST_GROWTH = 12


@contextmanager
def _fresh_repository() -> Iterator[Sandbox]:
    """With a home of its own, or a row would also read the logs that an earlier one left."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        isolate(Path(home))
        yield Sandbox(Path(folder, "repo").resolve())


def _line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _heading(*cells: str) -> None:
    _line(*cells)
    print("|" + "---|" * len(cells))


def _marked(text: str, holds: bool) -> str:
    return text if holds else f"**{text}, a miss**"


def _report(row: Row) -> None:
    with _fresh_repository() as repo:
        tenth = row.measure(repo, row.size // 10)
    with _fresh_repository() as repo:
        timings = row.measure(repo, row.size)
    baseline = next(iter(timings.values()))
    for name, timing in timings.items():
        fastest = min((timings[peer].seconds for peer in row.peers.get(name, ())), default=baseline.seconds)
        ratio, growth = timing.seconds / fastest, timing.seconds / tenth[name].seconds
        memory = f"{timing.megabytes:,.0f}"
        if name in row.reach:
            _line(
                "",
                f"tipstaff, {name}",
                f"{timing.seconds:.3f}",
                _marked(f"{ratio:.2f}", ratio <= row.reach[name]),
                row.reach[name],
                _marked(memory, timing.megabytes < (row.megabytes or float("inf"))),
                _marked(f"{growth:.1f}", growth <= _LONGEST_GROWTH),
            )
        else:
            _line(
                row.work if timing is baseline else "",
                name,
                f"{timing.seconds:.3f}",
                f"{ratio:.2f}",
                "",
                "",
                "",
            )


def _report_writers() -> None:
    _heading(f"{WRITERS} writers on", "events", "a second", "lost", "errors", "cycles", "tasks stopped")
    with postgres_server() as server:
        for engine, variables in {"SQLite": {}, "PostgreSQL": {"TIPSTAFF_STORE": server.url()}}.items():
            with _fresh_repository() as repo:
                it = measure_writers(repo, variables)
            _line(
                engine,
                f"{it.events:,}",
                round(it.events / it.seconds),
                it.lost,
                it.errors,
                it.cycles,
                it.stops,
            )


def _report_branches() -> None:
    _heading(f"{BRANCHES} branches", "seconds", "reach", "MB")
    with _fresh_repository() as repo:
        for name, it in measure_branches(repo).items():
            seconds = _marked(f"{it.seconds:.2f}", it.seconds <= REACH.get(name, it.seconds))
            _line(name, seconds, REACH.get(name, ""), f"{it.megabytes:,.0f}")


def _report_verify() -> None:
    _heading(f"`verify`, {FILES:,} files", "seconds added", "target")
    with _fresh_repository() as repo:
        for name, seconds in measure_verify(repo).items():
            _line(name, _marked(f"{seconds:.2f}", seconds <= TARGET_SECONDS), TARGET_SECONDS)


def _report_prune() -> None:
    _heading(f"{WORKTREES} worktrees", "seconds", "growth")
    with _fresh_repository() as repo:
        tenth = measure_prune(repo, WORKTREES // 10)
    with _fresh_repository() as repo:
        for name, seconds in measure_prune(repo, WORKTREES).items():
            growth = seconds / tenth[name]
            _line(name, f"{seconds:.1f}", _marked(f"{growth:.1f}", growth <= _LONGEST_GROWTH))


def _report_counts(heading: str, counts: Counter[str]) -> None:
    _heading(heading, "count")
    for what, count in sorted(counts.items()):
        _line(what, f"{count:,}")


_TABLES = {
    "writers": _report_writers,
    "branches": _report_branches,
    "verify": _report_verify,
    "prune": _report_prune,
    "simulation": lambda: _report_counts("in the simulation", measure_simulation()),
    "histories": lambda: _report_counts(f"in {SEEDS} random histories", measure_histories()),
}


def main(names: list[str]) -> None:
    if unknown := set(names) - {*ROWS, *_TABLES}:
        raise SystemExit(f"no row is named {', '.join(unknown)}; there are {', '.join([*ROWS, *_TABLES])}")
    with tempfile.TemporaryDirectory() as home:
        isolate(Path(home))
        if rows := [row for name, row in ROWS.items() if name in names]:
            _heading("work", "run", "seconds", "ratio", "reach", "MB", "growth")
        for row in rows:
            _report(row)
        for name in filter(names.__contains__, _TABLES):
            print()
            _TABLES[name]()


main(sys.argv[1:] or [*ROWS, *_TABLES])
