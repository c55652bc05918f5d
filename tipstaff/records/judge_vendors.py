from tipstaff.judge.tables import tables_for_rules
from tipstaff.judge.vendors import readiness
from tipstaff.model.judge import Vendor
from tipstaff.records.inputs import require_gates
from tipstaff.workspace.context import Context, Record


@Record
def load_judge_vendors(context: Context) -> list[Vendor]:
    require_gates(context)
    return readiness(context, tables_for_rules(context.policy))
