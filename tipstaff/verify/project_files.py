"""Reads a project's build files. One that is missing or broken is empty: its own tool will say why."""

import json
from collections.abc import Callable
from typing import Any

from tipstaff.errors import ParseError
from tipstaff.formats.jsonl import mapping
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_yaml
from tipstaff.git.trees import Tree


class ProjectFiles:
    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self.asked: dict[str, bytes | None] = {}
        """Each file that was asked for, with None for one that is not there."""

    @staticmethod
    def of(tree: Tree) -> "ProjectFiles":
        def read(path: str) -> bytes | None:
            content = tree.read_many([path])[path] if tree.exists(path) else None
            return content if isinstance(content, bytes) else None

        return ProjectFiles(read)

    def content(self, path: str) -> bytes | None:
        if path not in self.asked:
            self.asked[path] = self._read(path)
        return self.asked[path]

    def has(self, path: str) -> bool:
        return self.content(path) is not None

    def first(self, *paths: str) -> str:
        """Gives the first of these files that is there, or nothing."""
        return next(filter(self.has, paths), "")

    def text(self, path: str) -> str:
        return text_of(self.content(path)) if path else ""

    def fault(self, path: str) -> str:
        """Says where and why a file cannot be parsed, or nothing."""
        try:
            if text := self.text(path):
                _parse(path, text)
        except (ValueError, RecursionError, ParseError) as error:
            return f"{path} cannot be read: {error}"
        return ""

    def data(self, path: str) -> dict[str, Any]:
        """Parses JSON, TOML, YAML or INI, by the file's name."""
        text = self.text(path)
        try:
            return _parse(path, text) if text else {}
        except (ValueError, RecursionError, ParseError):
            return {}


def text_of(content: bytes | None) -> str:
    try:
        return decode(content or b"", errors="replace")
    except ParseError:
        return ""


def _parse(path: str, text: str) -> dict[str, Any]:
    if path.endswith(".toml"):
        import tomllib

        return tomllib.loads(text)
    if path.endswith((".ini", ".cfg")):
        import configparser

        parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        try:
            parser.read_string(text)
        except (configparser.Error, AttributeError) as error:
            raise ValueError(error) from None
        return {name: dict(section) for name, section in parser.items()}
    return parse_yaml(text).data if path.endswith((".yml", ".yaml")) else mapping(json.loads(text))
