"""Team files: parsing one, finding one, and checking its stages against the gate."""

from typing import Any

from msgspec import Struct

from tipstaff.errors import BadInput, Invalid, ParseError, suggestion
from tipstaff.formats.shape import TEXT, Problem, Shape, conform, conform_document, list_of, one_of, section
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import Document, parse_yaml
from tipstaff.git.trees import Tree
from tipstaff.judge.families import known_tool, known_vendor
from tipstaff.judge.gate import Submission, decide
from tipstaff.judge.identity import same_model, vendor_of, vendor_of_model
from tipstaff.judge.locations import BUILT_IN, OWN_TEAMS, PAIR_PROGRAMMER_TEAMS, stem, team_files, user_teams
from tipstaff.judge.settings import JudgeSettings, look_up, normalized
from tipstaff.model.judge import CROSS_VENDOR, SAME_VENDOR
from tipstaff.workspace.context import Context
from tipstaff.workspace.parsed_files import parse_files
from tipstaff.workspace.policy_shape import VENDORS

_JUDGE_TIERS = (CROSS_VENDOR, SAME_VENDOR)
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


class Stage(Struct, kw_only=True):
    kind: str
    gate_type: str
    artifact_kind: str = ""
    generator: str
    generator_model: str = ""
    model_tier: str = ""
    judge_vendor: str = ""
    judge_tier: str = ""
    judge_model: str = ""
    rubric: str = ""
    lines: dict[str, int] = {}
    """Of `kind`, `gate_type`, `generator` and `judge`."""


class RefusedStage(Struct):
    kind: str
    cause: str
    line: int


class JudgeTeam(Struct):
    """A pipeline's stages, each with its generator and its judge."""

    stages: list[Stage]
    refused: list[RefusedStage] = []
    """Each is an error only for whoever asks for it."""
    path: str = ""

    def faults(self, kind: str = "") -> list[str]:
        """Lists the faults of one stage, or of all."""
        return [
            f"{self.path}:{it.line}: {it.cause}"
            for it in self.refused
            if normalized(kind) in ("", normalized(it.kind))
        ]

    def stage(self, kind: str) -> Stage:
        if faults := self.faults(kind):
            raise Invalid("; ".join(faults), fix=f"edit {self.path}")
        stages = {stage.kind: stage for stage in self.stages}
        if found := look_up(stages, kind):
            return found
        kinds = [*stages, *(it.kind for it in self.refused if it.kind)]
        raise BadInput(
            "; ".join([f"the team has no stage {kind}; it has {', '.join(kinds)}", *self.faults()])
        )


def find_team(context: Context, settings: JudgeSettings, name: str) -> JudgeTeam:
    """Finds the first team of this name. One that is broken is not passed over for the next."""
    names: list[str] = []
    own = ((context.configuration, OWN_TEAMS), (context.configuration, PAIR_PROGRAMMER_TEAMS))
    for tree, folder in (*own, (BUILT_IN, user_teams()), (BUILT_IN, "teams")):
        teams = scan_teams(context, tree, folder)
        names += map(stem, teams)
        if paths := [path for path in teams if normalized(stem(path)) == normalized(name)]:
            if isinstance(team := teams[paths[-1]], ParseError):
                raise Invalid(team.message, fix=f"edit {paths[-1]}")
            return checked_team(settings, paths[-1], team)
    raise BadInput(
        f"there is no team {name}{suggestion(name, names)}", fix=f"write it in {OWN_TEAMS}, on the trunk"
    )


def scan_teams(context: Context, tree: Tree, folder: str) -> dict[str, JudgeTeam | ParseError]:
    """Parses the team files in a folder, by path."""
    cached_as = {OWN_TEAMS: "own-teams", PAIR_PROGRAMMER_TEAMS: "claude-teams"}.get(folder, "teams")
    teams = parse_files(context.cache, cached_as, tree, team_files(tree, folder), JudgeTeam, parse_team)
    first_paths: dict[str, str] = {}
    for path in teams:
        if (first := first_paths.setdefault(normalized(stem(path)), path)) != path:
            teams[path] = ParseError(f"{first} has the same name; keep one", 1, path)
    return teams


def checked_team(settings: JudgeSettings, path: str, team: JudgeTeam) -> JudgeTeam:
    """Gives the team with the stages that the gate would not allow among the refused."""
    checked = JudgeTeam([], list(team.refused), path)
    for stage in team.stages:
        if fault := _generator_fault(settings, stage) or _judge_fault(settings, stage):
            key, cause = fault
            checked.refused.append(RefusedStage(stage.kind, f"stage {stage.kind} {cause}", stage.lines[key]))
        else:
            checked.stages.append(stage)
    return checked


def _generator_fault(settings: JudgeSettings, stage: Stage) -> tuple[str, str] | None:
    tier, model = stage.model_tier, stage.generator_model
    if look_up(settings.gates, stage.gate_type) is None:
        hint = suggestion(stage.gate_type, settings.gates)
        return "gate_type", f"names {stage.gate_type}, which is no gate type{hint}"
    if tier and tier not in settings.tiers:
        return "generator", f"names {tier}, which is no tier{suggestion(tier, settings.tiers)}"
    if tier and stage.generator != "claude":
        return "generator", f"gives {stage.generator} the tier {tier}, but tiers are Claude's"
    if tier and model and not same_model(settings, model, tier):
        return "generator", f"names both the tier {tier} and the model {model}; keep one"
    if stage.generator in VENDORS and vendor_of_model(settings, model) in set(VENDORS) - {stage.generator}:
        return "generator", f"gives {stage.generator} another vendor's model, {model}"
    return None


