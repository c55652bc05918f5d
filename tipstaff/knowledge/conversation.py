"""Tells a pasted conversation from a statement."""

import re

_LINE_START = r"^[ \t>*_#\-]*(?:\[[^\]\n]{0,40}\] *)?"
_AFTER_A_NAME = r"(?: said)?[*_]*:"
_PERSON = rf"(?:user|human|me|you){_AFTER_A_NAME}"
_MODEL = rf"(?:assistant|ai|claude(?: code)?|chatgpt|gpt|codex|gemini|copilot){_AFTER_A_NAME}"

_ENOUGH_ALONE = re.compile(
    rf"(?im){_LINE_START}(?:assistant|transcript){_AFTER_A_NAME}"
    r"|^(?-i:messages|completion|response):"  # majordomus refuses these too.
    r"|^(?-i:transcript) (?:of|from)\b"
    r"""|["'](?:role|type)["']: *["']assistant["']|<\|im_start\|>|^⏺ """
)
_PERSONS_TURN = re.compile(rf"(?im){_LINE_START}{_PERSON}|^#+ (?:user|human)$")
# A title has all its turns on one line.
_MODELS_TURN = re.compile(rf"(?im)(?<![\w-]){_MODEL}|^#+ assistant$")


def find_conversation(text: str) -> int | None:
    """The line of the text on which a conversation shows, counted from 0."""
    found = _ENOUGH_ALONE.search(text) or (_MODELS_TURN.search(text) and _PERSONS_TURN.search(text))
    return text.count("\n", 0, found.start()) if found else None
