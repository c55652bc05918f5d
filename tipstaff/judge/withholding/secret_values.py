"""Finds the secret values in a text. Nothing is verified, so nothing goes to the network."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from tipstaff.judge.withholding.credential_files import is_sample
from tipstaff.judge.withholding.literals import is_placeholder, is_wording, may_be_password, may_be_token
from tipstaff.judge.withholding.named_secrets import named_secrets, secrets_in_commands
from tipstaff.model.masking import Span

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_KEY_BLOCK = re.compile(
    r"""(?x) BEGIN\ [A-Z0-9 ]*PRIVATE\ KEY(?:\ BLOCK)?\ ?-{4,5} (?:\s|\\[rn])*
    (?: (?P<closed>(?:(?!-{4}\ ?(?:BEGIN|END)\ )[\s\S]){1,16000}?) -{4,5}\ ?END\b
      | (?P<open>(?:[\w+/=]{16,}(?:\s|\\[rn])*+)+) )"""
)
_KEY_MATERIAL = re.compile(r"(?=[A-Za-z+/]*\d|[a-z+/\d]*[A-Z]{2})[A-Za-z0-9+/]{16}")
_KUBERNETES_DATA = re.compile(r"(?m)^([ \t]*)(?:data|stringData):[ \t\r]*\n((?:\1[ \t]+.*\n?|[ \t\r]*\n)+)")
_ENTRY = re.compile(r"""(?m)^[ \t]*(?:[\w.-]+:[ \t]+)?["']?([^\s#"'|>][^\r\n"']*)""")
_WEB_KEY_PART = re.compile(r"""["'](?:d|p|q|dp|dq|qi|k)["']\s*:\s*["']([\w-]{20,})""")
# In each, the group is the secret.
_PASSWORDS = [
    re.compile(pattern)
    for pattern in (
        r"""://[^\s/:@"'`]{0,200}:([^\s/"'`]{1,200})@[\w\[$<{]""",
        r"""(?i)\bidentified(?: with \w+)? by ["']([^"'\n]+)""",
        r"""(?<![\w:/.-])[\w.-]{1,60}+:([^\s/"'`]{1,200})@(?:tcp6?\(|unix\(|/\w|[\w.-]{1,99}:\d+/)""",
        r"""\bmachine\s+\S+\s+login\s+\S+\s+password\s+(\S+)""",
        r"""(?i)(?:auth ?= ?|BasicAuth|Credentials?|\.login)\(["'][^"'\n]+["'], ?["']([^"'\n]+)["']\)""",
    )
]
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        r"\b(?:Bearer|Basic) +((?=[A-Za-z._~+/-]*[\d=]|[A-Za-z]{20})[\w.~+/-]{12,}=*)",
        r"(?i)authorization\W{1,6}token +([\w.-]{12,})",
        r"://([\w-]{20,})@",
        r"hooks\.slack\.com/services/([\w/]{20,})",
        r"/api/webhooks/\d+/([\w-]{20,})",
        # The library goes by exact lengths and checksums. These are withheld even if their form has changed.
        r"(?<![\w-])((?:sk|[sr]k_(?:live|test)|gh[pousr]|github_pat|glpat|xox[a-z]|whsec|npm(?=_\w{30})|hf(?=_\w{30}))[-_]"
        r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z\d]{12})[\w-]{16,})",
        r"\b((?:AKIA|ASIA)[A-Z\d]{16}\b|AIza[\w-]{30,}|eyJ[\w-]{10,}\.eyJ[\w-]{6,}\.[\w-]*)",
    )
]
_OFFSETS = ("start_offset", "end_offset")


def find_secrets(text: str, path: str = "") -> list[Span]:
    """Returns where each secret stands. The places may overlap. `path` is empty for prose."""
    spans = [
        *_private_keys(text),
        *_kubernetes_secrets(text),
        *named_secrets(text, path),
        *secrets_in_commands(text, path),
        *(it.span(1) for form in _PASSWORDS for it in form.finditer(text) if may_be_password(it[1])),
        *(it.span(1) for form in _TOKENS for it in form.finditer(text) if may_be_token(it[1])),
        *_vendors_tokens(text),
    ]
    return [it for it in spans if not is_wording(text[slice(*it)])] if is_sample(path) else spans


def _private_keys(text: str) -> Iterator[Span]:
    for block in _KEY_BLOCK.finditer(text):
        part = "closed" if block["closed"] else "open"
        # Code that puts a key together, or takes one apart, has the same two lines around it.
        if _KEY_MATERIAL.search(block[part]) or re.fullmatch(r"(?:[\w+/=-]{12,}(?:\s|\\n)+)+", block[part]):
            yield block.span(part)
    if "kty" in text:
        yield from (part.span(1) for part in _WEB_KEY_PART.finditer(text))


def _kubernetes_secrets(text: str) -> Iterator[Span]:
    """Yields every value of a Secret, whatever its name."""
    start = 0
    for document in re.split(r"(?m)^(?=---)", text):
        if re.search(r"(?m)^[ \t-]*kind: Secret\s*$", document):
            for data in _KUBERNETES_DATA.finditer(text, start, start + len(document)):
                entries = _ENTRY.finditer(text, *data.span(2))
                yield from (it.span(1) for it in entries if not (is_placeholder(it[1]) or ": |" in it[1]))
        start += len(document)


def _vendors_tokens(text: str) -> Iterator[Span]:
    """Yields what Kingfisher knows by its form: the tokens of several hundred services."""
    content = text.encode(errors="replace")
    for found in _scanner().scan(content):
        # Private keys and passwords in URLs are found above, with more regard for placeholders.
        is_ours = found.rule_id.endswith((".private-key", "-credential-uri")) and not found.is_base64_encoded
        if is_ours or not found.visible:
            continue
        start, end = (len(content[: found.location[it]].decode(errors="ignore")) for it in _OFFSETS)
        if found.is_base64_encoded or not is_placeholder(found.secret):
            yield start, end


@cache
def _scanner() -> "Scanner":
    # Its rules take seconds to compile once, and a moment to load from its cache after that.
    from kingfisher_sdk import Scanner

    return Scanner()
