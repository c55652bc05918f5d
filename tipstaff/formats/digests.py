"""Digests: quick ones for the disposable cache, and standard ones for what is kept or shared."""

import hashlib

import xxhash


def quick_digest(content: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def digest_as_integer(text: str) -> int:
    """Gives a quick digest that fits a signed 64-bit integer."""
    return xxhash.xxh3_64_intdigest(text.encode()) >> 1


def sha1_hex(content: bytes) -> str:
    """Digests as git does, even on a system that is restricted to approved digests."""
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()


def sha256_hex(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def sha256_of_file(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def blake2b_16(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()
