"""Who made the work: what a caller says, checked, together with what logs and commits show. Pure."""

import re
from collections.abc import Iterator, Sequence

from tipstaff.errors import BadInput
from tipstaff.judge.families import HUMAN, TOOLS, known_tool, known_vendor, model_family, near_miss, words_of
from tipstaff.judge.identity import family_of, model_key, vendor_of, vendor_of_model
from tipstaff.judge.settings import JudgeSettings
from tipstaff.model.judge import Generator
from tipstaff.workspace.policy_shape import VENDORS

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


def generators_of(
    settings: JudgeSettings, names: str, model: str, others: Sequence[Generator] = ()
) -> list[Generator]:
    """Lists who made the work, the main one first. `names` may list several, and `model` is the first one's.

    A caller adds to the `others`, and cannot take from them: that would let a vendor judge itself.
    """
    model = model.strip()
    others = [Generator(vendor_of(settings, it.name, it.model), it.model) for it in others]
    said = [name for name in names.split(",") if name.strip()]
    given = [_checked(settings, name, "" if place else model) for place, name in enumerate(said)]
    if model and others and not given:
        given = [Generator(vendor_of(settings, others[0].name, model), model)]
    if vendor_of_model(settings, model):
        # The caller has answered the question that these left open.
        others = [it for it in others if family_of(settings, it.name, it.model)]
    if not (found := [*given, *others]):
        raise BadInput(f"the generator must be a vendor, human or a tool, not {names!r}")
    distinct: dict[tuple[str, str], Generator] = {}
    for generator in found:
        known = next((it for it in found if it.name == generator.name and it.model), generator)
        fuller = generator if generator.model else known
        distinct.setdefault((fuller.name, model_key(settings, fuller.model)), fuller)
    return list(distinct.values())


def _checked(settings: JudgeSettings, given: str, model: str) -> Generator:
    name = given.strip().lower()
    if name in settings.tiers:
        name, model = "claude", model or settings.tiers[name].model
    if name not in settings.routes.values():
        if (family := model_family(name)) and re.search(r"\d", name):
            raise BadInput(
                f"the generator {given} is a model", fix=f"--generator {family} --generator-model {name}"
            )
        if (hint := near_miss(name)) or not re.fullmatch(r"[^\W\d_][\w .-]*", name):
            raise BadInput(f"the generator must be {', '.join(VENDORS)}, human or a tool, not {given}{hint}")
    vendor, maker = known_vendor(name), vendor_of_model(settings, model)
    # A vendor's program can be pointed at an open model, and then neither may judge.
    if vendor and maker not in (None, vendor) and (vendor not in VENDORS or maker in VENDORS):
        raise BadInput(f"{model} is a model of {maker}, not of {vendor}")
    return Generator(vendor or maker or known_tool(name) or name, model)


def named_agents(author: str, message: str) -> list[Generator]:
    """Lists the agents that a commit names, in its trailers or as its author."""
    names = [(author, True), *((it[2], bool(it[1])) for it in _TRAILER.finditer(message))]
    names += [(it[1], False) for it in _FOOTER.finditer(message)]
    return [agent for text, may_be_person in names for agent in _agent(text, may_be_person)]


def without_credits(message: str) -> str:
    """Removes a message's credits, so that the judge is not told whose work it reads."""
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
    """Turns `Claude Opus 4.7` into `claude-opus-4-7`. A name without a version is no model's."""
    model = "-".join(name.lower().split())
    if not re.search(r"\d", model) or not (family := model_family(model)):
        return ""
    return model.replace(".", "-") if family == "claude" else model
