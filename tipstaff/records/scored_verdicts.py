from tipstaff.judge.review import rescore
from tipstaff.judge.rubrics import scan_rubrics
from tipstaff.judge.tables import tables_for_rules
from tipstaff.model.judge import ScoredVerdict
from tipstaff.records.verdicts import load_verdicts
from tipstaff.workspace.context import Context, Record


@Record
def load_scored_verdicts(context: Context) -> list[ScoredVerdict]:
    verdicts = load_verdicts(context)
    rubrics, problems = scan_rubrics(context)
    if problems:
        raise problems[0]
    tables = tables_for_rules(context.policy)
    return [rescore(tables, rubrics, judged.verdict) for judged in verdicts]
