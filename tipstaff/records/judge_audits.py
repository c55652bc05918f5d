from tipstaff.errors import Skip
from tipstaff.model.judge_audit import JudgeAudit, audit_judges
from tipstaff.records.recorded_verdicts import all_verdicts, ranking_events, verdict_events
from tipstaff.store.opening import skip_if_offline
from tipstaff.workspace.context import Context, Record


@Record
def load_judge_audits(context: Context) -> list[JudgeAudit]:
    verdicts, rankings = all_verdicts(context), ranking_events(context)
    if verdicts or rankings:
        from tipstaff.judge.ledger_audit import outcomes_of, pairs_of
        from tipstaff.judge.review import review_verdicts
        from tipstaff.judge.tables import tables_for_rules

        outcomes = outcomes_of(review_verdicts(tables_for_rules(context.policy), verdicts))
        if audits := audit_judges(pairs_of(rankings, verdict_events(context)), outcomes):
            return audits
    skip_if_offline(context)
    raise Skip("no verdict or ranking names its judge's model; `tipstaff judge run` gives some")
