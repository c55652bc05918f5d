from tipstaff.judge.review import replay_rankings
from tipstaff.model.judge import Ranking
from tipstaff.records.inputs import require_rankings
from tipstaff.workspace.context import Context, Record


@Record
def load_rankings(context: Context) -> list[Ranking]:
    return replay_rankings(require_rankings(context))
