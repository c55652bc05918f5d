from typing import Annotated, Any

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import EXIT_VIOLATION, BadInput, Invalid, Skip, Unavailable
from tipstaff.judge.audit_inputs import read_pairs
from tipstaff.judge.gatekeeper import Gatekeeper, GateRequest, request_from
from tipstaff.judge.inputs import parse_names, parse_scores, read_text
from tipstaff.judge.rankings import record_ranking, record_shuffle
from tipstaff.judge.rubrics import as_markdown, find_rubric, with_minimums
from tipstaff.judge.run import RunOptions, judge_branch, judge_files
from tipstaff.judge.teams import find_team
from tipstaff.judge.tiers import TierFlags, choose_tier, every_tier
from tipstaff.judge.vendors import matrix, readiness
from tipstaff.model.judge_audit import audit_judges
from tipstaff.records.judged_branch import checked_out_branch, pull_request_branch
from tipstaff.records.judges import load_judge_audits
from tipstaff.report.judges import (
    audit_lines,
    cost_lines,
    decision_lines,
    ranking_lines,
    rubric_table,
    shuffle_lines,
    text_lines,
    tier_lines,
    vendor_lines,
    verdict_lines,
)

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="judge", help="Choose and run the judge of a model's work. Record verdicts.")


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


GateType = Annotated[
    str, _option("T", "code, spec, design, security, contract, code_style, docs_polish or lint_class.")
]
Generator = Annotated[str, _option("NAME", "Who made the work: codex, gemini, claude, human or a tool.")]
GeneratorModel = Annotated[str, _option("M", "The model that made it.")]
Prompt = Annotated[str, _option("TEXT", "The task that the generator was given.")]
PromptFile = Annotated[str, _option("F", "The same, from a file; - is standard input.")]
Profile = Annotated[str, _option("P", "Such as enterprise, ai-agentic or web-ui.")]
ArtifactKind = Annotated[str, _option("K", "Such as openapi; chooses the rubric.")]
RubricHint = Annotated[str, _option("R", "A rubric's id. It never changes the tier.")]
Escalate = Annotated[bool, typer.Option("--escalate", help="Use the stronger Codex judge, if allowed.")]
Scope = Annotated[str, _option("S", "trivial, minor, standard or major.")]
LastResort = Annotated[bool, typer.Option("--last-resort", help="The retries ended in revise.")]
Team = Annotated[str, _option("NAME", "A team file, which describes its stages.")]
Stage = Annotated[str, _option("KIND", "A stage's kind.")]
Attempt = Annotated[str, _option("ID", "Any id for the work.")]
Replace = Annotated[bool, typer.Option("--replace", help="Withdraw what was recorded for this attempt.")]
Seed = Annotated[str, _option("SEED", "Replay this shuffle.", "--seed")]


def _open_gatekeeper(policy: str | None) -> Gatekeeper:
    return Gatekeeper(open_context(policy=policy))


def _request(gatekeeper: Gatekeeper, options: dict[str, Any]) -> GateRequest:
    """Makes a request from the options that `gate`, `verdict` and `run` share."""
    if options["prompt"] and options["prompt_file"]:
        raise BadInput("give --prompt or --prompt-file, not both")
    request = request_from(options)
    if options["prompt_file"]:
        request.work.prompt = read_text(gatekeeper.settings, options["prompt_file"])
    return request


def _warn_if_perhaps_own_work(verdict: dict[str, Any]) -> None:
    if verdict["judge"] == verdict["generator"] == "claude" and not verdict["generator_model"]:
        warn(f"if {verdict['judge_model']} made this, it judged its own work; give --generator-model")
    if verdict.get("unknown_family"):
        warn("the work's family of models is unknown, and may be the judge's; give --generator-model")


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
    gatekeeper = _open_gatekeeper(policy)
    ruling = gatekeeper.gate(_request(gatekeeper, call.params))
    if as_json:
        print_json([ruling.answer()])
    else:
        say(*decision_lines(ruling.decision))


@group.command()
def vendors(policy: PolicyFile = None, as_json: Json = False) -> None:
    """Which vendors and endpoints can judge from here."""
    gatekeeper = _open_gatekeeper(policy)
    found = readiness(gatekeeper.context, gatekeeper.settings, fresh=True)
    if as_json:
        print_json([matrix(found)])
    else:
        say(*vendor_lines(found, matrix(found)["cross_vendor_ready"]))


