"""Policy values as they may be shown."""

import re
from typing import Any

from tipstaff.model.masking import HIDDEN, masked_arguments

_URL = (
    r"(?P<scheme>[A-Za-z][\w+.-]{0,20}://)(?P<user>\S*@)?(?P<host>[^\s/?#]*)(?P<path>[^\s?#]*)(?P<query>\S*)"
)
_CREDENTIAL_KEY = r"(?i)(?:pass(?:word|phrase|wd)|token|secret|(?:api|access|private|secret)[-_]?key)$"
_RUNS_A_COMMAND = ("$(", "`", "<(")


def without_secrets(key: str, value: Any) -> Any:
    """Masks a value: a URL's user, password and query, a webhook's path, and the secrets in a command."""
    if isinstance(value, dict):
        return {name: without_secrets(f"{key}.{name}", item) for name, item in value.items()}
    if _is_a_command(key, value):
        texts = [_text_without_secrets(key, item) for item in value]
        program, *arguments = masked_arguments(texts, _stand_in)
        # Whatever the program's name looks like, a person must see it.
        return [program if " " in texts[0] else texts[0], *arguments]
    if isinstance(value, list):
        return [without_secrets(key, item) for item in value]
    if not isinstance(value, str):
        return value
    text = _text_without_secrets(key, value)
    # A single word is a name, a path or a checksum, whose shape may well be a password's.
    return masked_arguments([text], _stand_in)[0] if " " in text or "=" in text else text


def _is_a_command(key: str, value: Any) -> bool:
    if not (value and isinstance(value, list) and all(isinstance(item, str) for item in value)):
        return False
    return "command" in key or any(item.startswith("-") for item in value)


def _stand_in(argument: str, secret: str) -> str:
    """Hides a secret but no code, since a person decides by what they see whether to trust a command."""
    if any(sign in secret for sign in _RUNS_A_COMMAND):
        return secret
    is_in_a_script = secret != argument and not argument.startswith("-")
    return re.sub(r"[^;&|\n]+", HIDDEN, secret) if is_in_a_script else HIDDEN


def _text_without_secrets(key: str, value: str) -> str:
    if ("webhook" in key or re.search(_CREDENTIAL_KEY, key)) and value and not re.fullmatch(_URL, value):
        return HIDDEN

    def hide(url: re.Match[str]) -> str:
        # An `@` after a slash may end a password or lie in a path, so neither side is safe to show.
        if "/" in (url["user"] or ""):
            return url["scheme"] + HIDDEN
        is_webhook = "hook" in key or "hook" in url[0].lower()
        path = f"/{HIDDEN}" if is_webhook and url["path"].strip("/") else url["path"]
        user, query = f"{HIDDEN}@" if url["user"] else "", f"?{HIDDEN}" if url["query"] else ""
        return f"{url['scheme']}{user}{url['host']}{path}{query}"

    return re.sub(_URL, hide, value)
