from tipstaff.errors import Skip
from tipstaff.judge.locations import OWN_TEAMS, team_files
from tipstaff.judge.tables import tables_for_rules
from tipstaff.judge.vendors import readiness
from tipstaff.model.judge import Vendor
from tipstaff.records.recorded_verdicts import all_verdicts, ranking_events
from tipstaff.workspace.context import Context, Record


@Record
def load_judge_vendors(context: Context) -> list[Vendor]:
    if not (team_files(context.tree, OWN_TEAMS) or all_verdicts(context) or ranking_events(context)):
        raise Skip(f"no gates are in use: no verdicts or rankings, and nothing in {OWN_TEAMS}")
    return readiness(tables_for_rules(context.policy), context.cache)
