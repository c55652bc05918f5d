"""The agents that a commit names, in its trailers or as its author. Pure."""

import re
from collections.abc import Iterator

from tipstaff.judge.families import HUMAN, TOOLS, known_tool, known_vendor, model_family, words_of
from tipstaff.model.judge import Generator

_TRAILER = re.compile(
    r"(?im)^[ \t]*(?:(co-?authored-by|co-developed-by)|assisted-by|generated-(?:by|with)|made-with):(.*)$"
)
_FOOTER = re.compile(r"(?m)^\W*Generated with \[?([\w ]+)\]?(?:\(http\S+\))?[ \t\r]*$")
_MACHINE_ADDRESS = re.compile(
    r"(?i)\[bot\]|<(?:no-?reply|bot|\w*agent)@|<claude(-code)?@anthropic\.com>|\+claude@users\."
)
_VENDORS_ADDRESS = re.compile(r"(?i)<noreply@(anthropic|openai)\.com>")
_PRODUCT_WORDS = frozenset(
    "ai agent assist assistant bot cli code coder connector context flash github integration labs m max mini "  # noqa: SIM905
    "preview pro sol swe terra luna astra".split()
)
_FIRST_NAMES = frozenset(
    {
        "claude",
        "cody",
        "devin",
        "gemma",
        "goose",
        "jules",
        "junie",
        "kimi",
        "kiro",
        "meta",
        "pi",
        "trae",
        "zed",
    }
)


def named_agents(author: str, message: str) -> list[Generator]:
    names = [(author, True), *((it[2], bool(it[1])) for it in _TRAILER.finditer(message))]
    names += [(it[1], False) for it in _FOOTER.finditer(message)]
    return [agent for text, may_be_person in names for agent in _agent(text, may_be_person)]


def without_credits(message: str) -> str:
    """So that the judge is not told whose work it reads."""
    return _FOOTER.sub("", _TRAILER.sub("", message)).strip()


def _agent(text: str, may_be_person: bool) -> Iterator[Generator]:
    name, _, address = text.partition("<")
    # `aider (gpt-5)`, `Cursor:claude-opus-4-7` and `Copilot (model: GPT-5, supervised)` go on to the model.
    tool, detail = (*re.split(r"[(:]", name, maxsplit=1), "")[:2]
    words = words_of(tool)
    vendors = [vendor for word in words if (vendor := known_vendor(word)) and vendor != HUMAN]
    is_product = all(word in TOOLS or word in _PRODUCT_WORDS or known_vendor(word) for word in words)
    is_machine = not may_be_person or _MACHINE_ADDRESS.search(text)
    is_plain = is_product and not (address and len(words) == 1 and words[0] in _FIRST_NAMES)
    # `gpt-engineer-app` has a vendor's word, and is not that vendor's.
    agent = known_tool(tool) or (vendors[0] if vendors and is_product else None)
    if sender := _VENDORS_ADDRESS.search(text):
        agent = agent or known_vendor(sender[1])
    if agent and (is_machine or is_plain):
        stated = re.sub(r"(?i)^\s*model:|[,)].*", "", detail).split()
        names = (
            " ".join(stated[:1]),
            " ".join(stated),
            " ".join(it for it in tool.split() if not known_tool(it)),
        )
        yield Generator(agent, next(filter(None, map(_model_id, names)), ""))


def _model_id(name: str) -> str:
    """`Claude Opus 4.7` is `claude-opus-4-7`. A name without a version is no model's."""
    model = "-".join(name.lower().split())
    if not re.search(r"\d", model) or not (family := model_family(model)):
        return ""
    return model.replace(".", "-") if family == "claude" else model
