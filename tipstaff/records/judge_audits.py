from tipstaff.judge.ledger_audit import outcomes_of, pairs_of
from tipstaff.judge.review import review_verdicts
from tipstaff.judge.tables import tables_for_rules
from tipstaff.model.judge_audit import JudgeAudit, audit_judges
from tipstaff.records.inputs import require_verdicts_or_rankings, skip_audit
from tipstaff.records.recorded_verdicts import all_verdicts, ranking_events, verdict_events
from tipstaff.workspace.context import Context, Record


@Record
def load_judge_audits(context: Context) -> list[JudgeAudit]:
    require_verdicts_or_rankings(context)
    outcomes = outcomes_of(review_verdicts(tables_for_rules(context.policy), all_verdicts(context)))
    pairs = pairs_of(ranking_events(context), verdict_events(context))
    return audit_judges(pairs, outcomes) or skip_audit(context)
