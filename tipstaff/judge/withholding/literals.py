"""Tells a value that may be a secret from a placeholder, a reference, a name or a label. Pure."""

import re

_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_STANDS_FOR_ANOTHER = re.compile(
    r"""(?ix) \$\{ | \$\( | \{\{ | \#\{ | <% | \{% | %\(\w+\) | \{[\w.\[\]'"]*\} | ^%\w+%?$ | ^@[\w.]+@$
    | ^\$[a-z_][\w.:>-]*$ | ^\$\d$ | ^\\\w+$ | ^<.*>$ | ^\[.*\]$ | ^__\w+__$ | ^u?int\d+array\W*$ | ^%env\(
    | ^[\W_]*(your|insert|replace|enter|paste)([\W_]|(?-i:[A-Z])|$) | [\W_]here$
    | change[\W_]?(me|this|it) | placeholder | redacted | x{4} | \*{3} | \.{3} | …
    | ^(\.{0,2}|~)/[a-z_.-]+(/[\w.:-]*)*$ | ^[a-z][a-z+.-]*:// | ^arn: | ^ENC\[ | ^[a-z]+(\\+[a-z]+){2,}$
    | ^[\^~<>=v\ ]*\d+\.[\dx*]+(\.[\dx*]+|$)"""
)
SECRET_WORDS = frozenset(
    {"password", "passwd", "pass", "pwd", "pw", "passphrase", "secret", "token", "key", "apikey", "auth"}
    | {"credential", "credentials"}
)
_FILLERS = SECRET_WORDS | frozenset(
    """a access admin an and api app bar baz bearer client confirm confirmation correct current database db
    default dev dummy empty example fake false foo hidden id include invalid is jwt local my name new nil no
    none not null off old omit on optional origin private read refresh required reset root same sample set
    some str string test testing text the this todo true undefined user username valid value write wrong x
    yes""".split()  # noqa: SIM905
)
_NAME_OF_A_VALUE = re.compile(r"[A-Za-z]+([_.:/\[\]-]+[A-Za-z]*)*")


def name_parts(text: str) -> list[str]:
    """Returns the words of a name in any style, in lower case, and its numbers."""
    return [piece.lower() for piece in _PIECES.findall(text)]


def is_placeholder(value: str, name: str = "") -> bool:
    """Returns whether the value only says what belongs here, or where to get it."""
    if _STANDS_FOR_ANOTHER.search(value) or len(set(value)) < 2:
        return True
    words = set(name_parts(value))
    if not value.isascii() or words <= _FILLERS.union(name_parts(name)):
        return value.isascii() or not re.search(r"\d", value)
    # The name of a variable that holds it, such as DB_PASSWORD.
    return bool(re.fullmatch(r"[A-Z]+(_[A-Z]+)+", value) and words & SECRET_WORDS)


def looks_random(value: str) -> bool:
    """Returns whether a program made the value up: it is long, and does not fall into words."""
    if not re.fullmatch(r"[!-~]{16,}", value) or _STANDS_FOR_ANOTHER.search(value):
        return False
    pieces = _PIECES.findall(value)
    return len(pieces) >= 5 and sum(map(len, pieces)) / len(pieces) < 3.1 and _mixes_kinds(value)


def is_jumble(value: str) -> bool:
    """Returns whether the value looks random, or is a shorter run of letters and digits that has no words."""
    if not re.fullmatch(r"[A-Za-z0-9]{12,15}", value):
        return looks_random(value)
    return len(value) / len(name_parts(value)) < (3 if value.isalpha() else 4)


def is_made_up(value: str) -> bool:
    """Returns whether the value is a password by its looks, where its place only hints at one."""
    mixes_kinds = re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[^\s/=:,()<>\[\]]{8,}", value)
    return bool(mixes_kinds) or is_jumble(value)


def _mixes_kinds(value: str) -> bool:
    return len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]", value)) >= 3


def may_be_password(value: str, name: str = "") -> bool:
    """Returns whether a person may have chosen the value as a password."""
    if len(value) < 4 or is_placeholder(value, name):
        return False
    if " " in value:
        # Several long words are a passphrase. A message has short ones too, or begins with a capital.
        is_phrase = re.fullmatch(r"[a-z]{4,}( [a-z]{4,}){3,}", value) and "password" not in value
        return bool(is_phrase) or "passphrase" in name.lower()
    # One word with a capital is a label, perhaps in another language.
    return not re.fullmatch(r"[A-Z][a-z]+:?|\d{,4}", value)


def may_be_token(value: str, name: str = "") -> bool:
    """Returns whether the value may be a key or a token, which a short word or a name is not."""
    if len(value) < 8 or " " in value or is_placeholder(value, name):
        return False
    return is_jumble(value) or len(value) >= 20 or not _NAME_OF_A_VALUE.fullmatch(value)


def is_wording(value: str) -> bool:
    """Returns whether the value is nothing but words, as a sample's values are."""
    return bool(_NAME_OF_A_VALUE.fullmatch(value)) and not looks_random(value)


def is_unmistakable(value: str) -> bool:
    """Returns whether the value can be nothing but the secret, wherever else it stands."""
    return len(value) >= 16 or (
        len(value) >= 7 and not (value.isdigit() or _NAME_OF_A_VALUE.fullmatch(value))
    )
