"""Gathers the facts about one worktree at the end of a turn, until the decision needs no more."""

import os
from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.engine.opening import new_context
from tipstaff.errors import Unavailable
from tipstaff.git.repo import Repo
from tipstaff.guard.turns import words
from tipstaff.guard.turns.baseline import find_baseline, remember, try_copy
from tipstaff.guard.turns.decision import Baseline, Facts, Failures, Move, next_move
from tipstaff.guard.turns.output import OutputEnd, quoted_end
from tipstaff.guard.turns.snapshots import after_switches, follow_head, is_same, snapshot_at, snapshot_of
from tipstaff.guard.turns.state import Snapshot, TurnState
from tipstaff.model.verification import VerifyResult, VerifySettings, result_for
from tipstaff.verify.checkout import verify_checkout
from tipstaff.verify.content import Content
from tipstaff.verify.results import read_results
from tipstaff.verify.settings import trusted_settings
from tipstaff.workspace.context import Context


class Judged(Struct, frozen=True):
    state: TurnState
    send_back: str = ""
    notice: str = ""
    passes: bool = False
    could_not_run: bool = False
    is_left_failing: bool = False


class LeftBranch(Struct, frozen=True):
    """A branch on which the turn committed before it switched away."""

    before: Snapshot
    now: Snapshot


def left_branches(root: bytes, start: Snapshot) -> list[LeftBranch]:
    """Lists those that are still there, and whose work HEAD does not hold."""
    repo, found = Repo.discover(os.fsdecode(root)), {}
    for branch, base in follow_head(start, repo)[1].items():
        tip = repo.commit(f"refs/heads/{branch}")
        if tip and not repo.is_ancestor(tip, "HEAD"):
            before = snapshot_at(repo, base) if base and base != start.head else start
            found[tip] = LeftBranch(before, snapshot_at(repo, tip, branch))
    return [it for it in found.values() if it.now.tree != it.before.tree]


def judge_worktree(session: Context, root: bytes, state: TurnState, left: LeftBranch | None) -> Judged:
    """Tests the worktree if the turn has changed it, or a branch that it left. Raises if none may run."""
    folder = os.fsdecode(root)
    with closing(new_context(Repo.discover(folder), "local")) as context:
        if left:
            return _judge_branch(context, left, state)
        return _judge(context, words.Place("" if folder == session.repo.root else folder), state)


def _settings(context: Context) -> VerifySettings:
    settings = trusted_settings(context)
    if not settings.command:
        raise Unavailable(words.NO_COMMAND)
    return settings


def _judge_branch(context: Context, left: LeftBranch, state: TurnState) -> Judged:
    settings, tree = _settings(context), left.now.tree
    key, shown = os.fsencode(left.now.branch or ""), words.Place(branch=left.now.branch or "")
    if (result := result_for(read_results(context), settings, tree)) and result.passes:
        return Judged(state, passes=True)
    facts, output = Facts(sends=state.sends, is_as_sent_back=state.sent_trees.get(key) == tree), ""
    if not facts.is_as_sent_back:
        run, output = try_copy(context, settings, left.now)
        if run.is_red is False:
            return Judged(state, passes=True)
        if not run.failures or run.lacked_files:
            return Judged(state, notice=words.not_run_apart(shown), could_not_run=True)
        baseline = find_baseline(context, settings, left.before, run.failures)
        facts = replace(facts, outcome="failed", failures=run.failures, baseline=baseline)
    if (move := next_move(facts)) == Move.SEND_BACK:
        state = replace(state, sent_trees=state.sent_trees | {key: tree})
        return Judged(state, send_back=words.send_back(settings, shown, facts, quoted_end(output)))
    if move == Move.EXCUSE:
        return Judged(state, notice=words.excused(shown))
    return Judged(state, notice=words.gave_up(shown, facts), is_left_failing=True)


def _judge(context: Context, shown: words.Place, state: TurnState) -> Judged:
    root, content = os.fsencode(context.repo.root), Content(context.repo)
    now, noted = snapshot_of(content), state.starts[root]
    # This worktree may have been settled when the turn was sent back for another.
    before = state.baselines.get(root, noted)
    settled = replace(state, baselines={it: files for it, files in state.baselines.items() if it != root})
    start = after_switches(noted, content)
    if is_same(noted, now) or is_same(start, now):
        return Judged(settled if before == noted else state)
    if start != noted:
        before = start
    state = replace(state, baselines=state.baselines | {root: replace(before, branch=now.branch)})
    settings = _settings(context)
    facts = Facts(sends=state.sends, is_as_sent_back=state.sent_trees.get(root) == now.tree)
    result, output = result_for(read_results(context), settings, now.tree), ""
    if result and result.passes:
        facts = replace(facts, outcome=result.result)
    while (move := next_move(facts)) in (Move.TEST, Move.TEST_BASELINE):
        if move == Move.TEST:
            result, output = _test(context, settings)
            facts = replace(facts, outcome=result.result, failures=Failures.in_output(output))
            if result.result == "failed":
                # The set-up may have changed the files.
                now = replace(now, tree=result.tree or "")
                remember(context, settings, now, Baseline(True, facts.failures))
        else:
            facts = replace(facts, baseline=find_baseline(context, settings, before, facts.failures))
    if move == Move.SEND_BACK:
        state = replace(state, sent_trees=state.sent_trees | {root: now.tree})
        return Judged(state, send_back=words.send_back(settings, shown, facts, quoted_end(output)))
    if move == Move.GIVE_UP:
        return Judged(state, notice=words.gave_up(shown, facts), is_left_failing=True)
    if move == Move.EXCUSE:
        return Judged(settled, notice=words.excused(shown))
    assert result
    if move == Move.PASS:
        return Judged(settled, notice=words.passed(shown, result), passes=True)
    return Judged(state, notice=words.not_run(result.reason, shown), could_not_run=True)


def _test(context: Context, settings: VerifySettings) -> tuple[VerifyResult, str]:
    output = OutputEnd()
    result = verify_checkout(context, settings, output.listener)
    if result.reused and not result.passes:
        # The run that this one waited for kept no output, and the agent needs it.
        result = verify_checkout(context, settings, output.listener)
    return result, output.text
