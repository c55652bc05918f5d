"""Finds the literal values that a text gives to names such as `DB_PASSWORD`, `apiKey` or `--token`. Pure."""

import re
from collections.abc import Callable, Iterator

from tipstaff.judge.literals import (
    SECRET_WORDS,
    is_placeholder,
    looks_random,
    may_be_password,
    may_be_token,
    words_of,
)

Span = tuple[int, int]

_NAME = re.compile(
    r"(?i)(?<![\w.-])[\w.-]{0,80}?(?:pass|pw|secret|token|key|credential|auth|salt)[\w.-]{0,60}"
)
_QUOTED = r"""(?:[bru@]?(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))[^\\\n]|\\.){1,4000}?)(?P=quote))"""
_BARE = r"""(?P<bare>[^\s"'`]{1,4000})"""
_CLOSING = r"""(?:\\?["'`])?[\])]?"""
_TYPE = r"(?:[ \t]*:[ \t]*[\w&' .|\[\]<>?]{1,30}?|[ \t]+string|\[\d*\])"
_OPERATOR = r"(?:[:?|!=]{0,2}=>?|:|\|\||\?\?|\bor\b)"
_GAP = r"[ \t(]*(?:\r?\n[ \t]+)?"
_WRAPPER = r"(?:Secret\w*|\[\]byte|(?:new )?String(?:::from)?|Buffer\.from|Some|bytes|str)"
# What may stand between a name and its value.
_GIVEN = [
    re.compile(pattern)
    for pattern in (
        rf"{_CLOSING}{_TYPE}?[ \t]*{_OPERATOR}{_GAP}(?:{_WRAPPER}\()?{_QUOTED}(?!:\s)",
        rf"{_CLOSING}[ \t]*:[ \t]*[|>][+-]?\s+{_BARE}",
        rf"{_CLOSING}[ \t]*(?::-|[:?]?=|:(?=[ \t]))[ \t]*{_BARE}",
        # <password>…</password>, and a pair of name and value in XML, YAML or JSON.
        r">(?P<quoted>[^<>\n]{1,4000})</",
        rf"""["']?,?\s+["']?(?:value|default)["']?[ \t]*[=:][ \t]*(?:{_QUOTED}|{_BARE})""",
    )
]
_ARGUMENT = re.compile(rf"[ \t]+(?:{_QUOTED}|(?!-){_BARE})")
_TAKES_AN_ARGUMENT = re.compile(r"(?i)(?:\b(?:ENV|define|set|with|user\s+\S+)[ \t]+)$")
_SECOND_OF_CALL = re.compile(rf"""["'][ \t]*,[ \t]*(?:default[ \t]*=[ \t]*)?{_QUOTED}""")
_CALL_WITH_NAME = re.compile(r"""(?i)(?:env|get|fetch|define|set|put|config)\w*\([ \t]*["']$""")
_SETTER = re.compile(rf"\([ \t]*{_QUOTED}[ \t]*\)")
_IN_WORDS = re.compile(rf"(?:[ \t]+[\w-]+){{0,4}}?[ \t]+(?:is|was|to|now):?[ \t]+(?:{_QUOTED}|{_BARE})")

_PASSWORDS = frozenset({"password", "passwd", "pass", "pwd", "pw", "passphrase", "secret", "requirepass"})
_KINDS_OF_KEY = frozenset(
    {"api", "access", "secret", "private", "signing", "encryption", "master", "license", "auth", "app"}
)
_STAGES = frozenset(
    {"prod", "production", "live", "staging", "stage", "dev", "test", "old", "new", "value", "base", "data"}
)
_NOT_SECRET = frozenset(
    {"id", "ids", "hash", "sha", "digest", "checksum", "fingerprint", "public", "pub", "address", "cache"}
)
_CODE = re.compile(
    r"(?i)\.(py[iw]?|[cm]?[jt]sx?|vue|svelte|rb|erb|go|rs|java|kts?|scala|php|c|h|cc|cpp|hpp|cs|swift|dart|exs?"
    r"|lua|pl|r|sql|tf|hcl|nix|gradle|groovy|proto|graphql|prisma|html?|pug|s?css|json|ipynb)$"
)
_SETTINGS = re.compile(
    r"(?i)(\.(ya?ml|ini|cfg|co?nf|properties|service|(ba|z)?sh)|rc|file|/credentials)(\.\w+)?$|\.env\b"
)
_SEPARATORS = (";", "?", "&")
_EXPRESSION = re.compile(r"^[$!&*{\[(<|>~=]|^[\w.:@-]*[(\[{]|^[A-Za-z_]\w*((\.|::|->)[A-Za-z_]\w*)+[,;)]*$")


