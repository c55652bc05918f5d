"""Values as text for a terminal or a pipe, with no control character from anyone's data."""

import json
import os
import re
import sys
from typing import Any

import msgspec

from tipstaff.model.wording import LOG_COMMAND


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def json_line(value: Any) -> str:
    """Writes compact JSON in ASCII, which is as safe on a terminal or in a CI log as in a pipe."""
    try:
        line = msgspec.json.encode(value).decode("ascii")
    except UnicodeError:
        line = json.dumps(msgspec.to_builtins(value, str_keys=True), separators=(",", ":"))
    if "##" in line:
        line = re.sub(LOG_COMMAND, r"\1\\u005b", line)
    return line.replace("\x7f", r"\u007f")


def as_text(value: Any) -> str:
    """Writes a policy value as it could stand in YAML."""
    if isinstance(value, str) and value:
        return value
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
