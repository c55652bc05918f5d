from collections.abc import Iterator
from datetime import datetime

from tipstaff.api import IN_FLIGHT, Finding, LeftBehind, counted, format_age, format_time


def tracker_left_behind(trackers_left_behind: list[LeftBehind], now: datetime) -> Iterator[Finding]:
    for left in trackers_left_behind:
        in_flight = [task.id for task in left.live if task.state in IN_FLIGHT]
        advice = f"close what is finished, or remove the tracker, or set sources.{left.source}.enabled: false"
        yield Finding(
            kind="tracker_left_behind",
            subject=left.path,
            message=f"has not changed for {format_age(now - left.changed_at)} and "
            f"{counted(left.commits_since, 'commit')}, yet offers "
            f"{counted(len(left.live), 'unfinished task')}"
            + (f", {len(in_flight):,} of them in progress" if in_flight else ""),
            fix=f"if its database is newer, export it; else {advice}" if left.is_export else advice,
            reproduce="tipstaff tasks",
            evidence={
                "source": left.source,
                "changed_at": format_time(left.changed_at),
                "commits_since": left.commits_since,
                "live": len(left.live),
                "in_flight": in_flight,
            },
            paths=(left.path,),
        )
