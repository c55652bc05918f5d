import os
from collections.abc import Iterator

from tipstaff.git.repo import Repo
from tipstaff.model.idle import UnpushedWork
from tipstaff.records.abandoned_claims import load_abandoned_claims
from tipstaff.records.history import tracker_folders, trunk_tips
from tipstaff.records.task_branches import Branch, as_lines, task_branches
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames")


@Record
def load_unpushed(context: Context) -> list[UnpushedWork]:
    work = load_work(context)
    left = {claim.task.id: claim.task for claim in load_abandoned_claims(context) if claim.last_sign}
    left |= {task.id: task for task in work.tasks.values() if task.state == "stopped"}
    if not left:
        return []
    repo, branches = context.repo, task_branches(context)
    found: dict[str, UnpushedWork] = {}

    def work_of(task: str) -> UnpushedWork:
        return found.setdefault(task, UnpushedWork(left[task]))

    if local := [branch for branch in branches.of(left) if not branch.remote]:
        # Another branch that was left behind is no safe place for a copy.
        unsafe = {branch.reference for branch in local}
        elsewhere = [tip for name, (tip, _) in branches.references.items() if name not in unsafe]
        only_here = set(branches.commits(local, elsewhere))
        for branch in (branch for branch in local if branch.commit in only_here):
            commits = branches.commits([branch], elsewhere)
            if _is_on_trunk(context, branch.commit, commits):
                continue
            if branch.reference and _is_pushed_unseen(repo, branch):
                work_of(branch.task).unseen.append(branch.name)
            else:
                work_of(branch.task).commits[branch.name] = commits
                work_of(branch.task).detached += [] if branch.reference else [branch.name]
    for task, folder, files in branches.uncommitted(left):
        work_of(task).files[folder] = files
    remotes = (repo.ask("remote") or "").split() if found else []
    for unpushed in found.values() if remotes else ():
        unpushed.remote = "origin" if "origin" in remotes else remotes[0]
    return list(found.values())


def _is_pushed_unseen(repo: Repo, branch: Branch) -> bool:
    """A single-branch clone, as most shallow ones are, keeps no record of what it pushed to another."""
    if repo.ask("config", "--get", f"branch.{branch.name}.merge") != branch.reference:
        return False
    return not repo.ask("for-each-ref", "--format=%(upstream)", branch.reference)


def _is_on_trunk(context: Context, tip: str, commits: list[str]) -> bool:
    """Whether a squash or a rebase landed the changes under other ids, or they are only a tracker's."""
    repo, bookkeeping = context.repo, tracker_folders(context)
    for trunk in trunk_tips(context)[1]:
        base = repo.ask("merge-base", trunk, tip)
        changes = set(_versions(repo, "diff-tree", "-r", *_RAW, base, tip)) if base else set()
        if not changes:
            continue
        changes = {(path, blob) for path, blob in changes if not path.startswith(bookkeeping)}
        request = as_lines([trunk, f"^{base}", "--", *(path for path, _ in changes if "\n" not in path)])
        if not changes or changes <= set(
            _versions(repo, "log", "--format=", *_RAW, "--stdin", stdin=request)
        ):
            return True
        picked = {row[2:] for row in (repo.ask("cherry", trunk, tip) or "").split("\n") if row[:1] == "-"}
        if picked.issuperset(commits):
            return True
    return False


def _versions(repo: Repo, *arguments: str, stdin: bytes = b"") -> Iterator[tuple[str, str]]:
    """Each path of a raw diff, with the blob that it was left holding."""
    fields = os.fsdecode(repo.output("-c", "log.follow=false", *arguments, stdin=stdin)).split("\0")
    for details, path in zip(fields[::2], fields[1::2], strict=False):
        yield path, details.split()[3]
