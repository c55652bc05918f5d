"""A JSON API on one server. Its token goes to no other, and into no message or cache."""

import math
import ssl
import threading
import time
import weakref
from collections.abc import Container, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

import httpx
import msgspec
from msgspec import Struct

import tipstaff
from tipstaff.errors import Unavailable
from tipstaff.formats import limits
from tipstaff.model.times import format_age, parse_time
from tipstaff.system.http.address import Address, Token, parse_address
from tipstaff.system.http.failures import OutOfReach, Rejected
from tipstaff.system.progress import progress

_UNSTATED_WAIT_SECONDS = 60
_LEAST_WAIT_SECONDS = 1
_LONGEST_WAIT_SECONDS = 366 * 86400

# By host, not by client: one process may open several clients in turn.
_last_write: dict[str, float] = {}


def stated_wait(headers: Mapping[str, str]) -> float | None:
    """Reads how many seconds the server asks us to wait, by its own clock where it shows one."""
    now = time.time()
    with suppress(ValueError):
        now = parse_time(headers.get("date", "")).timestamp()
    after, reset = headers.get("retry-after", "").strip(), headers.get("x-ratelimit-reset", "")
    with suppress(ValueError):
        return float(after) if after.replace(".", "", 1).isdecimal() else parse_time(after).timestamp() - now
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return float(reset) - now
    return None


class Pace:
    def __init__(self, host: str, max_wait_seconds: float, write_gap_seconds: float) -> None:
        self._host = host
        self._patience = max_wait_seconds
        self._write_gap = write_gap_seconds
        self._resume_at = 0.0
        self._lock = threading.Lock()

    def is_limited(self, status: int, headers: Mapping[str, str], body: bytes) -> bool:
        """Notes what an answer says of limits. True if the request was turned away, and may be repeated."""
        spent = headers.get("x-ratelimit-remaining") == "0"
        refused = status == 429 or (
            status == 403 and (spent or "retry-after" in headers or b"rate limit" in body.lower())
        )
        wait = stated_wait(headers) if refused or spent else None
        if refused:
            wait = _UNSTATED_WAIT_SECONDS if wait is None else max(wait, _LEAST_WAIT_SECONDS)
        if wait:
            with self._lock:
                self._resume_at = max(self._resume_at, time.monotonic() + min(wait, _LONGEST_WAIT_SECONDS))
        return refused

    def wait(self, writing: bool) -> None:
        # Sleeping under the lock holds back every other request too.
        with self._lock:
            wait = self._resume_at - time.monotonic()
            if wait > max(self._patience, 0):
                left = f"{wait:.0f} seconds" if wait < 120 else format_age(timedelta(seconds=wait))
                raise OutOfReach(
                    f"{self._host} is rate-limiting this token for another {left}", fix="run it again then"
                )
            if wait > 0:
                self._patience -= wait
                self._sit_out(wait)
        if writing and self._host in _last_write:
            time.sleep(max(0.0, _last_write[self._host] + self._write_gap - time.monotonic()))

    def _sit_out(self, seconds: float) -> None:
        steps = math.ceil(seconds)
        with progress(f"waiting {steps} s for the rate limit of {self._host}", steps) as advance:
            for _ in range(steps):
                time.sleep(seconds / steps)
                advance(1)

    def wrote(self) -> None:
        _last_write[self._host] = time.monotonic()


T = TypeVar("T")

_REDIRECTS = (301, 302, 307, 308)
_PASSING_FAULTS = (500, 502, 503, 504)
_MOST_SENDS = 8
_RETRY_SECONDS = 0.5
_SAID_CHARACTERS = 200


class Answer(Struct):
    body: bytes
    etag: str = ""
    next_url: str = ""
    total: int | None = None


