"""Reads a file of paired verdicts: JSON lines, each with one judge's picks in both orders."""

import sys
from typing import IO, Any

from tipstaff.errors import BadInput, ParseError, Unavailable, suggestion
from tipstaff.formats.jsonl import numbered_lines, parse_object
from tipstaff.model.judge_audit import Pair

_REQUIRED = ("judge_model", "verdict_ab", "verdict_ba")
_OPTIONAL = ("gold", "len_a", "len_b")


def read_pairs(path: str) -> list[Pair]:
    """`-` is standard input."""
    try:
        if path == "-":
            pairs = _pairs(sys.stdin.buffer)
        else:
            with open(path, "rb") as file:
                pairs = _pairs(file)
    except OSError as error:
        raise Unavailable(f"{path}: {error.strerror}") from None
    except ParseError as error:
        raise error.at(path) from None
    if not pairs:
        raise BadInput(f"{path} holds no verdicts")
    return pairs


def _pairs(stream: IO[bytes]) -> list[Pair]:
    return [_pair(parse_object(line, number), number) for number, line in numbered_lines(stream)]


def _pair(given: dict[str, Any], line: int) -> Pair:
    row = {key.strip().lower(): value for key, value in given.items()}
    if missing := [key for key in _REQUIRED if key not in row]:
        others = set(row) - {*_REQUIRED, *_OPTIONAL}
        near = next((key for key in sorted(others) if suggestion(key, missing[:1], 0.8)), None)
        raise ParseError(f"{missing[0]} is missing" + (f"; is {near} meant for it?" if near else ""), line)
    model = row["judge_model"]
    if not isinstance(model, str) or not model.strip():
        raise ParseError("judge_model must name a model", line)
    a, b = _length(row, "len_a", line), _length(row, "len_b", line)
    longer = None if a is None or b is None or a == b else "A" if a > b else "B"
    picks = (_pick(row, key, line) for key in ("verdict_ab", "verdict_ba", "gold"))
    return Pair(model.strip(), next(picks), next(picks), next(picks), longer)


def _pick(row: dict[str, Any], key: str, line: int) -> str | None:
    word = "" if row.get(key) is None else str(row[key]).strip().upper()
    if word not in ("A", "B", "TIE", ""):
        raise ParseError(f"{key} must be A, B, tie or null, not {repr(row[key])[:60]}", line)
    return word if word in ("A", "B") else None


def _length(row: dict[str, Any], key: str, line: int) -> float | None:
    if row.get(key) in (None, ""):
        return None
    try:
        if (length := float(str(row[key]))) >= 0:
            return length
    except ValueError:
        pass
    raise ParseError(f"{key} must be a number, zero or more, not {repr(row[key])[:60]}", line)
