"""What an open pull request needs next, why, and by which command. The findings and `branches` must agree."""

import re
from collections.abc import Mapping
from datetime import datetime
from types import MappingProxyType
from typing import Literal

from msgspec import Struct

from tipstaff.model.merges import BaseMerge, catch_up_command
from tipstaff.model.wording import command, few, shell_words
from tipstaff.model.work import PullHost, PullRequest

Next = Literal["land", "rebase", "mend", "wait"]
Cause = Literal[
    "draft",
    "held",
    "base",
    "branch",
    "conflict",
    "red",
    "changes",
    "stack",
    "unread",
    "checks",
    "review",
    "queue",
    "ready",
]

_NEXT: dict[Cause, Next] = {
    "base": "rebase",
    "conflict": "rebase",
    "red": "mend",
    "changes": "mend",
    "ready": "land",
}
_VERBS = {"land": "merge", "rebase": "rebase", "mend": "mend", "wait": "look at"}
_HOLDING_LABEL = re.compile(r"(?i)(?<![a-z-])(do\W?n\W?o?t.?merge|no.merge|dnm|wip|hold|blocked)\b|on.hold")
_NOT_KNOWN = BaseMerge()


class Checkout(Struct, frozen=True, kw_only=True):
    """Where a pull request's branch is in this clone."""

    remote: str = ""
    """The remote that has the branch and its base. Empty if there is none."""
    local: bool = False
    """Whether there is a local branch of that name."""
    worktree: str = ""
    """The folder that has it checked out."""
    new_worktree: str = ""
    """A free folder for it, if it has none. With neither, no command is given."""
    was_deleted: bool = False
    """Whether git still counts it as checked out, in a worktree that was deleted by hand."""
    landed_up_to: str = ""
    """Its last commit that has landed by a squash or the like. A rebase leaves that part out."""


class WorkBase(Struct, frozen=True, kw_only=True):
    """What follows from a pull request's being for a work branch, into which it is never to be merged."""

    waits_for: str = ""
    """The pull request or the branch below it that has yet to land."""
    real_base: str = ""
    """Otherwise, the branch that it must be retargeted to."""


class PullStep(Struct, frozen=True, kw_only=True):
    """The record `pull_steps` has one by number, for each open pull request that a task owns."""

    pull: PullRequest
    next: Next
    cause: Cause
    why: str
    """Follows the pull request's name in a sentence: `conflicts with main in a.py`."""
    command: str
    """Takes the step, or shows what to mend or wait for. Empty where no program is known that would."""
    merges: Literal["clean", "conflict"] | None = None
    """None if that is not known. The step may still be to land it."""
    conflicts: tuple[str, ...] = ()
    obstacle: str = ""
    """What its branch in this clone needs first. `command` is then for that."""
    is_stacked: bool = False
    """Whether it is for a work branch, whatever else it needs."""
    real_base: str = ""
    """The branch to retarget it to, if the one that it is for has landed or gone."""

    @property
    def needs_work(self) -> bool:
        return self.next in ("rebase", "mend")

    @property
    def advice(self) -> str:
        """Says how it stands and what to do, to follow its name in a finding."""
        if self.obstacle:
            return f"{self.why}; in this clone, {self.obstacle}"
        return self.why if self.next == "wait" else f"{self.why}: {self.in_words('it')}"

    def in_words(self, name: str) -> str:
        """Gives the step as an order, in which the pull request has this name."""
        if self.cause == "base":
            return f"retarget {name} to {self.real_base or 'the trunk'}"
        return f"{_VERBS[self.next]} {name}"

    @property
    def summary(self) -> str:
        return f"{self.pull.subject} {self.advice}"

    @property
    def fix(self) -> str:
        """Gives the command, or else the step in words."""
        return self.command or self.in_words(self.pull.subject)


class IdlePull(Struct, frozen=True):
    """The record `idle_pulls` lists these: an agent's pull request with no task, to be rebased or mended."""

    step: PullStep
    since: datetime
    """Its last sign of life, on the forge or in this clone."""


NO_STEPS: Mapping[int, PullStep] = MappingProxyType({})


