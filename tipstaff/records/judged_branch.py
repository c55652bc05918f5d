"""Gathers what `judge run` needs of a branch or a pull request: its diff, its task and its sessions."""

from collections import Counter
from datetime import datetime

from tipstaff.errors import BadInput, Unavailable
from tipstaff.git.branch_diff import BranchDiff, branch_diff
from tipstaff.git.log import from_timestamp
from tipstaff.git.references import LOCAL, list_references
from tipstaff.git.repo import Repo
from tipstaff.judge.branch import BranchWork
from tipstaff.model.judge import Generator
from tipstaff.model.session import EDIT, FAILED, INTERRUPTED, RUN, Session, Step
from tipstaff.model.times import EPOCH
from tipstaff.records.pull_commits import locate_pulls
from tipstaff.records.sessions import listed_sessions, with_steps
from tipstaff.records.spend import logged_expenses
from tipstaff.records.tasks import task_index, task_text
from tipstaff.records.work import load_work
from tipstaff.sessions.marks import SURELY_READS
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import find_trunk, missing_trunk


def checked_out_branch(context: Context, base: str) -> BranchWork:
    """Gathers the checked-out branch, as it differs from `base`, or else from the trunk."""
    repo, trunk = context.repo, find_trunk(context)
    if not repo.head:
        raise BadInput("there is no commit yet, so there is nothing to judge")
    if trunk.is_missing and not base:
        error = missing_trunk(repo, trunk)
        raise BadInput(error.message, fix=f"pass --base, or {error.fix}")
    if not (start := repo.commit(base) if base else trunk.newest(repo)):
        cause = (
            f"--base {base} is no commit here" if base else "there is no trunk to judge this branch against"
        )
        raise BadInput(cause, fix="name a branch or a commit with --base")
    diff, name = branch_diff(repo, start, repo.head), repo.branch or ""
    # The trunk's sessions go back for ever, and only the latest made these commits.
    is_trunk = name == trunk.name
    since = from_timestamp(int(repo.output("log", "-1", "--format=%ct", diff.base))) if is_trunk else EPOCH
    logged = _logged_generators(context, {name or repo.root, *_branches_within(repo, diff)}, since)
    return _branch(context, name, diff, task_index(context).of_checkout(repo.root, name), logged)


def pull_request_branch(context: Context, number: int) -> BranchWork:
    pull = next((it for it in load_work(context).pull_requests if it.number == number), None)
    if pull is None:
        if failure := next((note for note in context.notes if note.level == "ERROR"), None):
            raise Unavailable(f"pull request #{number} could not be read: {failure.message}", fix=failure.fix)
        raise BadInput(
            f"no source lists pull request #{number}",
            fix="`tipstaff sources` says whether the forge was read; or check its branch out instead",
        )
    location = locate_pulls(context, [pull])[number]
    if not location.head or not location.base:
        cause = location.obstacle or f"this clone lacks {pull.branch}"
        raise Unavailable(f"the commits of #{number} cannot be had: {cause}", fix="git fetch")
    diff = branch_diff(
        Repo(context.repo.root, location.git_dir, location.git_dir), location.base, location.head.commit
    )
    # A fork's branch may have the name of one of ours.
    name = "" if pull.fork else pull.branch
    branch = _branch(
        context,
        name,
        diff,
        pull.task,
        _logged_generators(context, {name, *_branches_within(context.repo, diff)}, EPOCH),
    )
    branch.pull_request = number
    return branch


def _branch(
    context: Context, name: str, diff: BranchDiff, task_id: str | None, logged: list[Generator]
) -> BranchWork:
    index = task_index(context)
    subjects = (commit.message.partition("\n")[0] for commit in diff.commits)
    if not task_id and len(named := set(filter(None, map(index.of_title, subjects)))) == 1:
        task_id = named.pop()
    task = index.tasks.get(task_id or "")
    text = f"{task.title}\n\n{task_text(context, task)}".strip() if task else ""
    return BranchWork(name=name, diff=diff, task=task_id, task_text=text, logged=logged)


def _branches_within(repo: Repo, diff: BranchDiff) -> list[str]:
    """Names the branches that it is stacked on, or has merged. Their work is in its diff too."""
    selection = (f"--merged={diff.head}", f"--no-merged={diff.base}", LOCAL)
    try:
        return [it.branch for it in list_references(repo.common_dir, *selection)]
    except Unavailable:
        return []  # a pull request's commits may be only in the copy that was fetched from the forge


def _logged_generators(context: Context, names: set[str], since: datetime) -> list[Generator]:
    """Lists the agents and models that worked on it, the busiest first. One that only read is no author."""
    expenses = [
        it for it in logged_expenses(context) if it.branch and it.branch in names and it.last_at >= since
    ]
    keys = {(it.agent, it.session) for it in expenses}
    sessions = with_steps(context, [it for it in listed_sessions(context) if (it.agent, it.id) in keys])
    writers = {(it.agent, it.id) for it in sessions if _may_have_written(it)} or keys
    output: Counter[Generator] = Counter()
    for expense in expenses:
        if (expense.agent, expense.session) in writers:
            output[Generator(expense.agent, expense.model)] += expense.batch.output
    return [generator for generator, _ in output.most_common()]


def _may_have_written(session: Session) -> bool:
    return any(map(_may_write, session.steps)) or (not session.steps and session.calls > 0)


def _may_write(step: Step) -> bool:
    if step.action == RUN:
        return SURELY_READS not in step.marks
    return step.action == EDIT and step.outcome not in (FAILED, INTERRUPTED)