def named_secrets(text: str, path: str) -> Iterator[Span]:
    """Yields where each value stands. The path tells whether one without quotes is a value or is code."""
    is_code = bool(_CODE.search(path))
    is_settings = not is_code and bool(_SETTINGS.search(path))
    for named in _NAME.finditer(text):
        name = named[0].rstrip(".")
        if not (may_be_secret := _test_for(name)) or looks_random(name):
            continue
        before = text[max(0, named.start() - 40) : named.start()]
        for pattern in _ways_to_give(name, before):
            if not (given := pattern.match(text, named.end())):
                continue
            if given.groupdict().get("quoted"):
                start, value = given.start("quoted"), given["quoted"]
                is_literal = True
            else:
                start, value = given.start("bare"), _without_what_follows(given["bare"], before, is_settings)
                # As in `DB_PASS=…` or `…;Password=…`, even a plain word is the value.
                is_tight = text[named.end() : start] == "="
                is_parameter = is_tight and (before.endswith(_SEPARATORS) or (name.isupper() and not is_code))
                is_value = is_settings or is_parameter or _is_no_name(value, is_code)
                is_literal = is_value and not _EXPRESSION.search(value)
            if pattern is _IN_WORDS:
                is_literal = is_literal and _is_no_name(value, is_code=False)
            if is_literal and may_be_secret(value, name):
                yield start, start + len(value)
                break


def _ways_to_give(name: str, before: str) -> Iterator[re.Pattern[str]]:
    yield from _GIVEN
    if name.startswith("--") or name == "requirepass" or _TAKES_AN_ARGUMENT.search(before):
        yield _ARGUMENT
    if _CALL_WITH_NAME.search(before):
        yield _SECOND_OF_CALL
    if re.search(r"(?i)(^|\.)(set|with)\w+$", name):
        yield _SETTER
    yield _IN_WORDS


def _test_for(name: str) -> Callable[[str, str], bool] | None:
    """Returns what a value must look like to be a secret under this name. None if the name holds none."""
    words = [word for word in words_of(name) if not word.isdigit()]
    while len(words) > 1 and words[-1] in _STAGES:
        words.pop()
    last = words[-1]
    if (
        last in _PASSWORDS
        or last.endswith(("password", "passwd", "secret"))
        or words[-2:] == ["secret", "key"]
    ):
        # A bare `pass` is as often a test's result or a compiler's pass.
        return may_be_token if words == ["pass"] else may_be_password
    is_kind_of_key = last == "key" and len(words) > 1 and words[-2] in _KINDS_OF_KEY
    if is_kind_of_key or last.endswith(("token", "apikey", "secretkey", "accesskey")):
        return may_be_token
    if last in _NOT_SECRET or "public" in words or (SECRET_WORDS | {"salt"}).isdisjoint(words):
        return None
    return _is_random


def _is_random(value: str, name: str) -> bool:
    return looks_random(value) and not is_placeholder(value, name)


def _without_what_follows(bare: str, before: str, is_settings: bool) -> str:
    """Returns a value that has no quotes, up to the next parameter or the end of its sentence."""
    if before.endswith(_SEPARATORS):
        bare = re.split(r"[;&]", bare)[0]
    if before.endswith("${"):
        bare = bare.partition("}")[0]
    return bare if is_settings else bare.rstrip(".,;:)]}")


def _is_no_name(value: str, is_code: bool) -> bool:
    """Returns whether a value without quotes can be neither a word nor a variable."""
    has_both = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", value) and len(re.findall(r"\d+", value)) < 2
    is_word = is_plain and not (len(value) >= 7 and not is_code)
    return looks_random(value) or bool(has_both and not is_word and not re.search(r"[,()<>\[\]]", value))
