"""Reduces a text to a number, so that steps can be compared and keep none of it."""

from xxhash import xxh32_intdigest


def digest(text: str) -> int:
    return xxh32_intdigest(text.encode(errors="replace")) if text else 0
