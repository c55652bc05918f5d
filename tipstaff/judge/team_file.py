"""Parses a team file. pair-programmer's spellings are read too, and its other keys are left alone."""

from typing import Any

from tipstaff.errors import ParseError, suggestion
from tipstaff.formats.document import Document
from tipstaff.formats.shape import TEXT, Problem, conform, conformed, list_of, one_of, section
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_yaml
from tipstaff.judge.identity import known_vendor
from tipstaff.judge.tables import plain
from tipstaff.judge.team import Stage, Team
from tipstaff.model.judge import CROSS_VENDOR, SAME_VENDOR
from tipstaff.workspace.judge_shape import VENDORS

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
_TEAM = section({"stages": list_of(_STAGE)}, required=("stages",), shared=True)


def parse_team(content: bytes) -> Team:
    document = parse_yaml(decode(content))
    values = conformed(document, _TEAM)
    stages: dict[str, Stage] = {}
    for number, entry in enumerate(values["stages"]):
        stage = _stage(document, f"stages.{number}", entry)
        if stages.setdefault(plain(stage.kind), stage) is not stage:
            raise ParseError(f"the stage {stage.kind} is given twice", stage.lines["kind"])
    if not stages:
        raise ParseError("stages is empty", document.line_of("stages"))
    return Team(list(stages.values()))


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
    problems: list[Problem] = []
    tier = (
        conform(plain(judge["tier"]), one_of(*_TIERS), problems, f"{key}.judge.tier")
        if "tier" in judge
        else ""
    )
    if problems:
        raise ParseError(problems[0].cause, document.line_of(problems[0].key))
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
        if not (vendor := known_vendor(name)):
            raise ParseError(f"{name} is not {' or '.join(VENDORS)}{suggestion(name, VENDORS)}", line)
        vendors.add(vendor)
    if len(vendors) > 1:
        raise ParseError(f"names both {' and '.join(sorted(vendors))}; keep one", line)
    return vendors.pop() if vendors else ""


def _model_as_vendor(judge: dict[str, Any]) -> str:
    """`model_pref: gpt-5.5` names a model, not just its vendor."""
    return next((judge[key] for key in _JUDGE_KEYS if any(map(str.isdigit, judge.get(key, "")))), "")
