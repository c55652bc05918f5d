"""Tells a pasted conversation from a statement."""

import re

# Marks of quotation or emphasis, a speaker's emoji, and a time in brackets.
_LINE_START = r"^[ \t>*_#\-\u2022-\U0001faff]*(?:\[[^\]\n]{0,40}\] *)?"
_AFTER_A_NAME = r"(?: said)?[*_]*:"
_RELEASE = r"(?:[ -](?:\d[\w.]*|cli|opus|sonnet|haiku|pro|flash)){0,3}"
_MODELS = ("assistant", "claude", "claude code", "gpt", "chatgpt", "codex", "gemini", "copilot")


def _heading(speaker: str) -> str:
    """Gives a pattern for a speaker's name on a line of its own, or as a tag."""
    return rf"^[#* \[]*(?:{speaker})[*\]]*\r?$|(?:^|>)[ \t]*<(?:{speaker})>"


_ENOUGH_ALONE = (
    rf"(?im){_LINE_START}(?:assistant|transcript){_AFTER_A_NAME}"
    r"|^(?-i:messages|completion|response):"  # majordomus refuses these too.
    r"|^(?-i:transcript) (?:of|from)\b"
    r"""|["'](?:role|type)["']: *["']assistant["']|<\|im_start\|>|^⏺ """
)
_PERSONS_TURN = rf"(?im){_LINE_START}(?:user|human|me|you){_AFTER_A_NAME}|{_heading('user|human')}"
# Anywhere in a line, since a title has all its turns on one.
_MODELS_TURN = (
    rf"(?im)(?<![\w-])(?:ai|{'|'.join(_MODELS)}){_RELEASE}{_AFTER_A_NAME}|{_heading('assistant')}|^codex\r?$"
)
# Every record is searched, and few have any of these. Looking for them is far quicker than the patterns.
_HINTS = (*_MODELS, "ai:", "ai*", "transcript", "messages:", "completion:", "response:", "<|", "⏺")


def find_conversation(text: str) -> int | None:
    """Finds the line of the text on which a conversation shows, counted from 0."""
    if not any(map(text.lower().__contains__, _HINTS)):
        return None
    found = re.search(_ENOUGH_ALONE, text) or (
        re.search(_MODELS_TURN, text) and re.search(_PERSONS_TURN, text)
    )
    return text.count("\n", 0, found.start()) if found else None
