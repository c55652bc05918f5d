from tipstaff.errors import Skip
from tipstaff.judge.locations import OWN_TEAMS, team_files
from tipstaff.model.judge import Vendor
from tipstaff.records.recorded_verdicts import all_verdicts, ranking_events
from tipstaff.workspace.context import Context, Record


@Record
def load_judge_vendors(context: Context) -> list[Vendor]:
    # A branch shows who made it, so judging one takes only a single ready vendor.
    at_gates = any(not verdict.commit for verdict in all_verdicts(context))
    if not (team_files(context.tree, OWN_TEAMS) or at_gates or ranking_events(context)):
        raise Skip(
            f"no gate needs two vendors: no verdicts on files, no rankings, and nothing in {OWN_TEAMS}"
        )
    from tipstaff.judge.tables import tables_for_rules
    from tipstaff.judge.vendors import readiness

    return readiness(context, tables_for_rules(context.policy))