class Client:
    def __init__(
        self,
        api: Address,
        token: Token | None,
        *,
        timeout_seconds: float,
        max_wait_seconds: float,
        write_gap_seconds: float = 0,
        headers: dict[str, str] | None = None,
        scheme: str = "Bearer",
        access: str = "access",
        token_advice: str = "",
    ) -> None:
        self.api = api
        self.remembered: dict[str, Answer] = {}
        """Earlier answers by URL. One is used only when the server confirms its ETag."""
        self.confirmed: dict[str, Answer] = {}
        """This run's answers that are worth remembering."""
        self._token = token
        self._token_advice = (
            f"check that the token from {token.origin} is valid, and has {access}" if token else token_advice
        )
        self._timeout = timeout_seconds
        self._pace = Pace(api.authority, max_wait_seconds, write_gap_seconds)
        sent = {"Accept": "application/json", "User-Agent": f"tipstaff/{tipstaff.__version__}"}
        if token:
            if not (token.secret.isascii() and token.secret.isprintable()):
                raise Unavailable(f"{token.origin} holds characters that no token has", fix="set it again")
            sent["Authorization"] = f"{scheme} {token.secret}"
        try:
            # A transport of our own turns proxies off: none can reach this machine's loopback.
            local = api.is_loopback
            transport = httpx.HTTPTransport(verify=api.scheme == "https" or _no_roots()) if local else None
            self._http = httpx.Client(
                headers=sent | (headers or {}), timeout=timeout_seconds, transport=transport
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            raise Unavailable(
                f"cannot set up a connection to {api.authority} ({type(error).__name__})",
                fix="check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE",
            ) from None
        weakref.finalize(self, self._http.close)

    def get(self, path: str, shape: type[T]) -> T:
        return self.fetch(self.api.url + path, shape)[0]

    def find(self, path: str, shape: type[T], absent: Container[int] = (404,)) -> T | None:
        """Gets a thing, or gives None if the server has no such thing."""
        try:
            return self.get(path, shape)
        except Rejected as rejection:
            if rejection.status in absent:
                return None
            raise

    def fetch(self, url: str, shape: type[T]) -> tuple[T, Answer]:
        answer = self._exchange("GET", url, known=self.confirmed.get(url) or self.remembered.get(url))
        value = self._decode(answer.body, shape, url)
        if answer.etag:
            # Only the fields that we read are kept.
            self.confirmed[url] = msgspec.structs.replace(answer, body=msgspec.json.encode(value))
        return value, answer

    def write(self, method: str, path: str, content: dict[str, Any] | None = None) -> Any:
        url = self.api.url + path
        answer = self._exchange(method, url, content=content, writing=True)
        return self._decode(answer.body or b"null", object, url)

    def wait_to_write(self) -> None:
        self._pace.wait(writing=True)

    def query(self, path: str, content: dict[str, Any], shape: type[T]) -> T:
        """Sends a POST that changes nothing, so that it may be repeated as a read is."""
        url = self.api.url + path
        return self._decode(self._exchange("POST", url, content=content).body, shape, url)

    def _exchange(
        self,
        method: str,
        url: str,
        *,
        content: dict[str, Any] | None = None,
        known: Answer | None = None,
        writing: bool = False,
    ) -> Answer:
        # A write that may have arrived is never sent again.
        may_retry = not writing
        for _ in range(_MOST_SENDS):
            try:
                response, body = self._send(method, url, content, known, writing)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                if may_retry and isinstance(error, httpx.RemoteProtocolError | httpx.ReadError):
                    may_retry = False
                    continue
                raise self._unreachable(error, url) from None
            status = response.status_code
            if self._pace.is_limited(status, response.headers, body):
                continue
            if status in _REDIRECTS and "location" in response.headers:
                url = join(url, response.headers["location"])
            elif status in _PASSING_FAULTS and may_retry:
                may_retry = False
                time.sleep(_RETRY_SECONDS)
            elif status == 304 and known:
                told = _answer(response, known.body, url)
                next_url = told.next_url if "link" in response.headers else known.next_url
                return Answer(known.body, known.etag, next_url, told.total)
            elif response.is_success:
                return _answer(response, body, url)
            else:
                raise self._rejection(method, url, status, body)
        raise OutOfReach(f"{self._shown(url)} was redirected or rate-limited {_MOST_SENDS} times in a row")

    def _send(
        self, method: str, url: str, content: dict[str, Any] | None, known: Answer | None, writing: bool
    ) -> tuple[httpx.Response, bytes]:
        if not self.serves(url):
            raise Unavailable(
                f"{self.api.authority} pointed to another server, which was not asked: "
                "the token is not for that one",
                fix="if it has moved, use its new address",
            )
        self._pace.wait(writing)
        headers = {"If-None-Match": known.etag} if known else {}
        deadline = time.monotonic() + self._timeout
        body = bytearray()
        try:
            with self._http.stream(method, url, json=content, headers=headers) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > limits.DATA_FILE_BYTES:
                        raise Unavailable(limits.too_large(self._shown(url), limits.DATA_FILE_BYTES))
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
        finally:
            if writing:
                self._pace.wrote()
        return response, bytes(body)

    def serves(self, url: str) -> bool:
        """Tells whether a URL is this server's, by the host as httpx reads it and would ask it."""
        try:
            target = httpx.URL(url)
            address = parse_address(f"{target.scheme}://{target.netloc.decode()}")
        except (httpx.InvalidURL, UnicodeError):
            return False
        return address is not None and not target.userinfo and self.api.holds(address)

    def _decode(self, body: bytes, shape: type[T], url: str) -> T:
        try:
            return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=shape, strict=False)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            cause = self._scrubbed(str(error))
            raise Rejected(
                f"{self._shown(url)} did not answer with the expected JSON: {cause}", 200
            ) from None

    def _unreachable(self, error: Exception, url: str) -> Unavailable:
        if isinstance(error, httpx.TimeoutException):
            return OutOfReach(f"{self._shown(url)} timed out after {self._timeout:g} seconds")
        cause = self._scrubbed(str(error) or type(error).__name__)
        fix = "check the server, or pass --offline"
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            fix = "if it has a private authority, name that one's certificate in SSL_CERT_FILE"
        return OutOfReach(f"cannot reach {self._shown(url)}: {cause}", fix=fix)

    def _rejection(self, method: str, url: str, status: int, body: bytes) -> Rejected:
        said = ""
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            fields = msgspec.json.decode(body, type=dict[str, Any])
            error = fields.get("error")
            error = error.get("message") if isinstance(error, dict) else error
            said = self._scrubbed(str(fields.get("message") or fields.get("detail") or error or ""))
        message = f"{method} {self._shown(url)} answered {status}" + (f": {said}" if said else "")
        fix = self._token_advice if status in (401, 403, 404) else ""
        return Rejected(message, status, said=said, fix=fix)

    def _shown(self, url: str) -> str:
        return self._scrubbed(url.partition("?")[0])

    def _scrubbed(self, text: str) -> str:
        return (text.replace(self._token.secret, "***") if self._token else text)[:_SAID_CHARACTERS]


def _no_roots() -> ssl.SSLContext:
    """Gives a TLS context without root certificates, which plain HTTP has no use for."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def join(url: str, reference: str) -> str:
    try:
        return str(httpx.URL(url).join(reference))
    except (httpx.InvalidURL, ValueError):
        return "invalid:"


def _answer(response: httpx.Response, body: bytes, url: str) -> Answer:
    link = response.links.get("next", {}).get("url")
    total = response.headers.get("x-total-count", "")
    etag = response.headers.get("etag", "")
    return Answer(
        body,
        etag if etag.isascii() else "",
        join(url, link) if link else "",
        int(total) if total.isdecimal() and len(total) < 20 else None,
    )
