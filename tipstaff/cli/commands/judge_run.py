"""`tipstaff judge run`."""

from typing import Annotated

import typer

from tipstaff.cli.commands.judge_options import (
    ArtifactKind,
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
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import EXIT_VIOLATION, BadInput
from tipstaff.judge.run import RunOptions, judge_branch, judge_files
from tipstaff.records.judged_branch import checked_out_branch, pull_request_branch
from tipstaff.report.judges import (
    cost_lines,
    ranking_lines,
    verdict_lines,
)


def run(
    call: typer.Context,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="Several are rivals. With none, the work is this branch."),
    ] = None,
    base: Annotated[str, option("REF", "Judge the branch against this, not the trunk.")] = "",
    pr: Annotated[int | None, option("N", "Judge this pull request, not the branch.")] = None,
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
        str, option("NAME", "An allowed vendor or endpoint. Default: the first that answers.")
    ] = "",
    attempt: Annotated[
        str, option("ID", "Default: the branch and its commit, or the file and its digest.")
    ] = "",
    replace: Replace = False,
    seed: Seed = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Have another vendor's model score this branch, or files. Exits 10 unless the work passes."""
    if sum(map(bool, (files, base, pr is not None))) > 1:
        raise BadInput("give files, --base or --pr, and only one of them")
    gatekeeper = open_gatekeeper(policy)
    context, request = gatekeeper.context, gate_request(gatekeeper, call.params)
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
    warn_if_perhaps_own_work(result.verdicts[0])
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
