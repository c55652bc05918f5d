"""Settings that were meant for us, in places where they would pass for another tool's."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from typing import Any

from tipstaff.formats.shape import Problem, Shape
from tipstaff.model.finding import VERB_NAMES

_NEAR_MISS = 0.85
_RULE_CHANGES = {"class", "enforced_by", "enabled"}
_OTHER_WORDS_FOR_ACT = ("act", "action", "actions", "acting", "apply", "interventions", "tipstaffact")
_NEWER_SECTIONS = ("budgets", "guard", "prices")
_WORDS_OF_NEWER_SECTIONS = r"(?i)usd|dollar|session|task|day|daily|loop|input|output"
_OFF_SWITCHES = ("disable", "disabled", "dryrun", "off", "pause", "paused", "readonly", "reportonly")


def fill_emptied_lists(data: dict[str, Any]) -> None:
    """Makes a list of what is allowed empty, and not absent, where every item is commented out."""
    act, rules = data.get("act"), data.get("rules")
    changes = rules.values() if isinstance(rules, dict) else ()
    for mapping, key in [(act, "allow"), *((change, "enforced_by") for change in changes)]:
        if isinstance(mapping, dict) and mapping.get(key, []) is None:
            mapping[key] = []


def with_own_sections(data: dict[str, Any], shape: Shape) -> Shape:
    """Lets the shape accept a section of the user's own that is named like one of our newer ones.

    A policy older than `budgets` may have a section of that name, or nearly, for its own validators.
    """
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
    """Finds keys at the top that can only be ours. They make the policy invalid."""
    sections = shape["properties"]
    homes = _distinctive_keys(sections)
    for key in data:
        head, dot, rest = key.partition(".")
        if dot and head == "tipstaff":
            yield Problem(key, f"unknown key {key}; did you mean rules.{key}? Indent it")
        elif dot and head in sections:
            yield Problem(key, f"unknown key {key}; write {rest} indented under `{head}:`")
        elif key in homes:
            yield Problem(key, f"unknown key {key}; did you mean {homes[key]}? Indent it")


def misplaced_act_limits(data: dict[str, Any], shape: Shape) -> Iterator[Problem]:
    """Finds keys that look like a limit on `act`. Each may be another tool's, so they stop `act` alone."""
    sections = shape["properties"]
    act_is_empty = data.get("act", "") is None
    for key, value in data.items():
        if key not in sections:
            found = list(_limits_in_foreign_key([key], value, sections))
            yield from found
            if act_is_empty and not found and (meant := _intended_restriction(key, value, _OFF_SWITCHES)):
                yield Problem(key, f"unknown key {key}, and `act:` is empty; did you mean {meant}?")
        elif isinstance(value, dict) and sections[key].get("additionalProperties") is True:
            for name in value.keys() - sections[key]["properties"].keys():
                yield from _limits_in_foreign_key([key, name], value[name], sections)
    yield from _emptied_switches(data)


def _limits_in_foreign_key(path: list[str], value: Any, sections: Shape) -> Iterator[Problem]:
    if meant := _intended_key(path, value, sections):
        key = ".".join(path)
        advice = "Indent it" if len(path) == 1 and "." in meant else "Move it there"
        yield Problem(key, f"unknown key {key}; did you mean {meant}? {advice}")
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _limits_in_foreign_key([*path, name], inner, sections)


def _intended_key(path: list[str], value: Any, sections: Shape) -> str:
    """Names the key of ours that this one stands for, or gives nothing."""
    name, at_top = _letters_only(path[-1]), len(path) == 1
    act_keys = {_letters_only(key): f"act.{key}" for key in sections["act"]["properties"]}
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
        if any(_intended_restriction(key, it, _OFF_SWITCHES) for key, it in inner):
            return "act"
    # With `act:` commented out, its keys fall to the top, or into the section above.
    if (at_top or path[:-1] == ["knowledge"]) and (meant := _intended_restriction(name, value)):
        return meant
    if not at_top:
        return ""
    return {_letters_only(key): home for key, home in _distinctive_keys(sections).items()}.get(name, "")


def _distinctive_keys(sections: Shape) -> dict[str, str]:
    """Gives the dotted path of each key of several words, which another tool is unlikely to have."""
    return {
        key: f"{section}.{key}"
        for section, part in sections.items()
        for key in part.get("properties", ())
        if "_" in key
    }


def _letters_only(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _resembles_act(name: str) -> bool:
    is_typo = len(name) <= 4 and (
        sorted(name) == sorted("act") or SequenceMatcher(None, name, "act").ratio() > 0.6
    )
    return is_typo or name in _OTHER_WORDS_FOR_ACT


def _is_off(value: Any) -> bool:
    return str(value).lower() in ("false", "no", "off", "0")


def _intended_restriction(key: str, value: Any, off_switches: tuple[str, ...] = ()) -> str:
    """Names the key of `act` that would restrict it as this one reads, or gives nothing."""
    name = _letters_only(key)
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
    return any(str(item).lower().replace("-", "_") in VERB_NAMES and item != "redeploy" for item in items)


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
    if not isinstance(sources, dict):
        return
    for name, source in sources.items():
        if isinstance(source, dict) and source.get("enabled", "") is None:
            key = f"sources.{name}.enabled"
            yield Problem(key, f"{key} must be auto or true or false, not empty")
