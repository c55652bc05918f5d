"""What comes back from a program or an endpoint."""

from typing import Any

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.formats.jsonl import value_at

Schema = dict[str, Any]
"""The JSON Schema that a reply must have."""


class Tokens(Struct):
    """What one call to one model used."""

    model: str = ""
    input_tokens: int = 0
    """Uncached."""
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0


class JudgeAnswer(Struct):
    text: str
    models: list[str]
    """Who answered, as far as that was said. Otherwise the model that was asked for."""
    tokens: list[Tokens] = []


class NotServed(Unavailable):
    """This model gave no answer, but another of the same vendor may."""


class Unusable(Unavailable):
    """An answer came, and must not be recorded. No other judge is asked in its place."""


def count_at(value: Any, *keys: str) -> int:
    number = value_at(value, *keys)
    return number if type(number) is int and 0 <= number < 10**12 else 0
