"""Settings that were meant for us, in places where they would pass for another tool's."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from typing import Any

from tipstaff.formats.shape import Problem, Shape
from tipstaff.model.finding import VERBS

_NEAR_MISS = 0.85
_RULE_CHANGES = {"class", "enforced_by", "enabled"}
_OTHER_WORDS_FOR_ACT = ("act", "action", "actions", "acting", "apply", "interventions", "tipstaffact")
_NEWER_SECTIONS = ("budgets", "guard", "prices")
_WORDS_OF_NEWER_SECTIONS = r"(?i)usd|dollar|session|task|day|daily|loop|input|output"
_OFF_SWITCHES = ("disable", "disabled", "dryrun", "off", "pause", "paused", "readonly", "reportonly")


def fill_emptied_lists(data: dict[str, Any]) -> None:
    """A list of what is allowed, with every item commented out, allows nothing."""
    act, rules = data.get("act"), data.get("rules")
    changes = rules.values() if isinstance(rules, dict) else ()
    for mapping, key in [(act, "allow"), *((change, "enforced_by") for change in changes)]:
        if isinstance(mapping, dict) and mapping.get(key, []) is None:
            mapping[key] = []


def with_own_sections(data: dict[str, Any], shape: Shape) -> Shape:
    """Policies older than `budgets` may have a section of that name, or nearly, for their own validators."""
    own = [
        key
        for key, value in data.items()
        if get_close_matches(key.lower(), _NEWER_SECTIONS, cutoff=0.8)
        and isinstance(value, dict | list)
        and not re.search(_WORDS_OF_NEWER_SECTIONS, str(value))
    ]
    theirs = {key: {"type": "object"} for key in own if key in shape["properties"]}
    return shape | {
        "properties": shape["properties"] | theirs,
        "x-foreign-keys": [*shape["x-foreign-keys"], *own],
    }


def unindented_keys(data: dict[str, Any], shape: Shape) -> Iterator[Problem]:
    """Keys at the top that can only be ours. They make the policy invalid."""
    sections = shape["properties"]
    homes = {key: name for name, part in sections.items() for key in part.get("properties", ()) if "_" in key}
    for key in data:
        head, dot, rest = key.partition(".")
        if dot and head == "tipstaff":
            yield Problem(key, f"unknown key {key}; did you mean rules.{key}? Indent it")
        elif dot and head in sections:
            yield Problem(key, f"unknown key {key}; write {rest} indented under `{head}:`")
        elif key in homes:
            yield Problem(key, f"unknown key {key}; did you mean {homes[key]}.{key}? Indent it")


def misplaced_act_limits(data: dict[str, Any], shape: Shape) -> Iterator[Problem]:
    """Keys that look like a limit on `act`. Each might be another tool's, so they stop `act` alone."""
    sections = shape["properties"]
    is_bare = data.get("act", "") is None
    for key, value in data.items():
        if key not in sections:
            found = list(_foreign([key], value, sections))
            yield from found or (_unindented(key, value) if is_bare else ())
        elif isinstance(value, dict) and sections[key].get("additionalProperties") is True:
            for name in value.keys() - sections[key]["properties"].keys():
                yield from _foreign([key, name], value[name], sections)
    yield from _emptied_switches(data)


def _unindented(key: str, value: Any) -> Iterator[Problem]:
    if meant := _restriction(key, value, _OFF_SWITCHES):
        yield Problem(key, f"unknown key {key}, and `act:` is empty; did you mean {meant}?")


def _foreign(path: list[str], value: Any, sections: Shape) -> Iterator[Problem]:
    if meant := _meant(path, value, sections):
        key = ".".join(path)
        advice = "Indent it" if len(path) == 1 and "." in meant else "Move it there"
        yield Problem(key, f"unknown key {key}; did you mean {meant}? {advice}")
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _foreign([*path, name], inner, sections)


def _meant(path: list[str], value: Any, sections: Shape) -> str:
    """The key of ours that this one stands for, or nothing."""
    name, at_top = _letters(path[-1]), len(path) == 1
    act_keys = {_letters(key): f"act.{key}" for key in sections["act"]["properties"]}
    # Only a name of several words is ours wherever it stands. Any tool may have an `enabled`.
    limits = {short: key for short, key in act_keys.items() if key.startswith("act.max_")}
    if near := get_close_matches(name, limits, n=1, cutoff=_NEAR_MISS):
        return limits[near[0]]
    if near := get_close_matches(name, [f"act{short}" for short in act_keys], n=1, cutoff=0.9):
        return act_keys[near[0].removeprefix("act")]
    if (at_top or "allow" in name) and _lists_verbs(value):
        return "act.allow"
    if _is_rule_change(path[-1], value) and (at_top or path[-1].startswith("tipstaff.")):
        return f"rules.{path[-1]}"
    if name == "act" or (at_top and _resembles_act(name)):
        if _is_off(value):
            return "act.enabled"
        # `ant: {enabled: true}` and `acl: {allow: [ann]}` restrict nothing of ours.
        inner = value.items() if isinstance(value, dict) else ()
        if any(_restriction(key, it, _OFF_SWITCHES) for key, it in inner):
            return "act"
    # With `act:` commented out, its keys fall to the top, or into the section above.
    if (at_top or path[:-1] == ["knowledge"]) and (meant := _restriction(name, value)):
        return meant
    if not at_top:
        return ""
    homes = {
        _letters(key): f"{section}.{key}"
        for section, part in sections.items()
        for key in part.get("properties", ())
        if "_" in key
    }
    return homes.get(name, "")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _resembles_act(name: str) -> bool:
    is_slip = len(name) <= 4 and (
        sorted(name) == sorted("act") or SequenceMatcher(None, name, "act").ratio() > 0.6
    )
    return is_slip or name in _OTHER_WORDS_FOR_ACT


def _is_off(value: Any) -> bool:
    return str(value).lower() in ("false", "no", "off", "0")


def _restriction(key: str, value: Any, off_switches: tuple[str, ...] = ()) -> str:
    """The key of `act` that would restrict it as this one reads, or nothing."""
    name = _letters(key)
    if _is_off(value) and get_close_matches(name, ["enabled"], cutoff=0.8):
        return "act.enabled"
    if name in off_switches and str(value).lower() in ("true", "yes", "on", "1"):
        return "act.enabled"
    is_empty = not value or str(value).lower() == "none"
    if get_close_matches(name, ["allow"], cutoff=0.8) and (is_empty or _lists_verbs(value)):
        return "act.allow"
    if name.startswith("maxaction"):
        return "act.max_actions_per_hour"
    return "act.max_redeploys_per_day" if name.startswith("maxredeploy") else ""


def _lists_verbs(value: Any) -> bool:
    # "redeploy" alone is anybody's word.
    items = value if isinstance(value, list) else [value]
    return any(str(item).lower().replace("-", "_") in VERBS and item != "redeploy" for item in items)


def _is_rule_change(name: str, value: Any) -> bool:
    if not re.fullmatch(r"[\w-]+\.[\w.@-]+", name):
        return False
    if name.startswith("tipstaff."):
        return True
    return (
        name.partition(".")[0] != "act"
        and isinstance(value, dict)
        and bool(value)
        and value.keys() <= _RULE_CHANGES
    )


def _emptied_switches(data: dict[str, Any]) -> Iterator[Problem]:
    sources = data.get("sources")
    for name, source in sources.items() if isinstance(sources, dict) else ():
        if isinstance(source, dict) and source.get("enabled", "") is None:
            key = f"sources.{name}.enabled"
            yield Problem(key, f"{key} must be auto or true or false, not empty")
