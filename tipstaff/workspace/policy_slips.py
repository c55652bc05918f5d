"""Settings that were plainly meant for us, in places where they would pass for another tool's."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from typing import Any

from tipstaff.formats.shape import Problem, Shape
from tipstaff.model.finding import VERBS

_NEAR_MISS = 0.85
_RULE_CHANGES = {"class", "enforced_by", "enabled"}
_OTHER_WORDS_FOR_ACT = ("act", "action", "actions", "acting", "apply", "interventions", "tipstaffact")


def fill_emptied_lists(data: dict[str, Any]) -> None:
    """A list of what is allowed, with every item commented out, allows nothing."""
    act, rules = data.get("act"), data.get("rules")
    changes = rules.values() if isinstance(rules, dict) else ()
    for mapping, key in [(act, "allow"), *((change, "enforced_by") for change in changes)]:
        if isinstance(mapping, dict) and mapping.get(key, []) is None:
            mapping[key] = []


def slips(data: dict[str, Any], shape: Shape) -> Iterator[Problem]:
    """`shape` checks our own sections. These are the keys that it leaves alone."""
    sections = shape["properties"]
    for key, value in data.items():
        head, dot, rest = key.partition(".")
        if dot and head in sections and not _is_rule_change(key, value):
            yield Problem(key, f"unknown key {key}; write {rest} indented under `{head}:`")
        elif key not in sections:
            yield from _foreign([key], value, sections)
        elif isinstance(value, dict) and sections[key].get("additionalProperties") is True:
            for name in value.keys() - sections[key]["properties"].keys():
                yield from _foreign([key, name], value[name], sections)
    yield from _emptied_switches(data)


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
    is_off = str(value).lower() in ("false", "no", "off", "0")
    if name == "act" or (at_top and _resembles_act(name)):
        if is_off:
            return "act.enabled"
        if _holds_any(value, act_keys):
            return "act"
    if not at_top:
        return ""
    if is_off and get_close_matches(name, ["enabled"], cutoff=0.8):
        return "act.enabled"
    if value in (None, []) and get_close_matches(name, ["allow"], cutoff=0.8):
        return "act.allow"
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


def _holds_any(value: Any, keys: dict[str, str]) -> bool:
    return isinstance(value, dict) and any(
        get_close_matches(_letters(key), keys, cutoff=0.8) for key in value
    )


def _lists_verbs(value: Any) -> bool:
    # "redeploy" alone is anybody's word.
    items = value if isinstance(value, list) else [value]
    return any(item in VERBS and item != "redeploy" for item in items)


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
