"""How each open pull request stands to its task, for the records that advise on one."""

from tipstaff.model.landing import Standing, standings
from tipstaff.records.pull_comparisons import load_comparisons
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record


@Record
def standings_by_number(context: Context) -> dict[int, Standing]:
    """Gives the standing of each open pull request that a task owns."""
    return {it.pull.number: it for it in standings(load_work(context), load_comparisons(context))}
