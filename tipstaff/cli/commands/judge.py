"""`tipstaff judge`: the single steps of judging, and the audit."""

from typing import Annotated

import typer

from tipstaff.cli.commands.judge_options import (
    ArtifactKind,
    Attempt,
    Escalate,
    GateType,
    Generator,
    GeneratorModel,
    LastResort,
    Profile,
    Prompt,
    PromptFile,
    Replace,
    RubricHint,
    Scope,
    Seed,
    Stage,
    Team,
    gate_request,
    open_gatekeeper,
    option,
    warn_if_perhaps_own_work,
)
from tipstaff.cli.commands.judge_run import run
from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import BadInput, Invalid, Skip, Unavailable
from tipstaff.judge.audit_inputs import read_pairs
from tipstaff.judge.inputs import parse_names, parse_scores
from tipstaff.judge.rankings import record_ranking, record_shuffle
from tipstaff.judge.rubrics import as_markdown, find_rubric, with_minimums
from tipstaff.judge.teams import find_team
from tipstaff.judge.tiers import TierFlags, choose_tier, every_tier
from tipstaff.judge.vendors import matrix, readiness
from tipstaff.model.judge_audit import audit_judges
from tipstaff.records.judges import load_judge_audits
from tipstaff.report.judges import (
    audit_lines,
    decision_lines,
    ranking_lines,
    rubric_table,
    shuffle_lines,
    text_lines,
    tier_lines,
    vendor_lines,
    verdict_lines,
)
from tipstaff.workspace.trunk_policy import on_trunk

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="judge", help="Choose and run the judge of a model's work. Record verdicts.")


