"""The commands of git that take a branch a step on. Each names its checkout, so any folder will do."""

from typing import Literal

from msgspec import Struct

from tipstaff.model.branches import Branch
from tipstaff.model.merged_work import BranchAt
from tipstaff.model.merges import catch_up_command, landed_part_end
from tipstaff.model.pull_steps import open_pull_command
from tipstaff.model.wording import command, shell_words
from tipstaff.model.work import PullHost

Drift = Literal["", "ahead", "behind", "rewritten", "diverged"]
"""How a local branch differs from the remote's. `rewritten` if it once had that commit, and has left it."""


class Copies(Struct, frozen=True):
    """A branch's commit here and on the remote. Either may be empty."""

    local: str = ""
    pushed: str = ""
    remote: str = ""
    drift: Drift = ""


class Workplace(Struct, frozen=True):
    """The checkout in which to work on a branch, and the steps that put the branch there."""

    folder: str
    steps: tuple[str, ...] = ()
    is_new: bool = False

    def after_steps(self, *commands: str) -> str:
        """Runs these there. A worktree that was added for them goes again, unless one of them stops."""
        return in_turn(*self.steps, *commands, command("git worktree remove", self.folder) * self.is_new)

    @property
    def git(self) -> str:
        return git_in(self.folder)


def git_in(folder: str) -> str:
    return f"git -C {shell_words(folder)}"


def switch_in(folder: str) -> str:
    """Gives the start of a switch that stops, where git would otherwise replace an ignored file."""
    return f"{git_in(folder)} switch --no-overwrite-ignore"


def in_turn(*steps: str) -> str:
    return " && ".join(filter(None, steps))


def merge_locally(heads: list[BranchAt], base: BranchAt, place: Workplace, *, is_on_remote: bool) -> str:
    """Merges these very commits into the base, whatever their branches have gained since."""
    # After a fast-forward, a remote's branch cannot be told from one that never had work.
    merge = f"{place.git} merge --no-edit" + " --no-ff" * is_on_remote
    # An earlier command may have left another branch in that checkout.
    steps = [] if place.steps else [command(switch_in(place.folder), base.name)]
    if base.ref not in (base.name, f"refs/heads/{base.name}"):
        steps.append(command(f"{place.git} merge --no-edit", base.ref))
    for head in heads:
        steps.append(f"{merge} -m {_merge_subject(head)} {head.commit[:12]}")
    return place.after_steps(*steps)


def _merge_subject(head: BranchAt) -> str:
    """Gives git's own subject, quoted. History tells by it which branch was merged."""
    if head.name == head.worktree:
        return shell_words("Merge a detached worktree")
    subject = f"Merge branch '{head.name}'"
    return f'"{subject}"' if shell_words(head.name) == head.name else shell_words(subject)


def push(name: str, copies: Copies) -> str:
    """Pushes the local commit. It replaces only a commit that this branch has had, and only that one."""
    if not copies.local or copies.local == copies.pushed:
        return ""
    lease = [f"--force-with-lease={name}:{copies.pushed}"] if copies.drift == "rewritten" else []
    return shell_words("git", "push", *lease, copies.remote, f"{copies.local[:12]}:refs/heads/{name}")


def propose(name: str, copies: Copies, base: str, title: str, host: PullHost) -> str:
    """Pushes a branch, if need be, and opens a pull request for it."""
    return in_turn(push(name, copies), open_pull_command(host, name, base, title))


def title_of(branch: Branch) -> str:
    return branch.remainder[-1].subject or branch.name if branch.remainder else branch.name


def delete_on_remote(name: str, copies: Copies) -> str:
    """Deletes the remote's branch, unless someone has pushed to it since the last fetch."""
    lease = f"--force-with-lease={name}:{copies.pushed}"
    return shell_words("git", "push", lease, copies.remote, "--delete", f"refs/heads/{name}")


def take_remotes_commits(name: str, copies: Copies, worktree: str | None, place: Workplace) -> str:
    """Brings into the local branch what only the remote's has."""
    theirs = f"refs/remotes/{copies.remote}/{name}"
    if copies.drift != "behind":
        return place.after_steps(command(f"{place.git} merge --no-edit", theirs))
    if worktree:
        return command(f"{git_in(worktree)} merge --ff-only", theirs)
    return command("git fetch .", f"{theirs}:refs/heads/{name}")


def catch_up(branch: Branch, base: BranchAt, place: Workplace, carries_others: bool) -> str:
    """Brings a branch up to date with its base, as far as the first conflict."""
    landed = landed_part_end(branch)
    # A rebase would drop what its merges resolved, or leave behind the branches that are built on it.
    by_merge = any(len(it.parents) > 1 for it in branch.remainder) or (carries_others and not landed)
    return place.after_steps(catch_up_command(place.git, base.ref, landed, by_merge=by_merge))


def commit_everything(branch: Branch, left_out: tuple[str, ...]) -> str:
    """Commits the worktree's files but for `left_out`, and lists them in the editor first."""
    git = git_in(branch.worktree or "")
    paths = ["--", ":/", *(f":(top,exclude,literal){it}" for it in left_out)] if left_out else []
    subject = "Work in progress" if branch.detached else f"Work on {branch.name}"
    return in_turn(
        f"{git} {shell_words('add', '--all', *paths)}", f"{git} commit --edit -m {shell_words(subject)}"
    )