def _judge_fault(settings: JudgeSettings, stage: Stage) -> tuple[str, str] | None:
    # Codex's model may still be given when the gate is asked, so its absence is no fault of the file.
    model = stage.generator_model or stage.model_tier or ("unstated" if stage.generator == "codex" else "")
    work = Submission(
        gate_type=stage.gate_type,
        generator=vendor_of(settings, stage.generator, model),
        generator_model=model,
        team_wants_cross_vendor=stage.judge_tier == CROSS_VENDOR,
    )
    decision = decide(settings, work)
    vendor = stage.judge_vendor or vendor_of_model(settings, stage.judge_model)
    if decision.required_cross_vendor and (vendor == work.generator or stage.judge_tier == SAME_VENDOR):
        return "judge", f"asks {stage.generator} to judge its own vendor's work, but {decision.reason}"
    allowed = [
        it for judge in decision.allowed_judges if vendor in (None, judge.vendor) for it in judge.models
    ]
    if stage.judge_model and not any(same_model(settings, stage.judge_model, it) for it in allowed):
        return "judge", f"names the judge's model, {stage.judge_model}; the gate pins {' or '.join(allowed)}"
    return None


def parse_team(content: bytes) -> JudgeTeam:
    """Parses a team file. pair-programmer's spellings are read too, and its other keys are left alone."""
    document = parse_yaml(decode(content))
    team = JudgeTeam([], [])
    kinds = set()
    for number, entry in enumerate(conform_document(document, _TEAM)["stages"]):
        key = f"stages.{number}"
        kind = str(entry.get("kind") or "").strip() if isinstance(entry, dict) else ""
        try:
            if kind and normalized(kind) in kinds:
                raise ParseError(f"the stage {kind} is given twice", document.line_of(f"{key}.kind"))
            kinds.add(normalized(kind))
            team.stages.append(_parse_stage(document, key, _conformed_entry(document, key, entry, _STAGE)))
        except ParseError as error:
            team.refused.append(RefusedStage(kind, error.cause, error.line))
    if not team.stages and not team.refused:
        raise ParseError("stages is empty", document.line_of("stages"))
    return team


def _conformed_entry(document: Document, key: str, value: Any, shape: Shape) -> Any:
    problems: list[Problem] = []
    value = conform(value, shape, problems, key)
    if problems:
        raise ParseError(problems[0].cause, document.line_of(problems[0].key))
    return value


def _parse_stage(document: Document, key: str, entry: dict[str, Any]) -> Stage:
    lines = {name: document.line_of(f"{key}.{name}") for name in _REQUIRED}
    generator, judge = entry["generator"], entry["judge"]
    if isinstance(generator, str):
        generator = {"vendor": generator}
    if isinstance(judge, str):
        judge = {"tier" if normalized(judge) in _JUDGE_TIERS else "vendor": judge}
    model, model_tier = generator.get("model", "").strip(), normalized(generator.get("model_tier", ""))
    vendor = _named_vendor(generator, _GENERATOR_KEYS, lines["generator"])
    vendor = vendor or known_vendor(model) or ("claude" if model_tier else "")
    if not vendor:
        raise ParseError(f"{key}.generator needs a vendor: {', '.join(VENDORS)}", lines["generator"])
    tier = normalized(judge.get("tier", ""))
    tier = tier and _conformed_entry(document, f"{key}.judge.tier", tier, one_of(*_JUDGE_TIERS))
    return Stage(
        kind=entry["kind"].strip(),
        gate_type=normalized(entry["gate_type"]),
        artifact_kind=entry.get("artifact_kind", ""),
        generator=vendor,
        generator_model=model,
        model_tier=model_tier,
        judge_vendor=_named_vendor(judge, _JUDGE_KEYS, lines["judge"]),
        judge_tier=tier,
        judge_model=judge.get("model") or judge.get("model_tier") or _model_as_vendor(judge),
        rubric=judge.get("rubric", ""),
        lines=lines,
    )


def _named_vendor(party: dict[str, Any], keys: tuple[str, ...], line: int) -> str:
    vendors = set()
    for name in (party[key] for key in keys if key in party):
        if not (vendor := known_vendor(name) or known_tool(name)):
            raise ParseError(f"{name} is not {' or '.join(VENDORS)}{suggestion(name, VENDORS)}", line)
        vendors.add(vendor)
    if len(vendors) > 1:
        raise ParseError(f"names both {' and '.join(sorted(vendors))}; keep one", line)
    return vendors.pop() if vendors else ""


def _model_as_vendor(judge: dict[str, Any]) -> str:
    """Gives the model that stands in a vendor's place, as in `model_pref: gpt-5.5`."""
    return next((judge[key] for key in _JUDGE_KEYS if any(map(str.isdigit, judge.get(key, "")))), "")