@group.command()
def tier(
    start: Annotated[
        str, _option("TIER", "Start here, unless the team or profile has a tier.", "--tier")
    ] = "",
    shift: Annotated[int | None, _option("N", "Go up the ladder, or with -N down.")] = None,
    tier_cap: Annotated[str, _option("TIER", "Go no higher.")] = "",
    tier_floor: Annotated[str, _option("TIER", "Go no lower.")] = "",
    team: Team = "",
    stage: Stage = "",
    profile: Profile = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """The Claude tier that generates a stage. With no options, every tier and its price."""
    gatekeeper = _open_gatekeeper(policy)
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
    rankings: Annotated[list[str], _option("A,B,C", "Best first, or a JSON list; repeatable.", "--ranking")],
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
    judge: Annotated[str, _option("NAME", "Who judged it: a vendor or an endpoint.")],
    scores: Annotated[
        list[str], _option("NAME=N", "From 0 to 1; repeatable, or a JSON object.", "--score", "--scores")
    ],
    judge_model: Annotated[str, _option("M", "Who answered. Refused unless it is a pinned model.")] = "",
    outcome: Annotated[str, _option("O", "pass, revise or fail. Refused unless the scores give it.")] = "",
    critique: Annotated[str, _option("TEXT", "What the judge said.")] = "",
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
    gatekeeper = _open_gatekeeper(policy)
    event = gatekeeper.record_verdict(
        _request(gatekeeper, call.params),
        judge,
        parse_scores(scores),
        judge_model=judge_model,
        outcome=outcome,
        critique=critique,
    )
    _warn_if_perhaps_own_work(event)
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
    gatekeeper = _open_gatekeeper(policy)
    rubrics = [find_rubric(gatekeeper.rubrics, name)] if name else list(gatekeeper.rubrics.values())
    if as_json:
        print_json(with_minimums(gatekeeper.settings, it) for it in rubrics)
    elif name:
        say(*text_lines(as_markdown(gatekeeper.settings, rubrics[0])))
    else:
        say(rubric_table(rubrics))


@group.command()
def run(
    call: typer.Context,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="Several are rivals. With none, the work is this branch."),
    ] = None,
    base: Annotated[str, _option("REF", "Judge the branch against this, not the trunk.")] = "",
    pr: Annotated[int | None, _option("N", "Judge this pull request, not the branch.")] = None,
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
    judge: Annotated[
        str, _option("NAME", "An allowed vendor or endpoint. Default: the first that answers.")
    ] = "",
    attempt: Annotated[
        str, _option("ID", "Default: the branch and its commit, or the file and its digest.")
    ] = "",
    replace: Replace = False,
    seed: Seed = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Have another vendor's model score this branch, or files. Exits 10 unless the work passes."""
    if sum(map(bool, (files, base, pr is not None))) > 1:
        raise BadInput("give files, --base or --pr, and only one of them")
    gatekeeper = _open_gatekeeper(policy)
    context, request = gatekeeper.context, _request(gatekeeper, call.params)
    options = RunOptions(judge, seed, warn)
    if files:
        result = judge_files(gatekeeper, request, files, options)
    else:
        branch = checked_out_branch(context, base) if pr is None else pull_request_branch(context, pr)
        for note in context.notes:
            if note.level == "ERROR":
                warn(f"{note.subject}: {note.message}")
        if pr is None and context.repo.output("status", "--porcelain"):
            warn("only commits are judged, and this work tree has changes that are not committed")
        result = judge_branch(gatekeeper, request, branch, options)
    _warn_if_perhaps_own_work(result.verdicts[0])
    if as_json:
        print_json([*result.verdicts, *filter(None, [result.ranking])])
    else:
        for event in result.verdicts:
            say(*verdict_lines(event))
        if result.ranking:
            say(*ranking_lines(result.ranking))
        say(*cost_lines(result.verdicts[0]))
    if not result.passed:
        raise typer.Exit(EXIT_VIOLATION)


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
        context = open_context(policy=policy)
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