@group.command()
def gate(
    call: typer.Context,
    gate_type: GateType = "",
    generator: Generator = "",
    generator_model: GeneratorModel = "",
    prompt: Prompt = "",
    prompt_file: PromptFile = "",
    profile: Profile = "",
    artifact_kind: ArtifactKind = "",
    rubric_hint: RubricHint = "",
    escalate: Escalate = False,
    scope: Scope = "",
    last_resort: LastResort = False,
    team: Team = "",
    stage: Stage = "",
    attempt: Attempt = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Who may judge this work, and by which rubric. Exits 15 if nobody may."""
    gatekeeper = open_gatekeeper(policy)
    ruling = gatekeeper.gate(gate_request(gatekeeper, call.params))
    if as_json:
        print_json([ruling.answer()])
    else:
        say(*decision_lines(ruling.decision))


@group.command()
def vendors(policy: PolicyFile = None, as_json: Json = False) -> None:
    """Which vendors and endpoints can judge from here."""
    gatekeeper = open_gatekeeper(policy)
    found = readiness(gatekeeper.context, gatekeeper.settings, fresh=True)
    if as_json:
        print_json([matrix(found)])
    else:
        say(*vendor_lines(found, matrix(found)))


@group.command()
def tier(
    start: Annotated[
        str, option("TIER", "Start here, unless the team or profile has a tier.", "--tier")
    ] = "",
    shift: Annotated[int | None, option("N", "Go up the ladder, or with -N down.")] = None,
    tier_cap: Annotated[str, option("TIER", "Go no higher.")] = "",
    tier_floor: Annotated[str, option("TIER", "Go no lower.")] = "",
    team: Team = "",
    stage: Stage = "",
    profile: Profile = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """The Claude tier that generates a stage. With no options, every tier and its price."""
    gatekeeper = open_gatekeeper(policy)
    tables = gatekeeper.settings
    tables.check_profile(profile)
    flags = TierFlags(tier=start, shift=shift or 0, cap=tier_cap, floor=tier_floor)
    if team:
        found = find_team(gatekeeper.context, tables, team)
        stages = [found.stage(stage)] if stage else found.stages
        if not stages:
            raise Invalid("; ".join(found.faults()), fix=f"edit {found.path}")
        if not stage:
            for fault in found.faults():
                warn(f"left out: {fault}")
        choices = [choose_tier(tables, flags, it.kind, it, profile) for it in stages]
    elif stage or profile or shift is not None or flags != TierFlags():
        choices = [choose_tier(tables, flags, stage, None, profile)]
    else:
        choices = every_tier(tables)
    if as_json:
        print_json(choices)
    else:
        say(*tier_lines(choices))


@group.command()
def shuffle(
    candidates: Annotated[list[str], typer.Argument(metavar="CANDIDATE", help="Three or more names.")],
    seed: Seed = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """The order in which to show candidates to a judge. Records the seed."""
    result = record_shuffle(open_context(policy=policy), candidates, seed)
    if as_json:
        print_json([result])
    else:
        say(*shuffle_lines(result))


@group.command()
def rank(
    rankings: Annotated[list[str], option("A,B,C", "Best first, or a JSON list; repeatable.", "--ranking")],
    candidates: Annotated[
        list[str] | None,
        typer.Argument(metavar="CANDIDATE", help="Default: as they were last shuffled."),
    ] = None,
    seed: Seed = "",
    attempt: Attempt = "",
    replace: Replace = False,
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """The winner by Borda count. A tie goes to more first places, then to the later in the shuffled order."""
    if replace and not attempt:
        raise BadInput("--replace needs the --attempt whose ranking it withdraws")
    context = open_context(policy=policy)
    ballots = [parse_names(ranking) for ranking in rankings]
    result = record_ranking(context, candidates or [], ballots, seed, attempt=attempt, replaces=replace)
    if not result["recorded"]:
        missing = "run `tipstaff judge shuffle` first" if len(ballots[0]) > 2 else "ask in both orders"
        warn(f"not recorded, since the candidates' order may have decided it; {missing}")
    if as_json:
        print_json([result])
    else:
        say(*ranking_lines(result))


@group.command()
def verdict(
    call: typer.Context,
    attempt: Attempt,
    judge: Annotated[str, option("NAME", "Who judged it: a vendor or an endpoint.")],
    scores: Annotated[
        list[str], option("NAME=N", "From 0 to 1; repeatable, or a JSON object.", "--score", "--scores")
    ],
    judge_model: Annotated[str, option("M", "Who answered. Refused unless it is a pinned model.")] = "",
    outcome: Annotated[str, option("O", "pass, revise or fail. Refused unless the scores give it.")] = "",
    critique: Annotated[str, option("TEXT", "What the judge said.")] = "",
    replace: Replace = False,
    gate_type: GateType = "",
    generator: Generator = "",
    generator_model: GeneratorModel = "",
    prompt: Prompt = "",
    prompt_file: PromptFile = "",
    profile: Profile = "",
    artifact_kind: ArtifactKind = "",
    rubric_hint: RubricHint = "",
    escalate: Escalate = False,
    scope: Scope = "",
    last_resort: LastResort = False,
    team: Team = "",
    stage: Stage = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Record a verdict, if the gate allows its judge. The outcome follows from the scores."""
    gatekeeper = open_gatekeeper(policy)
    event = gatekeeper.record_verdict(
        gate_request(gatekeeper, call.params),
        judge,
        parse_scores(scores),
        judge_model=judge_model,
        outcome=outcome,
        critique=critique,
    )
    warn_if_perhaps_own_work(event)
    if as_json:
        print_json([event])
    else:
        say(*verdict_lines(event))


@group.command()
def rubric(
    name: Annotated[str, typer.Argument(metavar="[ID]", help="Without one, they are listed.")] = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Print a rubric."""
    gatekeeper = open_gatekeeper(policy)
    rubrics = [find_rubric(gatekeeper.rubrics, name)] if name else list(gatekeeper.rubrics.values())
    if as_json:
        print_json(with_minimums(gatekeeper.settings, it) for it in rubrics)
    elif name:
        say(*text_lines(as_markdown(gatekeeper.settings, rubrics[0])))
    else:
        say(rubric_table(rubrics))


group.command()(run)


@group.command()
def audit(
    file: Annotated[
        str, typer.Argument(metavar="[FILE]", help="Paired verdicts, as JSON lines. Default: the ledger.")
    ] = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """How far each judge can be believed: its consistency, its accuracy and its biases."""
    if file:
        audits = audit_judges(read_pairs(file))
    else:
        context = on_trunk(open_context(policy=policy))
        try:
            audits = load_judge_audits(context)
        except Skip as skip:
            audits = []
            warn(f"too few verdicts to audit: {skip}")
        if failure := next((note for note in context.notes if note.level == "ERROR"), None):
            raise Unavailable(failure.message, fix=failure.fix)
    if as_json:
        print_json(it.row() for it in audits)
    else:
        say(*audit_lines(audits))
