"""What the agents' logs say was spent in this repository, by task."""

import os
from datetime import datetime, timedelta

from msgspec import Struct

from tipstaff.adapters.agents.log_files import LogFiles
from tipstaff.adapters.agents.protocol import LogFormat
from tipstaff.adapters.agents.tally import MICROSECONDS_A_MINUTE, MINUTE, PlaceSpend
from tipstaff.errors import Unavailable
from tipstaff.git.checkouts import Checkouts
from tipstaff.model.finding import Finding
from tipstaff.model.times import EPOCH
from tipstaff.model.wording import counted, few
from tipstaff.model.work import Spend
from tipstaff.records.join import task_index
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.registry import resolve


class LogSource(Struct):
    name: str
    location: str
    records: int = 0
    """Model turns in this repository."""
    as_of: datetime | None = None
    """The time of the last of them."""
    failure: str = ""


def log_sources(context: Context) -> list[LogSource]:
    """Each agent whose logs were found, or should have been."""
    return [source for source, _ in _read_all(context)]


@Record
def log_spend(context: Context) -> dict[str | None, list[Spend]]:
    """By task, an entry a minute, oldest first. What is left is under None, in one entry."""
    return {
        task: _by_minute(places) if task else _totals(places) for task, places in _by_task(context).items()
    }


def _totals(places: list[PlaceSpend]) -> list[Spend]:
    tokens, reads = sum(place.tokens for place in places), sum(place.cache_read_tokens for place in places)
    return [_spend(max(place.last_at for place in places), tokens, reads)]


def _by_minute(places: list[PlaceSpend]) -> list[Spend]:
    minutes: dict[int, tuple[int, int, int]] = {}
    for at, tokens, reads in sorted(part for place in places for part in MINUTE.iter_unpack(place.minutes)):
        _, tokens_before, reads_before = minutes.get(at // MICROSECONDS_A_MINUTE, (0, 0, 0))
        minutes[at // MICROSECONDS_A_MINUTE] = at, tokens_before + tokens, reads_before + reads
    return [_spend(*minute) for minute in minutes.values()]


def _spend(at: int, tokens: int, cache_read_tokens: int) -> Spend:
    return Spend(_moment(at), tokens, cache_read_tokens, None, True)


def _moment(microseconds: int) -> datetime:
    return EPOCH + timedelta(0, 0, microseconds)


def _by_task(context: Context) -> dict[str | None, list[PlaceSpend]]:
    places = [place for _, found in _read_all(context) for place in found]
    if not places:
        return {}
    checkouts, task_of = _checkouts(context), task_index(context).of_checkout
    grouped: dict[str | None, list[PlaceSpend]] = {}
    for place in places:
        grouped.setdefault(checkouts.task(place.folder, place.branch, task_of), []).append(place)
    return grouped


_checkouts = Record(lambda context: Checkouts(context.repo))


@Record
def _read_all(context: Context) -> list[tuple[LogSource, list[PlaceSpend]]]:
    formats = (resolve(spec.detect)(context) for spec in context.sources if spec.holds == "sessions")
    return [found for log_format in formats if (found := _read(context, log_format))]


def _read(context: Context, log_format: LogFormat) -> tuple[LogSource, list[PlaceSpend]] | None:
    name, key = log_format.NAME, f"sources.{log_format.NAME}"
    enabled, configured = context.policy[f"{key}.enabled"], context.policy[f"{key}.path"]
    if enabled is False:
        return None
    home = os.path.expanduser(configured or os.environ.get(log_format.HOME_VARIABLE) or log_format.HOME)
    home = context.repo.path(home) if configured else os.path.abspath(home)
    folders = [path for part in log_format.FOLDERS if os.path.lexists(path := os.path.join(home, part))]
    if configured and not folders and os.path.isdir(home):
        folders = [home]
    source = LogSource(name, folders[0] if folders else home)
    if not folders:
        if not configured and enabled is not True:
            return None
        fix = f"correct {key} in {context.policy.path}"
        _fail(context, source, Unavailable(f"no {name} logs at {home}, which {key} asks for", fix=fix))
        return source, []
    files = LogFiles(log_format, context.cache, _checkouts(context).holds)
    account = files.read(folders)
    if files.failures:
        _fail(context, source, Unavailable(f"cannot read {few(files.failures)}"))
    if account.damaged:
        context.note(_damaged_lines(name, account.damaged))
    if account.places:
        source.records = sum(place.turns for place in account.places)
        source.as_of = _moment(max(place.last_at for place in account.places))
    return source, account.places


def _fail(context: Context, source: LogSource, error: Unavailable) -> None:
    source.failure = error.message
    context.note_failure(source.name, error)


def _damaged_lines(name: str, lines: list[str]) -> Finding:
    """Not an error: an agent that is killed leaves such a line, and nobody can mend it."""
    return Finding(
        level="INFO",
        category="sources",
        kind="log_lines_unreadable",
        subject=name,
        message=f"left out {counted(len(lines), 'log line')} without readable usage or time: {few(lines)}",
        reproduce="tipstaff usage",
        evidence={"lines": lines},
    )
