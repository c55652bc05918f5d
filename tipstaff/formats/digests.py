"""Digests, in the forms that we keep."""

import hashlib


def sha1_hex(content: bytes) -> str:
    """As git uses it, even on a system that is restricted to approved digests."""
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()


def sha256_hex(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def as_number(text: str) -> int:
    """A digest that fits a signed 64-bit integer."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
