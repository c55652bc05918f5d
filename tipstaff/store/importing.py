"""Reads JSON lines into the store: all of them, or none."""

import marshal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from tipstaff.errors import ParseError, suggestion
from tipstaff.formats.jsonl import numbered_lines, parse_object
from tipstaff.model.events import FIELDS, checked
from tipstaff.store.store import Row, batches, row_of
from tipstaff.system.progress import progress

_NEAR_MISS = 0.85


class CheckedLines:
    """Checked rows, kept on disk: the store is not locked while a slow pipe is read."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self.count = 0
        self.warnings: list[str] = []
        self._names = set(FIELDS)

    def read(self, stream: IO[bytes]) -> None:
        with progress("checking events") as advance:
            for batch in batches(self._row(number, line) for number, line in numbered_lines(stream)):
                packed = marshal.dumps(batch)
                self._spool.write(len(packed).to_bytes(8) + packed)
                self.count += len(batch)
                advance(len(batch))

    def _row(self, number: int, line: bytes) -> Row:
        try:
            event = checked(parse_object(line, number))
        except ValueError as error:
            raise ParseError(str(error), number) from None
        if event["event"] not in self._names:
            self._names.add(event["event"])
            if warning := misspelling(event["event"]):
                self.warnings.append(f"line {number}: {warning}")
        return row_of(event)

    def __iter__(self) -> Iterator[Row]:
        self._spool.seek(0)
        with progress("storing events", self.count) as advance:
            while size := int.from_bytes(self._spool.read(8)):
                batch = marshal.loads(self._spool.read(size))
                yield from batch
                advance(len(batch))


def misspelling(name: str) -> str:
    """An unknown event is kept, but one that nearly is ours was probably meant to be."""
    hint = "" if name in FIELDS or name.startswith("judgement.") else suggestion(name, FIELDS, _NEAR_MISS)
    return hint and f"no rule reads the event {name}{hint}"


@contextmanager
def checked_lines(stream: IO[bytes]) -> Iterator[CheckedLines]:
    with tempfile.TemporaryFile() as spool:
        lines = CheckedLines(spool)
        lines.read(stream)
        yield lines
