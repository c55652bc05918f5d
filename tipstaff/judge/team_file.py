"""Parses a team file. pair-programmer's spellings are read too, and its other keys are left alone."""

from typing import Any

from tipstaff.errors import ParseError, suggestion
from tipstaff.formats.shape import TEXT, Problem, Shape, conform, conform_document, list_of, one_of, section
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import Document, parse_yaml
from tipstaff.judge.families import known_tool, known_vendor
from tipstaff.judge.settings import plain
from tipstaff.judge.team import RefusedStage, Stage, Team
from tipstaff.model.judge import CROSS_VENDOR, SAME_VENDOR
from tipstaff.workspace.policy_shape import VENDORS

_TIERS = (CROSS_VENDOR, SAME_VENDOR)
_GENERATOR_KEYS = ("vendor", "primary", "producer")
_JUDGE_KEYS = ("vendor", "model_pref", "primary", "producer")
_GENERATOR = section(dict.fromkeys((*_GENERATOR_KEYS, "model", "model_tier"), TEXT), shared=True)
_JUDGE = section(dict.fromkeys((*_JUDGE_KEYS, "tier", "rubric", "model", "model_tier"), TEXT), shared=True)
_REQUIRED = ("kind", "gate_type", "generator", "judge")
_STAGE = section(
    {
        "kind": TEXT,
        "gate_type": TEXT,
        "artifact_kind": TEXT,
        "generator": {"anyOf": [_GENERATOR, TEXT]},
        "judge": {"anyOf": [_JUDGE, TEXT]},
    },
    required=_REQUIRED,
    shared=True,
)
_TEAM = section({"stages": list_of({})}, required=("stages",), shared=True)


def parse_team(content: bytes) -> Team:
    document = parse_yaml(decode(content))
    team = Team([], [])
    kinds = set()
    for number, entry in enumerate(conform_document(document, _TEAM)["stages"]):
        key = f"stages.{number}"
        kind = str(entry.get("kind") or "").strip() if isinstance(entry, dict) else ""
        try:
            if kind and plain(kind) in kinds:
                raise ParseError(f"the stage {kind} is given twice", document.line_of(f"{key}.kind"))
            kinds.add(plain(kind))
            team.stages.append(_stage(document, key, _conformed(document, key, entry, _STAGE)))
        except ParseError as error:
            team.refused.append(RefusedStage(kind, error.cause, error.line))
    if not team.stages and not team.refused:
        raise ParseError("stages is empty", document.line_of("stages"))
    return team


def _conformed(document: Document, key: str, value: Any, shape: Shape) -> Any:
    problems: list[Problem] = []
    value = conform(value, shape, problems, key)
    if problems:
        raise ParseError(problems[0].cause, document.line_of(problems[0].key))
    return value


def _stage(document: Document, key: str, entry: dict[str, Any]) -> Stage:
    lines = {name: document.line_of(f"{key}.{name}") for name in _REQUIRED}
    generator, judge = entry["generator"], entry["judge"]
    if isinstance(generator, str):
        generator = {"vendor": generator}
    if isinstance(judge, str):
        judge = {"tier" if plain(judge) in _TIERS else "vendor": judge}
    model, model_tier = generator.get("model", "").strip(), plain(generator.get("model_tier", ""))
    vendor = _vendor(generator, _GENERATOR_KEYS, lines["generator"])
    vendor = vendor or known_vendor(model) or ("claude" if model_tier else "")
    if not vendor:
        raise ParseError(f"{key}.generator needs a vendor: {', '.join(VENDORS)}", lines["generator"])
    tier = plain(judge.get("tier", ""))
    tier = tier and _conformed(document, f"{key}.judge.tier", tier, one_of(*_TIERS))
    return Stage(
        kind=entry["kind"].strip(),
        gate_type=plain(entry["gate_type"]),
        artifact_kind=entry.get("artifact_kind", ""),
        generator=vendor,
        generator_model=model,
        model_tier=model_tier,
        judge_vendor=_vendor(judge, _JUDGE_KEYS, lines["judge"]),
        judge_tier=tier,
        judge_model=judge.get("model") or judge.get("model_tier") or _model_as_vendor(judge),
        rubric=judge.get("rubric", ""),
        lines=lines,
    )


def _vendor(party: dict[str, Any], keys: tuple[str, ...], line: int) -> str:
    vendors = set()
    for name in (party[key] for key in keys if key in party):
        if not (vendor := known_vendor(name) or known_tool(name)):
            raise ParseError(f"{name} is not {' or '.join(VENDORS)}{suggestion(name, VENDORS)}", line)
        vendors.add(vendor)
    if len(vendors) > 1:
        raise ParseError(f"names both {' and '.join(sorted(vendors))}; keep one", line)
    return vendors.pop() if vendors else ""


def _model_as_vendor(judge: dict[str, Any]) -> str:
    """`model_pref: gpt-5.5` names a model, not just its vendor."""
    return next((judge[key] for key in _JUDGE_KEYS if any(map(str.isdigit, judge.get(key, "")))), "")
