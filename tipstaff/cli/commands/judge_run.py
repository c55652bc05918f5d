"""`tipstaff judge run`."""

import os
import sys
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
from tipstaff.cli.posting import Destination
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import EXIT_OK, EXIT_VIOLATION, BadInput, Refused, Unavailable, suggestion, worst_exit
from tipstaff.git.references import GitRef
from tipstaff.git.repo import run_git
from tipstaff.judge.branch import BranchWork, refuse_red_work
from tipstaff.judge.gatekeeper import Gatekeeper
from tipstaff.judge.ignored_settings import ignored_note
from tipstaff.judge.run import RunOptions, RunResult, judge_branch, judge_files
from tipstaff.model.wording import command, shell_words
from tipstaff.records.forks import listed_pulls
from tipstaff.records.history import references
from tipstaff.records.judged_branch import checked_out_branch, find_branch, named_branch, pull_request_branch
from tipstaff.report.judges import (
    cost_lines,
    ranking_lines,
    verdict_lines,
)
from tipstaff.report.posts import no_verdict_post, verdict_post
from tipstaff.workspace.context import Context


def run(
    call: typer.Context,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[BRANCH | FILE...]", help="Several files are rivals. Default: this branch."),
    ] = None,
    base: Annotated[str, option("REF", "Judge the branch against this, not its own base.")] = "",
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
    even_if_red: Annotated[
        bool, typer.Option("--even-if-red", help="Judge work whose checks, or `tipstaff verify`, failed.")
    ] = False,
    post: Annotated[
        bool, typer.Option("--post", help="Set the commit's status, and comment on its pull request.")
    ] = False,
    allow_fork: Annotated[
        bool | None,
        typer.Option(
            "--allow-fork/--refuse-fork",
            help="Whether --pr may come from a fork. Default: only without --post.",
            show_default=False,
        ),
    ] = None,
    seed: Seed = "",
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Have another vendor's model score a branch, or files. Exits 10 unless the work passes."""
    if pr is not None and (files or base):
        raise BadInput("--pr goes with no files, no branch and no --base")
    gatekeeper = open_gatekeeper(policy)
    request, options = gate_request(gatekeeper, call.params), RunOptions(judge, seed, warn)
    named = _branch_among(gatekeeper.context, files or [])
    if post and (base or (files and not named)):
        raise BadInput("--post is for a whole branch or pull request, and not for files or with --base")
    destination = Destination(gatekeeper.context) if post else None
    if files and not named:
        if base:
            raise BadInput("--base is for a branch, and not for files")
        result = judge_files(gatekeeper, request, files, options)
    else:
        if pr is not None and (allow_fork is False or (post and not allow_fork)):
            _refuse_fork(gatekeeper.context, pr)
        branch = _gather(gatekeeper, named, base, pr)
        if not even_if_red:
            refuse_red_work(branch, shell_words("tipstaff", *sys.argv[1:]))
        if destination:
            destination.for_commit(branch.name, branch.diff.head, pr)
        try:
            result = judge_branch(gatekeeper, request, branch, options)
        except Unavailable:
            if destination:
                destination.send(no_verdict_post(branch.diff.head))
            raise
    try:
        _show(result, as_json)
    finally:
        # A verdict that was paid for is posted, though no one reads the output.
        posting = (
            destination.send(verdict_post(result.verdicts[0], result.passed)) if destination else EXIT_OK
        )
    if code := worst_exit([posting, EXIT_OK if result.passed else EXIT_VIOLATION]):
        raise typer.Exit(code)


def _refuse_fork(context: Context, number: int) -> None:
    if (pull := listed_pulls(context).get(number)) and pull.fork:
        raise Refused(
            f"{pull.subject} comes from a fork, so anyone may have written what you would pay to have judged",
            fix=f"read its changes, then: {shell_words('tipstaff', *sys.argv[1:], '--allow-fork')}",
        )


def _show(result: RunResult, as_json: bool) -> None:
    warn_if_perhaps_own_work(result.verdicts[0])
    if as_json:
        print_json([*result.verdicts, *filter(None, [result.ranking])])
    else:
        for event in result.verdicts:
            say(*verdict_lines(event))
        if result.ranking:
            say(*ranking_lines(result.ranking))
        say(*cost_lines(result.verdicts[0]))


def _branch_among(context: Context, names: list[str]) -> GitRef | None:
    """Gives the branch that the arguments name, if they are not files. A file comes first."""
    for name in names:
        if name == "-" or (os.path.exists(name) and not os.path.isdir(name)):
            if len(names) == 1 and (copies := references(context).get(name)):
                other = command("tipstaff judge run", copies[0].full_name)
                warn(f"{name} is taken as a file, but is a branch too; for that: {other}")
        elif branch := find_branch(context, name):
            if len(names) > 1:
                raise BadInput(
                    f"{name} is a branch, and only files can be rivals",
                    fix=f"judge it alone: {command('tipstaff judge run', name)}",
                )
            return branch
        elif len(names) == 1 and not os.path.lexists(name):
            fix = "if it is on a remote: git fetch" if context.repo.remotes else ""
            raise Unavailable(
                f"{name} is no file and no branch{suggestion(name, references(context))}", fix=fix
            )
    return None


def _gather(gatekeeper: Gatekeeper, named: GitRef | None, base: str, pr: int | None) -> BranchWork:
    """Gathers the branch or the pull request, and warns of what the verdict will not cover."""
    context = gatekeeper.context
    if pr is not None:
        branch = pull_request_branch(context, pr)
    else:
        branch = named_branch(context, named, base) if named else checked_out_branch(context, base)
    for note in context.notes:
        if note.level == "ERROR":
            warn(f"{note.subject}: {note.message}")
    if not set(branch.ignored_settings) <= set(gatekeeper.ignored_settings):
        warn(ignored_note(branch.ignored_settings))
    if (tested := branch.tested) and (tested.state, tested.by) == ("failed", "agent"):
        warn(f"the tests of {branch.label} {tested.account}")
    if branch.worktree and run_git(branch.worktree, "status", "--porcelain").stdout:
        warn("only commits are judged, and its work tree has changes that are not committed")
    return branch
