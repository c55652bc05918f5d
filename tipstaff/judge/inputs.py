"""Reads the files, rankings and scores that a caller hands in."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO

import msgspec

from tipstaff.errors import BadInput, ParseError, Unavailable
from tipstaff.formats.text import decode
from tipstaff.judge.settings import JudgeSettings


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """Opens a file, or standard input for `-`. Errors in reading it name the path."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            yield file
    except OSError as error:
        raise Unavailable(f"{path}: {error.strerror}") from None
    except ParseError as error:
        raise error.at(path) from None


def read_text(settings: JudgeSettings, path: str) -> str:
    """Reads a file. What is too long is refused: a judge of half a file would be no judge."""
    limit = settings.max_input_bytes
    with opened(path) as file:
        content = file.read(limit + 1)
        if len(content) > limit:
            raise BadInput(f"{path} is larger than judge.max_input_bytes, {limit:,}")
        return decode(content)


def parse_names(text: str) -> list[str]:
    """Parses `a,b,c`, or a JSON list where a name holds a comma."""
    if not text.lstrip().startswith("["):
        return [name.strip() for name in text.split(",") if name.strip()]
    try:
        return [str(name) for name in msgspec.json.decode(text, type=list[str | int])]
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"--ranking is not a JSON list of names: {error}") from None


def parse_scores(texts: list[str]) -> dict[str, object]:
    """Parses texts that are each `name=0.8`, several of those with commas between, or a JSON object."""
    scores: dict[str, object] = {}
    for name, score in (pair for text in texts for pair in _pairs(text)):
        if name in scores:
            raise BadInput(f"{name} is scored twice")
        scores[name] = score
    return scores


def _pairs(text: str) -> Iterator[tuple[str, object]]:
    if text.lstrip().startswith("{"):
        try:
            yield from json.loads(text, object_pairs_hook=list)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"--score is not JSON: {error}") from None
        return
    for pair in text.split(","):
        name, _, number = pair.rpartition("=")
        try:
            score = float(number)
        except ValueError:
            name = ""
        if not name.strip():
            raise BadInput(f"--score {text} is not NAME=NUMBER, such as clarity=0.8")
        yield name, score
