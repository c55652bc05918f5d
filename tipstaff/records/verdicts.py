from tipstaff.errors import Skip
from tipstaff.model.judge import JudgedVerdict
from tipstaff.records.recorded_verdicts import all_verdicts
from tipstaff.store.opening import skip_if_offline
from tipstaff.workspace.context import Context, Record


@Record
def load_verdicts(context: Context) -> list[JudgedVerdict]:
    verdicts = all_verdicts(context)
    if not verdicts:
        skip_if_offline(context)
        raise Skip("no verdicts; `tipstaff judge run`, judge.verdict events or pair-programmer give some")
    from tipstaff.judge.review import review_verdicts
    from tipstaff.judge.tables import tables_for_rules

    return review_verdicts(tables_for_rules(context.policy), verdicts)
