"""The record `left_failing`: the branches on which agents have finished, and left the tests red."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from tipstaff.errors import Skip
from tipstaff.model.branches import Branch
from tipstaff.model.idle_branches import agents_sign
from tipstaff.model.prices import Cost
from tipstaff.model.tested import LeftFailing, Tested
from tipstaff.model.times import EPOCH
from tipstaff.records.branch_trails import BranchTrails, Deed, SessionKey, ended
from tipstaff.records.changes_since import is_edit
from tipstaff.records.stored_results import stored_results
from tipstaff.records.tested import branches_about, load_tested, trails_about
from tipstaff.records.unknown_logs import unknown_logs
from tipstaff.sessions import marks
from tipstaff.sessions.trails import covers, fails_alike, is_run, result_of
from tipstaff.store.guard_records import TESTS_LEFT_FAILING, interventions
from tipstaff.store.opening import run_store
from tipstaff.verify.settings import verify_settings
from tipstaff.workspace.context import Context, Record

_ACTIVE = timedelta(minutes=15)
"""A session in the middle of a turn that has been silent for longer is not at work."""


@Record
def load_left_failing(context: Context) -> list[LeftFailing]:
    for source in {log.source for log in unknown_logs(context)}:
        context.note_gap(source)
    tested = load_tested(context)
    if not any(it.by for it in tested.values()):
        raise Skip("no run of the tests is known: run tipstaff verify")
    # What is older is stranded work, or on the trunk long forgotten.
    since = context.now - context.policy.minutes("judgement.stranded_minutes")
    red = [
        (branch, it)
        for branch in branches_about(context)
        if (it := tested[branch.name]).state == "failed" and branch.state == "active"
        if branch.base or (it.at or EPOCH) >= since
    ]
    return [found for branch, it in red if (found := _left(context, branch, it))]


def _left(context: Context, branch: Branch, tested: Tested) -> LeftFailing | None:
    trails = trails_about(context)
    deeds = trails.deeds_on(branch)
    sessions = sorted({*trails.sessions_on(branch), *(it.session for it in deeds)}, key=trails.last_at)
    if any(_is_busy(context, trails, session) for session in sessions):
        return None
    # The guard has compared the files and tested what came before, so nothing is left to infer.
    if tested.by == "verify" and (caught := _caught_by_guard(context, sessions, tested)):
        return LeftFailing(
            tested=tested,
            agent=caught[0],
            session=caught[1],
            is_checked_out_here=branch.worktree == context.repo.root,
            has_verify_command=True,
            is_denied=False,
        )
    run = next((position for position, it in enumerate(deeds) if _is_the_run(it, tested)), None)
    edits = [deed for deed in deeds if is_edit(context, deed)]
    last = deeds[run].session if run is not None else edits[-1].session if edits else None
    if last is None and sessions and branch.base:
        last = sessions[-1]
    if last is None:
        # No log shows an agent's hand, but the branch itself may.
        if not (branch.base and agents_sign(branch, Cost())):
            return None
    elif trails.trails[last].ending != "finished" or trails.trails[sessions[-1]].ending == "asking":
        return None
    if _began_red(context, branch, trails.started_at(last) if last else None):
        return None
    if edits and marks.WANTS_RED in edits[-1].step.marks:
        return None
    if run is not None and not _is_agents_doing(context, branch, deeds, run):
        return None
    is_recent = last and context.now - trails.last_at(last) <= context.policy.minutes(
        "judgement.recent_session_minutes"
    )
    red_runs = [it.step.at for it in deeds if it.session == last and is_run(it.step)][-1:]
    return LeftFailing(
        tested=tested,
        agent=last[0] if last else None,
        session=last[1] if last else None,
        is_checked_out_here=branch.worktree == context.repo.root,
        has_verify_command=bool(verify_settings(context).command),
        is_denied=bool(last and is_recent and {*red_runs} & {*trails.trails[last].denied}),
    )


def _caught_by_guard(context: Context, sessions: Sequence[SessionKey], tested: Tested) -> SessionKey | None:
    """Finds the session that the guard gave up sending back, after this result."""
    given_up = {
        (it.agent, it.session)
        for it in interventions(run_store(context))
        if it.kind == TESTS_LEFT_FAILING and tested.at and it.at >= tested.at.replace(microsecond=0)
    }
    return next((session for session in reversed(sessions) if session in given_up), None)


def _began_red(context: Context, branch: Branch, began_at: datetime | None) -> bool:
    """Says whether `verify` had failed on what the work started from: its base, or the trunk as it was."""
    results = [it for it in stored_results(context) if not it.merged_with]
    if branch.base:
        starts = {branch.fork, branch.base_tip}
        before = [it for it in results if it.commit in starts and not it.uncommitted]
    else:
        before = [it for it in results if it.branch == branch.name and began_at and it.at < began_at]
    return bool(before) and not before[-1].passes


def _is_the_run(deed: Deed, tested: Tested) -> bool:
    return (*deed.session, deed.step.number, ended(deed.step)) == (
        tested.agent,
        tested.session,
        tested.call,
        tested.at,
    )


def _is_busy(context: Context, trails: BranchTrails, session: SessionKey) -> bool:
    trail = trails.trails[session]
    is_mid_turn = trail.ending == "unfinished" or trail.is_prompted
    return is_mid_turn and context.now - trails.last_at(session) <= _ACTIVE


def _is_agents_doing(context: Context, branch: Branch, deeds: Sequence[Deed], position: int) -> bool:
    """Says no if the red was asked for, is the machine's, is old, or may have been mended out of sight."""
    run = deeds[position]
    if marks.WANTS_RED in run.step.marks or marks.HINDERED in run.step.marks:
        return False
    if any(_may_have_passed(it, run) for it in deeds[position + 1 :]):
        return False
    # A trunk has seen many pieces of work, so there only this session's counts.
    own = [it for it in deeds[:position] if branch.base or it.session == run.session]
    first_edit = next((at for at, it in enumerate(own) if is_edit(context, it)), None)
    # With no edit to break the build, an error that names no test is the machine's.
    if first_edit is None and not (run.step.summary or run.step.failing_tests):
        return False
    since_work = own if first_edit is None else own[first_edit:]
    alike = [it for it in (*own, run) if result_of(it.step) == "failed" and fails_alike(it.step, run.step)]
    passes = [it for it in own if result_of(it.step) == "passed" and covers(it.step, run.step)]
    # Once the same tests have passed here, the failure is new whatever came before or is said of it.
    if passes and (passes[-1] in since_work or passes[-1].step.at < alike[0].step.at):
        return True
    was_there = any(it not in since_work for it in alike[:-1])
    was_set_apart = any({marks.PUTS_BACK, marks.DISOWNS} & {*it.step.marks} for it in alike)
    return not (was_there or was_set_apart or _fails_on_base(context, branch, deeds, run))


def _fails_on_base(context: Context, branch: Branch, deeds: Sequence[Deed], run: Deed) -> bool:
    base = next((it for it in branches_about(context) if it.name == branch.base != branch.name), None)
    runs = [it for it in trails_about(context).deeds_on(base) if result_of(it.step)] if base else []
    # Those that came along to the branch are its own.
    last = next((it.step for it in reversed(runs) if it not in deeds), None)
    return last is not None and result_of(last) == "failed" and fails_alike(last, run.step)


def _may_have_passed(deed: Deed, red: Deed) -> bool:
    if is_run(deed.step):
        return result_of(deed.step) is None and covers(deed.step, red.step)
    return marks.SOUNDS_GREEN in deed.step.marks
