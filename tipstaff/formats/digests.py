"""Digests: quick ones for the disposable cache, and standard ones for what is kept or shared."""

from functools import cache
from types import ModuleType

import xxhash


def quick_digest(content: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def digest_as_integer(text: str) -> int:
    """A quick digest that fits a signed 64-bit integer."""
    return xxhash.xxh3_64_intdigest(text.encode()) >> 1


def sha1_hex(content: bytes) -> str:
    """As git uses it, even on a system that is restricted to approved digests."""
    return str(_hashlib().sha1(content, usedforsecurity=False).hexdigest())


def sha256_hex(content: bytes) -> str:
    return str(_hashlib().sha256(content).hexdigest())


def blake2b_16(content: bytes) -> bytes:
    return bytes(_hashlib().blake2b(content, digest_size=16).digest())


@cache
def _hashlib() -> ModuleType:
    """It loads OpenSSL, which a hook's ordinary call can do without."""
    import hashlib

    return hashlib
