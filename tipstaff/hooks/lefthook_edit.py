"""Adds our command to lefthook's configuration, or takes it out. Comments and layout stay as they are."""

import json
import re
from copy import deepcopy
from typing import Any

from tipstaff.errors import BadInput, ParseError
from tipstaff.formats.jsonl import mapping
from tipstaff.hooks.configuration import parse_configuration
from tipstaff.hooks.scripts import shared_call


def with_call(path: str, text: str, name: str) -> str:
    document = parse_configuration(path, text)
    wanted = deepcopy(document.data)
    hook = wanted[name] = mapping(wanted.get(name))
    if "tipstaff" in mapping(hook.get("commands")):
        message = f"{path} has another command named tipstaff under {name}; nothing was changed"
        raise BadInput(message, fix="rename it, then: tipstaff hooks install")
    hook["commands"] = mapping(hook.get("commands")) | {"tipstaff": _command(name)}
    ended = text if text.endswith("\n") or not text else text + "\n"
    if path.endswith(".json"):
        edited = _json(wanted)
    elif path.endswith(".toml"):
        edited = ended + _toml_table(name)
    else:
        edited = _with_yaml_lines(ended, document.lines, name)
    return _checked(path, edited, wanted, f"give {name} a command that runs: tipstaff watch --hook {name}")


def without_call(path: str, text: str, name: str) -> str:
    """Takes our command out. One that someone wrote or changed is theirs, and stays."""
    document = parse_configuration(path, text)
    wanted = deepcopy(document.data)
    commands = mapping(mapping(wanted.get(name)).get("commands"))
    if commands.get("tipstaff") != _command(name):
        return text
    del commands["tipstaff"]
    keys = [f"{name}.commands.tipstaff", *(f"{name}.commands.tipstaff.{key}" for key in _command(name))]
    if not commands:
        del wanted[name]["commands"]
        keys.append(f"{name}.commands")
    if not wanted[name]:
        del wanted[name]
        keys.append(name)
    if path.endswith(".json"):
        edited = _json(wanted)
    elif path.endswith(".toml"):
        edited = text.replace(_toml_table(name), "")
    else:
        ours = {document.line_of(key) for key in keys}
        edited = "\n".join(line for number, line in enumerate(text.split("\n"), 1) if number not in ours)
    return _checked(path, edited, wanted, f"remove the command tipstaff from {name}")


def _command(name: str) -> dict[str, Any]:
    return {"run": shared_call(name)} | ({"use_stdin": True} if name == "pre-push" else {})


def _json(data: dict[str, Any]) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def _toml_table(name: str) -> str:
    pairs = "".join(f"{key} = {json.dumps(value)}\n" for key, value in _command(name).items())
    return f"\n[{name}.commands.tipstaff]\n{pairs}"


def _with_yaml_lines(text: str, places: dict[str, int], name: str) -> str:
    """Adds our lines below the deepest of our keys that is there, indented as its other children are."""
    lines = text.split("\n")
    keys = [name, "commands", "tipstaff"]
    known = sum(key in places for key in (name, f"{name}.commands"))
    parent = ".".join(keys[:known])
    children = [line for key, line in places.items() if key.startswith(f"{parent}.")]
    indent = re.split(r"\S", lines[min(children) - 1])[0] if children else "  " * known
    added = [f"{'  ' * depth}{key}:" for depth, key in enumerate(keys[known:])]
    inner = "  " * len(added)
    added += [f"{inner}{key}: {'true' if value is True else value}" for key, value in _command(name).items()]
    position = places[parent] if known else len(lines) - 1
    return "\n".join([*lines[:position], *(indent + line for line in added), *lines[position:]])


def _checked(path: str, edited: str, wanted: dict[str, Any], fix: str) -> str:
    try:
        if parse_configuration(path, edited).data == wanted:
            return edited
    except ParseError:
        pass
    raise BadInput(f"{path} is laid out in a way that cannot be edited safely; nothing was changed", fix=fix)