def steps_by_task(steps: Mapping[int, PullStep]) -> dict[str, PullStep]:
    """Picks one step for each task: that of its newest pull request, but a stack's bottom and no draft."""
    ordered = sorted(steps.values(), key=lambda it: (it.cause not in ("draft", "stack"), it.pull.number))
    return {step.pull.task: step for step in ordered if step.pull.task}


def pull_step(
    pull: PullRequest,
    merge: BaseMerge = _NOT_KNOWN,
    checkout: Checkout | None = None,
    below: WorkBase | None = None,
) -> PullStep:
    """Decides the step. `merge` is what git makes of its head, and `below` is for a stacked one."""
    if merge.merges is None and pull.mergeable is not None:
        merge = BaseMerge("clean" if pull.mergeable else "conflict")
    cause, why = _cause(pull, merge, below)
    real_base = below.real_base if below else ""
    if cause == "base":
        paste = retarget_command(pull, real_base)
    elif cause == "ready":
        why, paste = _why_ready(pull, merge.merges == "clean"), merge_command(pull)
    elif cause == "conflict":
        paste = rebase_command(pull, checkout or Checkout())
    else:
        paste = _show_command(pull, checks=cause in ("red", "checks", "unread"))
    return PullStep(
        pull=pull,
        next=_NEXT.get(cause, "wait"),
        cause=cause,
        why=why,
        command=paste,
        merges=merge.merges,
        conflicts=merge.conflicts,
        is_stacked=below is not None,
        real_base=real_base,
    )


def _cause(pull: PullRequest, merge: BaseMerge, below: WorkBase | None) -> tuple[Cause, str]:
    if pull.draft:
        return "draft", "is a draft"
    if holds := [label for label in pull.labels if _HOLDING_LABEL.search(label)]:
        return "held", f"is labelled {few(holds)}"
    if below and not below.waits_for:
        return "base", f"is for {pull.base}, which has landed or gone"
    # Before the checks: a rebase runs them again, and GitHub runs none while there is a conflict.
    if merge.merges == "conflict":
        source = ", by its forge's word" if pull.host else ""
        where = f" in {few(merge.conflicts)}" if merge.conflicts else source
        return "conflict", f"conflicts with {pull.base}{where}"
    if pull.checks_passed is False:
        return "red", "fails its checks"
    if unanswered := _unanswered_objectors(pull):
        return "changes", f"has changes requested by {few(unanswered)}"
    if below:
        return "stack", f"is stacked on {below.waits_for}, which lands first"
    if pull.checks_running:
        return "checks", "waits for its checks"
    asked = () if pull.approved else [review.reviewer for review in pull.reviews if review.outcome is None]
    if awaited := sorted({*asked, *pull.changes_requested_by}):
        return "review", f"waits for a review by {few(awaited)}"
    if pull.checks_unread:
        return "unread", "may have checks, which were not read"
    if pull.may_conflict and merge.merges is None:
        return "unread", f"may conflict with {pull.base}: its forge will not merge it as yet"
    if pull.auto_merge:
        return "queue", "is set to merge automatically"
    return "ready", ""


def _unanswered_objectors(pull: PullRequest) -> list[str]:
    """Lists those who asked for changes to its present head, and have not been asked to look again."""
    of_head = {attempt.number for attempt in pull.attempts if attempt.commit == pull.head}
    objected = {it.reviewer for it in pull.reviews if it.outcome == "rejected" and it.attempt in of_head}
    asked_again = {it.reviewer for it in pull.reviews if it.outcome is None}
    return sorted(objected.intersection(pull.changes_requested_by) - asked_again)


def _why_ready(pull: PullRequest, is_clean: bool) -> str:
    facts = ["is approved"] if pull.approved else []
    facts.append("passes its checks" if pull.checks_passed else "has no checks on record")
    if is_clean:
        facts.append("merges cleanly")
    return " and ".join(filter(None, [", ".join(facts[:-1]), facts[-1]]))


def merge_command(pull: PullRequest) -> str:
    """Gives the forge's command that merges it. Only `gh` can insist on the head that was seen."""
    if not (host := pull.host):
        return ""
    if host.program == "tea":
        return _forge_command(pull, "merge", "--style", host.merge_method)
    pin = ("--match-head-commit", pull.head) if pull.head else ()
    return _forge_command(pull, "merge", f"--{host.merge_method}", *pin)


