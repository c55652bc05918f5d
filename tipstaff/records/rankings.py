from tipstaff.errors import Skip
from tipstaff.model.judge import Ranking
from tipstaff.records.recorded_verdicts import ranking_events
from tipstaff.store.opening import skip_if_offline
from tipstaff.workspace.context import Context, Record


@Record
def load_rankings(context: Context) -> list[Ranking]:
    events = ranking_events(context)
    if not events:
        skip_if_offline(context)
        raise Skip("no rankings; `tipstaff judge rank` or judge.ranking events give some")
    from tipstaff.judge.review import replay_rankings

    return replay_rankings(events)
