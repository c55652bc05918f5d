"""The configuration files of hook managers."""

import json
import tomllib
from typing import Any

from msgspec import Struct

from tipstaff.errors import ParseError
from tipstaff.formats.files import read_bytes
from tipstaff.formats.jsonl import mapping
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import Document, parse_yaml
from tipstaff.hooks.scripts import read_script


class Job(Struct):
    """A shell command that a manager runs."""

    path: str
    line: int
    run: str
    skipped: bool = False


def read_configuration(path: str) -> Document:
    """Reads a manager's file. One that cannot be read counts as empty, unless it mentions us."""
    try:
        return parse_configuration(path, decode(read_bytes(path)))
    except OSError:
        return Document({}, {})
    except ParseError as error:
        if "tipstaff" in read_script(path):
            raise error.at(path) from None
        return Document({}, {})


def parse_configuration(path: str, text: str) -> Document:
    try:
        if path.endswith(".toml"):
            return Document(tomllib.loads(text), {})
        if path.endswith(".json"):
            return Document(mapping(json.loads(text)), {})
    except (ValueError, RecursionError) as error:
        raise ParseError(str(error), getattr(error, "lineno", 1)) from None
    return parse_yaml(text)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
