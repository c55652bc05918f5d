"""Digests without `hashlib` while there is little to digest. It loads OpenSSL: a twentieth of a hook's time.

Python has small implementations of its own, which its `random` module prefers for the same reason.
"""

import importlib
import sys
from collections.abc import Callable
from typing import Any

_WORTH_OPENSSL_BYTES = 1 << 19
"""OpenSSL is several times as quick, once it is loaded."""


def _constructor(module: str, name: str) -> Callable[..., Any]:
    try:
        found = importlib.import_module(module)
    except ImportError:
        found = importlib.import_module("hashlib")
    constructor: Callable[..., Any] = getattr(found, name)
    return constructor


class _Algorithm:
    def __init__(self, module: str, name: str) -> None:
        self._name = name
        self._new = _constructor(module, name)
        self._bytes_left = _WORTH_OPENSSL_BYTES

    def hex(self, content: bytes) -> str:
        if self._bytes_left >= 0:
            self._bytes_left -= len(content)
            if self._bytes_left < 0:
                self._new = _constructor("hashlib", self._name)
        # The flag only lets SHA-1, which git needs, run on a system that is restricted to approved digests.
        digest: str = self._new(content, usedforsecurity=self._name != "sha1").hexdigest()
        return digest


sha1_hex = _Algorithm("_sha1", "sha1").hex
sha256_hex = _Algorithm("_sha2" if sys.version_info >= (3, 12) else "_sha256", "sha256").hex
_blake2b = _constructor("_blake2", "blake2b")


def as_number(text: str) -> int:
    """A digest that fits a signed 64-bit integer."""
    return int.from_bytes(_blake2b(text.encode(), digest_size=8).digest(), signed=True)
