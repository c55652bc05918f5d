"""Fields of a task as people write them by hand. Each raises ValueError, naming the field."""

from datetime import datetime
from typing import Any

from tipstaff.model.times import parse_time


def text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    if value is None:
        return ""
    if type(value) in (list, dict):
        raise ValueError(f"{key} must be text")
    return str(value).strip()


def label(fields: dict[str, Any], key: str) -> str:
    """Reads text that is only shown, and so never raises: no shape of it is worth losing the task for."""
    value = fields.get(key)
    return ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def ids(fields: dict[str, Any], key: str) -> list[str]:
    """Reads a list of ids, or one text that has commas between them."""
    value = fields.get(key)
    found = []
    for item in value if isinstance(value, list) else [value]:
        if type(item) in (list, dict, bool):
            raise ValueError(f"{key} must be a list of ids")
        if item is not None:
            found += [name for part in str(item).split(",") if (name := part.strip())]
    return found


def time(fields: dict[str, Any], key: str) -> datetime | None:
    value = text(fields, key)
    # Go writes the year 1 for a time that was never set.
    if not value or value.startswith("0001-"):
        return None
    try:
        return parse_time(value)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def prose(fields: dict[str, Any], *keys: str) -> str:
    """Joins these fields as paragraphs."""
    return "\n\n".join(filter(None, (label(fields, key).strip() for key in keys)))
