"""Web addresses and tokens, as they come from the environment or the policy."""

import os
from urllib.parse import urlsplit

from msgspec import Struct

from tipstaff.errors import Unavailable

_PORTS = {"http": 80, "https": 443}


class Address(Struct, frozen=True):
    """It holds no credentials, so it is safe to show."""

    scheme: str
    host: str
    port: int
    path: str = ""

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"

    @property
    def is_loopback(self) -> bool:
        return self.host in ("localhost", "127.0.0.1", "::1")

    def holds(self, other: "Address") -> bool:
        """Tells whether `other` is this server, or this server over TLS."""
        upgraded = (self.scheme, self.port, other.scheme, other.port) == ("http", 80, "https", 443)
        return self.host == other.host and (
            upgraded or (self.scheme, self.port) == (other.scheme, other.port)
        )


def parse_address(text: str) -> Address | None:
    """Parses an http or https URL, or a bare host, which means https."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        port = parts.port
    except ValueError:
        return None
    host = (parts.hostname or "").rstrip(".")
    plain_host = host and all(character.isalnum() or character in ".-_:" for character in host)
    # An `@` after the host is the tail of a password that holds a bare `/`, `?` or `#`.
    if parts.scheme not in _PORTS or not plain_host or "@" in parts.path + parts.query + parts.fragment:
        return None
    return Address(parts.scheme, host, port or _PORTS[parts.scheme], parts.path.rstrip("/"))


def named_address(text: str, name: str) -> Address:
    """Parses the address in the setting `name`. Its text is never shown: it may hold a password."""
    if address := parse_address(text):
        return address
    raise Unavailable(f"{name} is not an http or https URL", fix="write it as https://host[:port][/path]")


class Token(Struct, frozen=True):
    secret: str
    origin: str
    """Where it came from, for messages."""

    def __repr__(self) -> str:
        return f"Token(from {self.origin})"


def first_token(*variables: str) -> Token | None:
    for name in variables:
        if secret := os.environ.get(name, "").strip():
            return Token(secret, name)
    return None
