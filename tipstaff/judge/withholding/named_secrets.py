"""Finds the literal values that a text gives to names such as `DB_PASSWORD`, or to options. Pure."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from tipstaff.judge.withholding.literals import (
    SECRET_WORDS,
    is_jumble,
    is_made_up,
    is_placeholder,
    looks_random,
    may_be_password,
    may_be_token,
    name_parts,
)
from tipstaff.model.masking import Span, command_spans, names_a_secret

_NAME = re.compile(
    r"(?i)(?<![\w.-])[\w.-]{0,80}?(?:pass|pw|secret|token|key|credential|auth|salt)[\w.-]{0,60}"
)
_QUOTED = r"""(?:[bru@]?(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))[^\\\n]|\\.){1,4000}?)(?P=quote))"""
_BARE = r"""(?P<bare>[^\s"'`]{1,4000})"""
_CLOSING = r"""(?:\\?["'`])?[\])]?(?:\*\*?)?"""
_TYPE = r"(?:[ \t]*:[ \t]*[\w&' .|\[\]<>?]{1,30}?|[ \t]+string|\[\d*\])"
_OPERATOR = r"(?:[:?|!=]{0,2}=>?|:(?:\*\*)?|\|\||\?\?|\bor\b)"
_GAP = r"[ \t(]*(?:\r?\n[ \t]+)?"
_WRAPPER = r"(?:Secret\w*|\[\]byte|(?:new )?String(?:::from)?|Buffer\.from|Some|bytes|str)"
# What may stand between a name and its value.
_GIVEN = [
    re.compile(pattern)
    for pattern in (
        rf"{_CLOSING}{_TYPE}?[ \t]*{_OPERATOR}{_GAP}(?:{_WRAPPER}\()?{_QUOTED}(?!:\s)",
        rf"{_CLOSING}\)?[ \t]*(?:[=!]==?|in [(\[])[ \t]*{_QUOTED}",
        rf"{_CLOSING}[ \t]*:[ \t]*[|>][+-]?\s+{_BARE}",
        rf"{_CLOSING}[ \t]*(?::-|[:?]?=|:(?:\*\*)?(?=[ \t]))[ \t]*{_BARE}",
        # <password>…</password>, and a pair of name and value in XML, YAML or JSON.
        r">(?P<quoted>[^<>\n]{1,4000})</",
        rf"""["']?,?\s+["']?(?:value|default)["']?[ \t]*[=:][ \t]*(?:{_QUOTED}|{_BARE})""",
    )
]
_ARGUMENT = re.compile(rf"[ \t]+(?:{_QUOTED}|(?!-){_BARE})")
_TAKES_AN_ARGUMENT = re.compile(r"(?i)(?:\b(?:ENV|define|set|with|user\s+\S+)[ \t]+)$")
# As in Gradle, where a call needs no brackets.
_QUOTED_ARGUMENT = re.compile(rf"[ \t]+{_QUOTED}(?=[ \t]*(?:[\r\n;}}#]|//|\Z))")
_BESIDE = re.compile(rf"[*`]{{0,2}}[ \t|]+(?:{_QUOTED}|(?![-=]){_BARE})")
_WORD = re.compile(rf"{_QUOTED}|{_BARE}")
_OPTION = re.compile(r"(?<![\w-])(-[\w-]+)[ \t=]*\Z")
_SECOND_OF_CALL = re.compile(rf"""["'][ \t]*,[ \t]*(?:default[ \t]*=[ \t]*)?{_QUOTED}""")
_CALL_WITH_NAME = re.compile(r"""(?i)(?:env|get|fetch|define|set|put|config)\w*\([ \t]*["']$""")
_SETTER = re.compile(rf"\([ \t]*{_QUOTED}[ \t]*\)")
_IN_WORDS = re.compile(
    rf"(?:[ \t]+[\w-]+){{0,4}}?[ \t]+\(?(?:is|was|to|now|for [\w-]+:):?[ \t]+(?:{_QUOTED}|{_BARE})"
)

_PASSWORDS = frozenset({"password", "passwd", "pass", "pwd", "pw", "passphrase", "secret", "requirepass"})
_KINDS_OF_KEY = frozenset(
    {"api", "access", "secret", "private", "signing", "encryption", "master", "license", "auth", "app"}
)
_STAGES = frozenset(
    {"prod", "production", "live", "staging", "stage", "dev", "test", "old", "new", "value", "base", "data"}
    | {"equals"}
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
_OPENS_EXPRESSION = re.compile(r"[$!&*{\[(<|>~=]")
_CALL_OR_MEMBER = re.compile(r"[\w.:@-]*[(\[{]|[A-Za-z_]\w*((\.|::|->)[A-Za-z_]\w*)+[,;)]*$")


def named_secrets(text: str, path: str) -> Iterator[Span]:
    """Yields where each value stands. The path tells whether one without quotes is a value or is code."""
    is_code, is_settings = _kind_of(path)
    for named in _NAME.finditer(text):
        name, before = named[0].rstrip("."), text[max(0, named.start() - 40) : named.start()]
        if name.lower() == "key" and (kind := re.search(r"(\w+) \Z", before)):
            name = f"{kind[1]} key" if kind[1].lower() in _KINDS_OF_KEY else name
        if not (may_be_secret := _test_for(name)) or looks_random(name):
            continue
        for pattern in _ways_to_give(name, before):
            if not (given := pattern.match(text, named.end())):
                continue
            if given.groupdict().get("quoted"):
                start, value = given.start("quoted"), given["quoted"]
                meant, is_literal = _without_false_sigil(value, text), True
            else:
                start, value = given.start("bare"), _without_what_follows(given["bare"], before, is_settings)
                meant = value if is_code else _without_false_sigil(value, text)
                # As in `DB_PASS=…` or `…;Password=…`, even a plain word is the value.
                is_tight = text[named.end() : start] == "="
                is_parameter = is_tight and (before.endswith(_SEPARATORS) or (name.isupper() and not is_code))
                is_value = is_settings or is_parameter or _is_no_name(meant, is_code)
                is_literal = is_value and not _is_expression(meant, is_code, is_settings)
            if pattern is _IN_WORDS:
                is_literal = is_literal and _is_no_name(meant, is_code=False)
            if pattern is _BESIDE:
                is_literal = is_literal and is_made_up(meant)
            if is_literal and may_be_secret(meant, name):
                yield start, start + len(value)
                break


def secrets_in_commands(text: str, path: str) -> Iterator[Span]:
    """Yields the literal secrets among what the terminal's masker hides of commands, which is far more."""
    is_code, is_settings = _kind_of(path)
    for place in command_spans(text):
        before = text[max(0, place[0] - 200) : place[0]].rpartition("\n")[2]
        option = found[1] if (found := _OPTION.search(before)) else ""
        for word in _WORD.finditer(text, *place):
            part = "quoted" if word["quoted"] else "bare"
            value = word["quoted"] or word["bare"].rstrip(".,;)")
            start, end = word.start(part), word.start(part) + len(value)
            # As in `-u ann:…`, and in OpenSSL's `-passin pass:…`.
            if has_prefix := re.fullmatch(r"-[a-zA-Z]*[uU]|--[\w-]*user", option) or value[:5] == "pass:":
                value = "".join(re.split("[:%]", value, maxsplit=1)[1:])
                start = end - len(value)
            meant = _without_false_sigil(value, text)
            if part == "bare" and _is_expression(meant, is_code, is_settings):
                continue
            # After `mysql -p` and a space comes a database, and after `docker run -p` a port.
            is_other = re.search(r"(mysql|mariadb).* -p $", before) or re.fullmatch(
                r"\d{,5}|[\d.]+:.*", value
            )
            if has_prefix or (option in ("-p", "-P", "-a", "-w") and not is_other):
                is_secret = may_be_password(meant)
            elif names_a_secret(option):
                is_value = is_settings or part == "quoted" or _is_no_name(meant, is_code)
                is_secret = is_value and bool((test := _test_for(option)) and test(meant, option))
            else:
                is_secret = is_made_up(meant) and may_be_password(meant)
            if is_secret:
                yield start, end


def _kind_of(path: str) -> tuple[bool, bool]:
    """Returns whether the file is code, and whether it is settings or a script. Prose is neither."""
    is_code = bool(_CODE.search(path))
    return is_code, not is_code and bool(_SETTINGS.search(path))


def _ways_to_give(name: str, before: str) -> Iterator[re.Pattern[str]]:
    yield from _GIVEN
    if name == "requirepass" or _TAKES_AN_ARGUMENT.search(before):
        yield _ARGUMENT
    if re.search(r"(^|[\n{;])[ \t]*\Z", before):
        yield _QUOTED_ARGUMENT
    if _CALL_WITH_NAME.search(before):
        yield _SECOND_OF_CALL
    if re.search(r"(?i)(^|\.)(set|with)\w+$|\.equals$", name):
        yield _SETTER
    yield from (_IN_WORDS, _BESIDE)


def _without_false_sigil(value: str, text: str) -> str:
    """Returns the value without a first `$` or `%`, if what follows is no variable.

    A variable is in capitals, is named for a secret, or is given its value in the same text.
    """
    if (
        not (found := re.fullmatch(r"[$%]([A-Za-z]\w*+)(?<=\w{4})[^\s$%(){}\[\]:>]*", value))
        or value.isupper()
    ):
        return value
    is_named = names_a_secret(value) and not re.search(r"\d", value)
    return value if is_named or found[1] in _names_in(text) else value[1:]


@lru_cache(maxsize=1)
def _names_in(text: str) -> set[str]:
    """Returns the words that stand without a `$` or `%`, or before an `=`."""
    return set(re.findall(r"(?<![$%\w])\w+|(?<=\$)\w++(?=\s*=)", text))


def _is_expression(bare: str, is_code: bool, is_settings: bool) -> bool:
    """Returns whether a value without quotes is code. Outside code, a password may have a dot or brackets."""
    if not _CALL_OR_MEMBER.match(bare) or _OPENS_EXPRESSION.match(bare):
        return bool(_OPENS_EXPRESSION.match(bare))
    if is_code or bare.endswith(("(", "[", "{", ",", ";")):
        return True
    has_digit, is_named = re.search(r"\d", bare), names_a_secret(bare)
    return (is_named and not has_digit) if is_settings else (is_named or not has_digit)


def _test_for(name: str) -> Callable[[str, str], bool] | None:
    """Returns what a value must look like to be a secret under this name. None if the name holds none."""
    words = [word for word in name_parts(name) if not word.isdigit()]
    while len(words) > 1 and words[-1] in _STAGES:
        words.pop()
    last = words[-1]
    if (
        last in _PASSWORDS
        or last.endswith(("password", "passwd", "secret", "storepass", "keypass"))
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
    # A bare `key` is as often a short id.
    is_random = is_jumble(value) if len(name_parts(name)) > 1 else looks_random(value)
    return is_random and not is_placeholder(value, name)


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
    is_random = looks_random(value) if is_code else is_jumble(value)
    return is_random or bool(has_both and not is_word and not re.search(r"[,<>\[\]]", value))
