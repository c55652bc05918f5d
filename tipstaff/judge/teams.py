"""Team files: finding one, and checking its stages against the gate."""

from tipstaff.errors import BadInput, Invalid, ParseError, suggestion
from tipstaff.git.trees import Tree
from tipstaff.judge.gate import Submission, decide
from tipstaff.judge.identity import same_model, vendor_of, vendor_of_model
from tipstaff.judge.locations import BUILT_IN, OWN_TEAMS, PAIR_PROGRAMMER_TEAMS, stem, team_files, user_teams
from tipstaff.judge.settings import JudgeSettings, look_up, plain
from tipstaff.judge.team import RefusedStage, Stage, Team
from tipstaff.model.judge import CROSS_VENDOR, SAME_VENDOR
from tipstaff.workspace.context import Context
from tipstaff.workspace.parsed_files import parse_files
from tipstaff.workspace.policy_shape import VENDORS


def _parse(content: bytes) -> Team:
    from tipstaff.judge.team_file import parse_team

    return parse_team(content)


def scan_teams(context: Context, tree: Tree, folder: str) -> dict[str, Team | ParseError]:
    """By path."""
    cached_as = {OWN_TEAMS: "own-teams", PAIR_PROGRAMMER_TEAMS: "claude-teams"}.get(folder, "teams")
    teams = parse_files(context.cache, cached_as, tree, team_files(tree, folder), Team, _parse)
    first_paths: dict[str, str] = {}
    for path in teams:
        if (first := first_paths.setdefault(plain(stem(path)), path)) != path:
            teams[path] = ParseError(f"{first} has the same name; keep one", 1, path)
    return teams


def find_team(context: Context, tables: JudgeSettings, name: str) -> Team:
    """The first of this name. One that is broken is not passed over for the next."""
    names: list[str] = []
    own = ((context.tree, OWN_TEAMS), (context.tree, PAIR_PROGRAMMER_TEAMS))
    for tree, folder in (*own, (BUILT_IN, user_teams()), (BUILT_IN, "teams")):
        teams = scan_teams(context, tree, folder)
        names += map(stem, teams)
        if paths := [path for path in teams if plain(stem(path)) == plain(name)]:
            if isinstance(team := teams[paths[-1]], ParseError):
                raise Invalid(team.message, fix=f"edit {paths[-1]}")
            return checked_team(tables, paths[-1], team)
    raise BadInput(f"there is no team {name}{suggestion(name, names)}", fix=f"write it in {OWN_TEAMS}")


def checked_team(tables: JudgeSettings, path: str, team: Team) -> Team:
    """With the stages that the gate would not allow among the refused."""
    checked = Team([], list(team.refused), path)
    for stage in team.stages:
        if fault := _generator_fault(tables, stage) or _judge_fault(tables, stage):
            key, cause = fault
            checked.refused.append(RefusedStage(stage.kind, f"stage {stage.kind} {cause}", stage.lines[key]))
        else:
            checked.stages.append(stage)
    return checked


def _generator_fault(tables: JudgeSettings, stage: Stage) -> tuple[str, str] | None:
    tier, model = stage.model_tier, stage.generator_model
    if look_up(tables.gates, stage.gate_type) is None:
        hint = suggestion(stage.gate_type, tables.gates)
        return "gate_type", f"names {stage.gate_type}, which is no gate type{hint}"
    if tier and tier not in tables.tiers:
        return "generator", f"names {tier}, which is no tier{suggestion(tier, tables.tiers)}"
    if tier and stage.generator != "claude":
        return "generator", f"gives {stage.generator} the tier {tier}, but tiers are Claude's"
    if tier and model and not same_model(tables, model, tier):
        return "generator", f"names both the tier {tier} and the model {model}; keep one"
    if stage.generator in VENDORS and vendor_of_model(tables, model) in set(VENDORS) - {stage.generator}:
        return "generator", f"gives {stage.generator} another vendor's model, {model}"
    return None


def _judge_fault(tables: JudgeSettings, stage: Stage) -> tuple[str, str] | None:
    # Codex's model may still be given when the gate is asked, so its absence is no fault of the file.
    model = stage.generator_model or stage.model_tier or ("unstated" if stage.generator == "codex" else "")
    work = Submission(
        gate_type=stage.gate_type,
        generator=vendor_of(tables, stage.generator, model),
        generator_model=model,
        team_wants_cross_vendor=stage.judge_tier == CROSS_VENDOR,
    )
    decision = decide(tables, work)
    vendor = stage.judge_vendor or vendor_of_model(tables, stage.judge_model)
    if decision.required_cross_vendor and (vendor == work.generator or stage.judge_tier == SAME_VENDOR):
        return "judge", f"asks {stage.generator} to judge its own vendor's work, but {decision.reason}"
    allowed = [
        it for judge in decision.allowed_judges if vendor in (None, judge.vendor) for it in judge.models
    ]
    if stage.judge_model and not any(same_model(tables, stage.judge_model, it) for it in allowed):
        return "judge", f"names the judge's model, {stage.judge_model}; the gate pins {' or '.join(allowed)}"
    return None
