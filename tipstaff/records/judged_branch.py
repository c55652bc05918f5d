"""Gathers what `judge run` needs of a branch or a pull request: its diff, tests, task and sessions."""

from collections import Counter
from datetime import datetime

from tipstaff.errors import BadInput, Unavailable
from tipstaff.git.branch_diff import BranchDiff, branch_diff
from tipstaff.git.log import from_timestamp
from tipstaff.git.references import LOCAL, REMOTE, GitRef, list_references
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CommitTree
from tipstaff.judge.branch import BranchWork
from tipstaff.judge.ignored_settings import ignored_settings
from tipstaff.model.judge import Generator
from tipstaff.model.session import EDIT, FAILED, INTERRUPTED, RUN, Session, Step
from tipstaff.model.times import EPOCH
from tipstaff.model.wording import command, few
from tipstaff.records.branches import every_landing
from tipstaff.records.history import references
from tipstaff.records.judged_tests import add_tests
from tipstaff.records.pull_commits import locate_pulls
from tipstaff.records.sessions import listed_sessions, with_steps
from tipstaff.records.spend import logged_expenses
from tipstaff.records.tasks import task_index, task_text
from tipstaff.records.work import work_or_empty
from tipstaff.sessions.marks import SURELY_READS
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import find_trunk, missing_trunk


def checked_out_branch(context: Context, base: str) -> BranchWork:
    """Gathers the checked-out branch, as it differs from `base`, or else from its own base."""
    repo = context.repo
    if not repo.head:
        raise BadInput("there is no commit yet, so there is nothing to judge")
    return _branch_in_clone(context, repo.branch or "", repo.head, repo.root, base, "tipstaff verify")


def find_branch(context: Context, name: str) -> GitRef | None:
    """Finds the branch that a name means: the local one, else the main remote's, else another's."""
    every = [it for copies in references(context).values() for it in copies]
    if exact := [it for it in every if name in (it.full_name, it.short_name)]:
        return min(exact, key=lambda it: bool(it.remote))
    copies = references(context).get(name, [])
    copies = [it for it in copies if it.remote == context.repo.remote] or copies
    if len({it.commit for it in copies}) > 1:
        raise BadInput(
            f"{name} differs from remote to remote: {few(it.short_name for it in copies)}",
            fix=f"name one: {command('tipstaff judge run', copies[0].short_name)}",
        )
    return next(iter(copies), None)


def named_branch(context: Context, branch: GitRef, base: str) -> BranchWork:
    """Gathers a branch that need not be checked out."""
    folder = context.repo.worktree_of(branch.short_name) or ""
    again = command("tipstaff verify", branch.short_name)
    return _branch_in_clone(context, branch.branch, branch.commit, folder, base, again)


def _branch_in_clone(
    context: Context, name: str, head: str, folder: str, base: str, again: str
) -> BranchWork:
    repo, trunk = context.repo, find_trunk(context)
    if trunk.is_missing and not base:
        error = missing_trunk(repo, trunk)
        raise BadInput(error.message, fix=f"pass --base, or {error.fix}")
    pulls = [it for it in work_or_empty(context).pull_requests if it.state == "open"]
    own = [it for it in pulls if name and it.branch == name and not it.fork]
    base_name, base_tip = _own_base(context, name or folder, head, own[0].base if own else "")
    if not (start := repo.commit(base) if base else base_tip):
        cause = (
            f"--base {base} is no commit here" if base else "there is no trunk to judge this branch against"
        )
        raise BadInput(cause, fix="name a branch or a commit with --base")
    diff = branch_diff(repo, start, head)
    # The trunk's sessions go back for ever, and only the latest made these commits.
    is_trunk = name == trunk.name
    since = from_timestamp(int(repo.output("log", "-1", "--format=%ct", diff.base))) if is_trunk else EPOCH
    branch = BranchWork(name=name, diff=diff, base_name=base or base_name, worktree=folder)
    branch.logged = _logged_generators(context, {name or folder, *_branches_within(repo, diff)}, since)
    if own:
        branch.pull_request, branch.task = own[0].number, own[0].task
    _add_task(context, repo, branch)
    base_tips = [it.commit for it in references(context).get(base_name, ())]
    add_tests(context, repo, branch, [it for it in pulls if it in own or it.head == head], base_tips, again)
    branch.ignored_settings = ignored_settings(context, repo, head)
    return branch


def _own_base(context: Context, name: str, head: str, pulls_base: str) -> tuple[str, str | None]:
    """Gives the name and the tip of its pull request's base, else of a long-lived one, else of the trunk."""
    trunk = find_trunk(context)
    if pulls_base != trunk.name and (copies := references(context).get(pulls_base)):
        return pulls_base, min(copies, key=lambda it: it.remote != context.repo.remote).commit
    for (listed, tip), landing in every_landing(context).items():
        if (listed, tip.commit) == (name, head) and landing.base not in ("", name, trunk.name):
            return landing.base, landing.base_tip
    return trunk.name or "", trunk.newest(context.repo)


def pull_request_branch(context: Context, number: int) -> BranchWork:
    pull = next((it for it in work_or_empty(context).pull_requests if it.number == number), None)
    if pull is None:
        if failure := next((note for note in context.notes if note.level == "ERROR"), None):
            raise Unavailable(f"pull request #{number} could not be read: {failure.message}", fix=failure.fix)
        raise BadInput(
            f"no source lists pull request #{number}",
            fix="`tipstaff sources` says whether the forge was read; or check its branch out instead",
        )
    location = locate_pulls(context, [pull])[number]
    if not location.head or not location.base:
        raise location.failure(pull)
    repo = Repo(context.repo.root, location.git_dir, location.git_dir)
    diff = branch_diff(repo, location.base, location.head.commit)
    # A fork's branch may have the name of one of ours.
    name = "" if pull.fork else pull.branch
    branch = BranchWork(name=name, diff=diff, base_name=pull.base, pull_request=number, task=pull.task)
    branch.logged = _logged_generators(context, {name, *_branches_within(context.repo, diff)}, EPOCH)
    _add_task(context, repo, branch)
    base_tips = [location.base, *(it.commit for it in references(context).get(pull.base, ()))]
    add_tests(context, repo, branch, [pull], base_tips, f"tipstaff verify --pr {number}")
    branch.ignored_settings = ignored_settings(context, repo, diff.head)
    return branch


def _add_task(context: Context, repo: Repo, branch: BranchWork) -> None:
    """Finds its task. One that was made on the branch is only in that branch's copy of the tracker."""
    subjects = [commit.message.partition("\n")[0] for commit in branch.diff.commits]
    on_branch = context.variant("tree", CommitTree(repo, branch.diff.head), policy=context.policy)
    for place in (context, on_branch):
        index = task_index(place)
        named = set(filter(None, map(index.of_title, subjects)))
        branch.task = branch.task or index.of_checkout(branch.worktree, branch.name)
        branch.task = branch.task or (named.pop() if len(named) == 1 else None)
        if task := index.tasks.get(branch.task or ""):
            branch.task_text = f"{task.title}\n\n{task_text(place, task)}".strip()
            return


def _branches_within(repo: Repo, diff: BranchDiff) -> list[str]:
    """Names the branches that it is stacked on, or has merged. Their work is in its diff too."""
    selection = (f"--merged={diff.head}", f"--no-merged={diff.base}", LOCAL, REMOTE)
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