def retarget_command(pull: PullRequest, base: str) -> str:
    """Gives the forge's command that changes its base. `tea pulls` has none, so `tea` calls the API."""
    if not (base and (host := pull.host)):
        return ""
    if host.program == "gh":
        return _forge_command(pull, "edit", f"--base={base}")
    request = ("--method", "PATCH", "--field", f"base={base}", "--output", "/dev/null", "--include")
    return shell_words(
        "tea", "api", *_host_options(host), *request, f"repos/{host.repository}/pulls/{pull.number}"
    )


def open_pull_command(host: PullHost, branch: str, base: str, title: str) -> str:
    """Gives the forge's command that opens a pull request for a branch that has been pushed."""
    options = [*_host_options(host), f"--head={branch}", f"--base={base}", f"--title={title}"]
    if host.program == "gh":
        return shell_words("gh", "pr", "create", *options, "--body=")
    return shell_words("tea", "pulls", "create", *options)


def _show_command(pull: PullRequest, checks: bool) -> str:
    if pull.host and pull.host.program == "gh":
        return _forge_command(pull, "checks") if checks else _forge_command(pull, "view", "--comments")
    return _forge_command(pull, "", "--comments")


def _forge_command(pull: PullRequest, verb: str, *options: str) -> str:
    if not (host := pull.host):
        return ""
    if host.program == "gh":
        return shell_words("gh", "pr", verb, str(pull.number), *_host_options(host), *options)
    # Older versions of tea read no option after the number.
    return shell_words(
        *filter(None, ("tea", "pulls", verb, *_host_options(host), *options, str(pull.number)))
    )


def _host_options(host: PullHost) -> list[str]:
    """Names the repository, since both programs prefer a remote `upstream`. The remote picks tea's login."""
    remote = ["--remote", host.remote] if host.remote and host.program == "tea" else []
    return [*remote, "--repo", host.repository]


def rebase_command(pull: PullRequest, checkout: Checkout) -> str:
    """Gives git's commands that take it as it is now, and rebase it as far as the conflict.

    They switch no checkout, since that would replace its ignored files, and leave it half way.
    """
    remote, branch, folder = checkout.remote, pull.branch, checkout.worktree or checkout.new_worktree
    has_source = bool(remote and pull.host) if pull.fork else bool(remote or checkout.local)
    if not (branch and pull.base and folder and has_source):
        return ""
    git = f"git -C {shell_words(folder)}"
    steps = _checking_out(pull, checkout)
    if remote and checkout.local:
        steps.append(command(f"{git} pull --ff-only --autostash", remote, _as_refspec(branch)))
    if not remote:
        steps.append(catch_up_command(git, pull.base, checkout.landed_up_to, is_dirty=True))
    elif checkout.landed_up_to:
        steps.append(command(f"{git} fetch", remote, _as_refspec(pull.base)))
        steps.append(catch_up_command(git, "FETCH_HEAD", checkout.landed_up_to, is_dirty=True))
    else:
        steps.append(command(f"{git} pull --rebase --autostash", remote, _as_refspec(pull.base)))
    # A fork's commits are on no branch here, so only the worktree holds them.
    if not (checkout.worktree or pull.fork):
        steps.append(command("git worktree remove", folder))
    return " && ".join(steps)


def _checking_out(pull: PullRequest, checkout: Checkout) -> list[str]:
    """Gives the steps that put it in a new worktree, unless it has one."""
    if checkout.worktree:
        return []
    remote, branch, folder = checkout.remote, pull.branch, checkout.new_worktree
    if pull.fork:
        fetch = command("git fetch", remote, f"refs/pull/{pull.number}/head")
        return [fetch, command("git worktree add --detach", folder, "FETCH_HEAD")]
    adding = command("git worktree add" + " --force" * checkout.was_deleted, folder, branch)
    return (
        [adding]
        if checkout.local
        else [command("git fetch", remote, f"{_as_refspec(branch)}:{branch}"), adding]
    )


def _as_refspec(branch: str) -> str:
    """Spells a branch so that git cannot take its first character for an option, or for force."""
    return f"refs/heads/{branch}" if branch.startswith(("-", "+")) else branch
