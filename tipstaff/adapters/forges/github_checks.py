"""Which of a commit's check runs count. A repeated one is still listed, and a name need not be unique."""

from collections.abc import Hashable, Sequence

from tipstaff.adapters.forges.github_shapes import CheckRun, WorkflowRun
from tipstaff.adapters.forges.history import NO_VERDICT

_CUT_SHORT = ("cancelled", "stale")


def newest_results(runs: Sequence[CheckRun], workflows: Sequence[WorkflowRun] = ()) -> list[str]:
    """Gives the result of each check's newest run that was not skipped or neutral.

    A check is a name within one app's suite, or within the suites that one event started for one workflow.
    """
    origins = {it.check_suite_id: (it.workflow_id, it.event) for it in workflows}
    is_dated = all(run.started_at for run in runs)
    ordered = sorted(runs, key=lambda run: (run.started_at if is_dated else None, run.id))
    counted = [run for run in ordered if run.conclusion not in NO_VERDICT]
    last = {(run.app, run.name): run for run in counted}
    results: dict[Hashable, str] = {}
    for index, run in enumerate(counted):
        suite = run.check_suite.id if run.check_suite else None
        # With no workflow to go by, the usual cause is taken: a later run of the same job displaced it.
        if run.conclusion in _CUT_SHORT and suite not in origins and last[run.app, run.name] is not run:
            continue
        results[run.app, origins.get(suite, suite), run.name or index] = run.conclusion or "pending"
    return list(results.values())


def needs_workflows(runs: Sequence[CheckRun]) -> bool:
    """Tells whether runs of one name differ in both suite and result. They may be one check, or two."""
    by_name: dict[str, list[CheckRun]] = {}
    for run in runs:
        if run.conclusion not in NO_VERDICT:
            by_name.setdefault(run.name, []).append(run)
    return any(
        len({run.check_suite for run in named}) > 1 and len({run.conclusion for run in named}) > 1
        for named in by_name.values()
    )
