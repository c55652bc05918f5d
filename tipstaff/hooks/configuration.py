"""The configuration files of hook managers."""

import json
from typing import Any

from msgspec import Struct

from tipstaff.errors import ParseError
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import Document
from tipstaff.hooks.scripts import read_script


class Job(Struct):
    """A shell command that a manager runs."""

    path: str
    line: int
    run: str
    skipped: bool = False


def read_configuration(path: str) -> Document:
    """A file that cannot be read is its manager's trouble, unless it mentions us."""
    try:
        return parse_configuration(path, decode(read_bytes(path)))
    except OSError:
        return Document({}, {})
    except ParseError as error:
        if "tipstaff" in read_script(path):
            raise error.at(path) from None
        return Document({}, {})


def parse_configuration(path: str, text: str) -> Document:
    # Most repositories have no manager, and these take longer to import than the whole check.
    import tomllib

    from tipstaff.formats.yaml import parse_yaml

    try:
        if path.endswith(".toml"):
            return Document(tomllib.loads(text), {})
        if path.endswith(".json"):
            return Document(mapping(json.loads(text)), {})
    except (ValueError, RecursionError) as error:
        raise ParseError(str(error), getattr(error, "lineno", 1)) from None
    return parse_yaml(text)


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
