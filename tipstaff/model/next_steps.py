"""Decides what to do next with a branch, why, and by which command."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.model import branch_commands as commands
from tipstaff.model.branch_commands import in_turn
from tipstaff.model.branch_facts import BranchFacts
from tipstaff.model.branches import queued_for
from tipstaff.model.idle_branches import is_long_lived
from tipstaff.model.merged_work import BranchAt
from tipstaff.model.merges import landed_part_end, needs_no_rebase
from tipstaff.model.pull_steps import PullStep
from tipstaff.model.wording import command, counted, few

Next = Literal["wait", "commit", "rebase", "mend", "verify", "land", "prune"]
_SHOW_LOCKS = "git worktree list --verbose"


class NextStep(Struct, frozen=True):
    next: Next
    reason: str
    command: str
    """Takes the step. Where no command can, it shows what to mend or to wait for."""


def next_step(facts: BranchFacts) -> NextStep:
    """Gives the step for the first thing that stands between the branch and its end."""
    step = (
        _unfinished(facts)
        or _not_for_landing(facts)
        or _finished(facts)
        or _out_of_step(facts)
        or _unfit(facts)
        or _by_pull_request(facts)
        or _untested(facts)
        or _landing(facts)
    )
    if (ended := facts.ended_pull) and facts.missed_its_base and facts.branch.remainder and not facts.pull:
        missed = f"{ended.subject} was merged into {ended.base}, which had landed already"
        return replace(step, reason=f"{missed}, so {facts.branch.base} lacks its work; {step.reason}")
    return step


def as_on_its_branch(step: PullStep, facts: BranchFacts) -> PullStep:
    """Gives a pull request's step the command of its branch's row, so that a finding says the same."""
    row, branch = next_step(facts), facts.branch
    if step.next == "wait" or row.command == step.command:
        return step
    is_ahead = facts.is_newer_than_pull or facts.copies.drift in ("rewritten", "diverged")
    is_held = bool(is_ahead or _unfinished(facts) or branch.stacked_on)
    if step.next == "land":
        # A finding asks for no tests, and a ledger's pull request is merged by whoever keeps the ledger.
        if row.next in ("land", "verify") and not is_held:
            return step
        step = replace(step, next=row.next if row.next in ("rebase", "mend") else "wait", cause="branch")
    elif not (is_held or (step.cause == "base" and row.next == "rebase")):
        # The step may rest on commits that this clone has not fetched, and its own command takes those.
        is_same = branch.local and row.next == step.next and step.cause != "base"
        return replace(step, command=row.command) if is_same else step
    return replace(step, command=row.command, obstacle=row.reason)


def step_under_way(facts: BranchFacts) -> NextStep | None:
    """Gives the step that must come before a commit or a plain push, as during and after a rebase."""
    branch, copies = facts.branch, facts.copies
    if facts.worktree.operation or (copies.drift == "diverged" and not branch.dirty):
        return next_step(facts)
    return _replacing(facts) if copies.drift == "rewritten" and not branch.dirty else None


def step_once_verified(facts: BranchFacts) -> NextStep:
    """Gives the step for commits whose merge has just passed, whatever else their worktree holds."""
    return (facts.host and (_out_of_step(facts) or _by_pull_request(facts))) or _landing(facts)


def _unfinished(facts: BranchFacts) -> NextStep | None:
    branch, session, git = facts.branch, facts.session, facts.place.git
    if session.is_working:
        return NextStep("wait", f"{session.agent} is working there", _show_session(facts))
    if (operation := facts.worktree.operation) == "bisect":
        return NextStep("wait", "a bisection is under way there", f"{git} bisect log")
    if operation:
        step: Next = "rebase" if operation in ("rebase", "merge") else "commit"
        reason = f"git {operation} has stopped half way: resolve and add the files, then continue"
        return NextStep(step, reason, _resume(facts) or f"{git} {operation} --continue")
    return _committing(facts) if branch.dirty else None


def _committing(facts: BranchFacts) -> NextStep:
    branch, unfit = facts.branch, facts.worktree.unfit_to_commit
    below = tuple(f"{it}/" for it in unfit)
    files = [it for it in branch.uncommitted if not f"{it}/".startswith(below)]
    advice = f"git does not ignore {few(unfit)}: ignore that, or add it yourself"
    if not files:
        return NextStep("commit", advice, f"{facts.place.git} status --short")
    reason = f"{counted(len(files), 'uncommitted file')}: {few(files)}" + f"; {advice}" * bool(unfit)
    by_hand = commands.commit_everything(branch, (*facts.worktree.inner_worktrees, *unfit))
    return NextStep("commit", reason, _resume(facts) or by_hand)


def _not_for_landing(facts: BranchFacts) -> NextStep | None:
    branch, copies = facts.branch, facts.copies
    if queued_for(branch.name) is not None:
        return _waiting(facts, "it is a merge queue's")
    if is_long_lived(branch):
        return _waiting(facts, "it is long-lived")
    if branch.state == "unknown":
        reason = "whether it has landed is not known"
        if facts.worktree.is_locked:
            return NextStep("wait", reason, _SHOW_LOCKS)
        return NextStep("wait", reason, "git fetch --unshallow" if facts.is_shallow else _show(facts))
    if branch.tip not in (copies.local, copies.pushed) and not (branch.state == "landed" and branch.local):
        others = [it for it in branch.remotes if it != copies.remote]
        return _waiting(facts, f"its work is only on {few(others) or 'another machine'}")
    return None


def _finished(facts: BranchFacts) -> NextStep | None:
    branch, ended = facts.branch, facts.ended_pull
    if branch.state == "landed":
        return _pruning(facts, "it has landed")
    if branch.reverted_by:
        # The sign is too unsure, and a revert too often meant, to ask for the work again.
        reason = f"{branch.reverted_by[:8]} seems to have taken its work out: redo that, or remove the branch"
        return NextStep("wait", reason, command("git show --stat", branch.reverted_by[:12]))
    if not branch.commits:
        if facts.is_idle and branch.local:
            return _pruning(facts, "it never had work, and is idle")
        return _waiting(facts, "it has no work yet")
    if not branch.fork:
        return _waiting(facts, f"it shares no history with {branch.base}")
    if not (branch.remainder and branch.files):
        return _waiting(facts, "its commits change nothing: go on, or remove the branch")
    if ended and not (facts.pull or facts.missed_its_base):
        if ended.state != "merged":
            return _waiting(facts, f"{ended.subject} was closed: reopen it, or remove the branch")
        reason = f"{ended.subject} was merged, but has not landed here: fetch, or remove the branch"
        if ended.base not in ("", branch.base):
            reason = f"{ended.subject} was merged into {ended.base}, which lands first: land that, or fetch"
        return NextStep("wait", reason, _fetch(facts))
    return None


def _pruning(facts: BranchFacts, reason: str) -> NextStep:
    """Removes the branch, once nothing is left for which `prune` would keep it."""
    branch, worktree, base = facts.branch, facts.worktree, facts.base
    pruning = command("tipstaff prune --if-landed --apply", branch.name)
    if not branch.local:
        if base.lacks_push:
            pushing = command("git push", facts.copies.remote, f"refs/heads/{branch.base}")
            return NextStep("land", f"it has landed on {branch.base} here, which is not pushed", pushing)
        # The listing overlooks small losses, so `prune` first proves the landing, and saves the commits.
        deleting = in_turn(pruning, commands.delete_on_remote(branch.name, facts.copies))
        return NextStep("prune", f"{reason}, and is left on {facts.copies.remote}", deleting)
    if facts.session.is_present:
        reason += f", but {facts.session.agent} was there in the last 15 minutes"
        return NextStep("wait", reason, _show_session(facts))
    if facts.stash:
        showing = command("git stash show --include-untracked --patch", facts.stash)
        return NextStep("commit", f"{reason}, but {facts.stash} was made on it: commit or drop that", showing)
    if worktree.is_locked:
        reason += ", but its worktree is locked: see why, and unlock it when it is free"
        return NextStep("wait", reason, _SHOW_LOCKS)
    if worktree.is_main:
        if branch.detached and base.at.worktree:
            return _waiting(facts, "it is the main checkout, and holds no work")
        switch = commands.switch_in(facts.place.folder) + " --detach" * bool(base.at.worktree)
        leaving = command(switch, base.at.ref if base.at.worktree else branch.base)
        return NextStep("prune", reason, in_turn(leaving, "" if branch.detached else pruning))
    return NextStep("prune", reason, in_turn(_to_bases_folder(facts) * worktree.is_current, pruning))


def _out_of_step(facts: BranchFacts) -> NextStep | None:
    """Sees to it that what is tested and landed has the commits of every copy."""
    branch, copies, pull = facts.branch, facts.copies, facts.pull
    is_head = pull is not None and branch.tip.startswith(pull.pull.head)
    if pull and not (is_head or facts.is_newer_than_pull or copies.pushed.startswith(pull.pull.head)):
        return NextStep("wait", f"{pull.pull.subject} has commits that are not fetched", _fetch(facts))
    if copies.drift == "behind" and is_head and pull and _is_settled_on_forge(pull):
        return _of_pull(facts, pull)
    if copies.drift in ("behind", "diverged"):
        taking = commands.take_remotes_commits(branch.name, copies, branch.worktree, facts.rebase_place)
        return _rebasing(facts, f"{copies.remote} has commits that the local branch lacks", taking)
    if copies.drift == "rewritten" and branch.tip == copies.pushed:
        return _replacing(facts)
    return None


def _replacing(facts: BranchFacts) -> NextStep:
    reason = f"it was rewritten here, and {facts.copies.remote} still has the old commits"
    return NextStep("rebase", reason, commands.push(facts.branch.name, facts.copies))


def _rebasing(facts: BranchFacts, reason: str, paste: str) -> NextStep:
    if not facts.overwritten:
        return NextStep("rebase", reason, paste)
    reason += f", and git would overwrite the ignored {few(facts.overwritten)}: move that away first"
    return NextStep("wait", reason, f"{facts.place.git} status --short --ignored")


def _is_settled_on_forge(pull: PullStep) -> bool:
    return pull.next == "wait" or (pull.next == "land" and bool(pull.pull.checks_passed))


def _unfit(facts: BranchFacts) -> NextStep | None:
    branch, conflicts = facts.branch, facts.merge.conflicts
    if branch.stacked_on:
        return _waiting(facts, f"{branch.stacked_on}, on which it is stacked, lands first")
    if conflicts and needs_no_rebase(branch):
        return _waiting(facts, f"it conflicts with {branch.base}, and its bot will make it anew")
    if conflicts or landed_part_end(branch):
        reason = f"it conflicts with {branch.base} in {few(conflicts)}"
        if not conflicts:
            reason = f"its first commits have landed as {branch.landed_as[:8]}, and would be merged again"
        catching_up = commands.catch_up(branch, facts.base.at, facts.rebase_place, facts.carries_others)
        return _rebasing(facts, reason, catching_up)
    if facts.tested.state == "failed":
        showing = _verify(facts) if facts.has_verify_command else _show_session(facts)
        return NextStep("mend", f"its tests failed in {facts.tested.run}", _resume(facts) or showing)
    return None


def _by_pull_request(facts: BranchFacts) -> NextStep | None:
    if not (pull := facts.pull):
        return None
    has_passed = facts.tested.state == "passed"
    if facts.is_newer_than_pull:
        if facts.has_verify_command and not has_passed:
            return None
        pushing = commands.push(facts.branch.name, facts.copies)
        if not (pushing and facts.copies.remote):
            return _waiting(facts, f"{pull.pull.subject} does not show its last commit yet")
        return NextStep(
            "land" if has_passed else "verify", f"{pull.pull.subject} lacks its last commit", pushing
        )
    if pull.next == "land" and not (pull.pull.checks_passed or has_passed):
        return None if facts.has_verify_command or not pull.pull.approved else _of_pull(facts, pull)
    return _of_pull(facts, pull)


def _of_pull(facts: BranchFacts, pull: PullStep) -> NextStep:
    paste, reason = pull.command, f"{pull.pull.subject} {pull.why}"
    if pull.cause == "base":
        return NextStep("rebase", pull.summary, paste or _show(facts))
    if pull.next == "rebase":
        return _rebasing(facts, reason, paste or _show(facts))
    if pull.next == "mend":
        paste = _resume(facts) or paste
    elif pull.next == "land":
        paste = paste or land_command(facts)
    return NextStep(pull.next, reason, paste or _show(facts))


def _untested(facts: BranchFacts) -> NextStep | None:
    state = facts.tested.state
    if state == "passed" and (facts.merge.merges == "clean" or facts.is_merge_tested):
        return None
    reason = {"never": "it was never tested", "stale": "its last run of the tests is stale"}.get(
        state, "whether it merges cleanly is not known"
    )
    if facts.has_verify_command:
        return NextStep("verify", reason, _verify(facts))
    # Only the trunk's policy counts, so `init` runs there. `verify` says what is still missing.
    setting_up = in_turn(_to_bases_folder(facts), "tipstaff init", _verify(facts))
    return NextStep("verify", f"{reason}, and no verify.command is set", _resume(facts) or setting_up)


def _landing(facts: BranchFacts) -> NextStep:
    branch = facts.branch
    reason = f"it passed in {facts.tested.run}, and merges cleanly"
    if facts.host and branch.detached:
        naming = command(f"{facts.place.git} switch --create", f"work-{branch.tip[:8]}")
        return NextStep("commit", "its commits are on no branch, and a pull request needs one", naming)
    if facts.host:
        lack = "; it needs a new pull request" if facts.missed_its_base else "; it has no pull request"
        reason += lack if facts.were_pulls_read else "; the forge was not read"
    elif facts.base.obstacle:
        return NextStep("wait", f"{reason}, but {facts.base.obstacle}", f"{facts.base.place.git} status")
    return NextStep("land", reason, land_command(facts))


def land_command(facts: BranchFacts) -> str:
    """Opens a pull request where there is a forge. Otherwise it merges, after a test of that merge."""
    branch, base = facts.branch, facts.base
    if facts.host and not (branch.detached or facts.pull):
        return commands.propose(branch.name, facts.copies, branch.base, commands.title_of(branch), facts.host)
    head = BranchAt(branch.name, branch.tip, worktree=branch.worktree)
    testing = _verify(facts) if facts.has_verify_command and not facts.is_merge_tested else ""
    return in_turn(
        testing, commands.merge_locally([head], base.at, base.place, is_on_remote=bool(branch.remotes))
    )


def _to_bases_folder(facts: BranchFacts) -> str:
    return command("cd", facts.other_checkout)


def _verify(facts: BranchFacts) -> str:
    return command("tipstaff verify", facts.branch.name)


def _resume(facts: BranchFacts) -> str:
    return facts.session.resume and in_turn(*facts.place.steps, facts.session.resume)


def _fetch(facts: BranchFacts) -> str:
    return command("git fetch", facts.copies.remote) if facts.copies.remote else _show(facts)


def _show_session(facts: BranchFacts) -> str:
    session = facts.session.id or facts.tested.session
    return command("tipstaff sessions show", session) if session else _show(facts)


def _waiting(facts: BranchFacts, reason: str) -> NextStep:
    return NextStep("wait", reason, _show(facts))


def _show(facts: BranchFacts) -> str:
    tip = facts.branch.tip[:12]
    return command("git log --oneline -10", tip) if tip else "tipstaff sources"
