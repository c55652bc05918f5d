"""Gives a tool's result as text that differs whenever the result does."""

from typing import Any

import msgspec
from xxhash import xxh64_hexdigest

from tipstaff.adapters.agents.rows import text_of


def with_attachments(text: str, attachments: list[Any]) -> str:
    """Adds a line that stands for images and other parts that are no text. Two screenshots then differ."""
    if not attachments:
        return text
    return f"{text}\n[attached {xxh64_hexdigest(msgspec.json.encode(attachments))}]"


def text_of_result(content: Any) -> str:
    """Gives a result that is text or a list of parts, with a line for those parts that are no text."""
    parts = content if isinstance(content, list) else []
    return with_attachments(
        text_of(content), [it for it in parts if isinstance(it, dict) and "text" not in it]
    )
