"""Checks a judge's reply. Whatever is not plainly a full answer is malformed."""

import json
import re
from typing import Any

from msgspec import Struct

from tipstaff.errors import BadInput
from tipstaff.judge.best_of import check_permutation
from tipstaff.judge.brief import labels
from tipstaff.judge.rubrics import Rubric, checked_scores, outcome_of
from tipstaff.judge.settings import JudgeSettings, normalized

_FENCED = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL | re.IGNORECASE)


class Assessment(Struct):
    scores: dict[str, float]
    critique: str


class JudgeReply(Struct):
    assessments: list[Assessment]
    """In the order shown."""
    ranking: list[int]
    """Places in that order, best first."""


def parse_reply(settings: JudgeSettings, rubric: Rubric, text: str, count: int) -> JudgeReply:
    """Parses a reply about `count` texts, or raises BadInput with what is wrong with it."""
    answer = _object(_decode(text), "the reply")
    if count == 1:
        return JudgeReply([_assessment(settings, rubric, answer)], [0])
    names = labels(count)
    candidates = _object(answer.get("candidates"), "candidates")
    check_permutation("candidates", list(candidates), names)
    ranking = answer.get("ranking")
    if not isinstance(ranking, list):
        raise BadInput("ranking is missing, or not a list")
    ranked = [normalized(str(name)) for name in ranking]
    check_permutation("ranking", ranked, names)
    assessments = [_assessment(settings, rubric, _object(candidates[name], name)) for name in names]
    return JudgeReply(assessments, [names.index(name) for name in ranked])


def _decode(text: str) -> Any:
    """Decodes JSON that is alone or in a code fence. Among prose, it may be quoted from the work."""
    text = text.strip().removeprefix("\ufeff").strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    try:
        value = json.loads(text, object_pairs_hook=_unique_keys, strict=False)
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise BadInput(f"it is not one JSON object ({error}): {text[:80]!r}") from None
    return value


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if normalized(key) in entries:
            raise BadInput(f"{key} is given twice")
        entries[normalized(key)] = value
    return entries


def _object(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadInput(f"{name} is missing, or not a JSON object")
    return value


def _assessment(settings: JudgeSettings, rubric: Rubric, answer: dict[str, Any]) -> Assessment:
    given = _object(answer.get("scores"), "scores")
    names = {normalized(it.name): it.name for it in rubric.dimensions}
    if missing := [name for key, name in names.items() if key not in given]:
        raise BadInput(f"there is no score for {', '.join(missing)}")
    if extra := [key for key in given if key not in names]:
        raise BadInput(f"{', '.join(extra)[:200]} is not in the rubric")
    scores = checked_scores({name: given[key] for key, name in names.items()})
    earned, why = outcome_of(settings, rubric, scores)
    if "outcome" in answer and normalized(str(answer["outcome"])) != earned:
        raise BadInput(f"its outcome is not {earned}, though {why}")
    critique = answer.get("critique") or ""
    if not isinstance(critique, str):
        raise BadInput("critique is not text")
    return Assessment(scores, critique.strip())
