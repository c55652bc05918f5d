from tipstaff.judge.review import review_verdicts
from tipstaff.judge.tables import tables_for_rules
from tipstaff.model.judge import JudgedVerdict
from tipstaff.records.inputs import require_verdicts
from tipstaff.workspace.context import Context, Record


@Record
def load_verdicts(context: Context) -> list[JudgedVerdict]:
    verdicts = require_verdicts(context)
    return review_verdicts(tables_for_rules(context.policy), verdicts)
