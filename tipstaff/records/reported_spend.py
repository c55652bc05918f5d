"""Adds what the guards have reported to what the logs here hold, so that each turn counts once."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.agents.tiers import tier_of
from tipstaff.adapters.agents.turns import (
    CACHE_READ,
    CACHE_WRITE,
    INPUT,
    KEY,
    OUTPUT,
    TurnBatch,
    TurnOrigin,
    batch_of,
    claim_digest,
)
from tipstaff.model.budgets import latest_totals
from tipstaff.model.prices import Cost, total_cost
from tipstaff.model.spend_reports import (
    CountedTurn,
    DatedReport,
    HashedClaim,
    SpendReport,
    part_of,
    unlisted_spend,
)
from tipstaff.model.times import moment_of
from tipstaff.records.attribution import attribution_of
from tipstaff.records.expense import Expense, known_task
from tipstaff.records.logs import our_logs
from tipstaff.records.tasks import task_index
from tipstaff.sessions.task_claims import TaskClaim
from tipstaff.workspace.context import Context, Record


def with_reported(context: Context, logged: list[Expense], recorded: list[DatedReport]) -> list[Expense]:
    """Give the logged expenses and those that only the reports hold, each with the worker that spent it."""
    reports = _Reports(context, recorded)
    unlisted = unlisted_spend(recorded)
    expenses = [*logged, *reports.listed_beyond(logged), *reports.unlisted_beyond(logged, unlisted)]
    workers = _workers(recorded, unlisted)
    return [piece for it in expenses for piece in _by_worker(it, workers.get(it.session, []))]


class _Reports:
    def __init__(self, context: Context, recorded: list[DatedReport]) -> None:
        self._context = context
        self._reports = [report for _, report in recorded]
        self._turns: dict[int, tuple[SpendReport, CountedTurn]] = {}
        self._commits: dict[tuple[str, str], int] = {}
        self._claims: dict[str, set[HashedClaim]] = {}
        for at, report in recorded:
            for turn in report.turns:
                # Nothing is spent after it is recorded, whatever the worker's clock says.
                turn.at = min(turn.at, max(at, 0))
                first, known = self._turns.setdefault(turn.id, (report, turn))
                if known is not turn and turn.size > known.size:
                    self._turns[turn.id] = first, turn
            branch = report.session, report.branch
            self._commits[branch] = max(self._commits.get(branch, 0), min(report.committed_at, at))
            if report.claims:
                self._claims.setdefault(report.session, set()).update(report.claims)

    def listed_beyond(self, logged: list[Expense]) -> Iterator[Expense]:
        """Give the turns that the reports list, and that no log here holds."""
        missing = set(self._turns)
        for expense in logged if missing else ():
            missing.difference_update(expense.batch.column(KEY))
        groups: dict[str, dict[str, list[CountedTurn]]] = {}
        for name, (report, turn) in self._turns.items():
            if name in missing:
                tier = tier_of(*turn.tier.split("+")) or ("fast" if turn.fast else "")
                groups.setdefault(report.key, {}).setdefault(tier, []).append(turn)
        totals = latest_totals(self._reports) if groups else {}
        for key, by_tier in groups.items():
            yield from self._of_turns(totals[key], by_tier)

    def _of_turns(self, total: SpendReport, by_tier: dict[str, list[CountedTurn]]) -> Iterator[Expense]:
        """Price the turns here. The rest of that machine's total is for those that only it can price."""
        unpriced, priced = [], []
        for tier, turns in by_tier.items():
            origin = TurnOrigin(total.session, total.model, tier=tier)
            if not (batch := batch_of(origin, turns).between(self._forked_at(total) + 1, None)):
                continue
            cost = prices_of(self._context).cost(batch)
            if cost.usd is None and total.usd and not total.unpriced_tokens:
                unpriced += [(origin, turn) for turn in turns if turn.at >= batch.first_at]
            else:
                priced.append(cost)
                yield from self._expenses(total, batch)
        here = total_cost(priced)
        rest = replace(
            total,
            usd=total.usd - (here.usd or 0),
            tokens=max(total.tokens - here.tokens, 0),
            cache_read_tokens=max(total.cache_read_tokens - here.cache_read_tokens, 0),
        )
        for origin, turn in unpriced:
            recorded = _cost(part_of(rest, turn.tokens, turn.cache_read)) if rest.usd > 0 else None
            yield from self._expenses(total, batch_of(origin, [turn]), recorded)

    def _forked_at(self, report: SpendReport) -> int:
        """The guard reads a fork's log alone, and may have taken its parent's turns for the fork's."""
        ours = our_logs(self._context).get(report.agent)
        logs = ours.sessions.get(report.session) if ours else None
        return logs.replayed_until if logs else 0

    def unlisted_beyond(self, logged: list[Expense], unlisted: list[DatedReport]) -> Iterator[Expense]:
        """Give what is known only as a total, less its oldest part, which the logs here account for."""
        tokens, reads = self._logged_and_unlisted(logged, {rest.session for _, rest in unlisted})
        for at, rest in unlisted:
            day = rest.session, rest.day, rest.model
            shared = min(rest.tokens, tokens[day]), min(rest.cache_read_tokens, reads[day])
            tokens[day] -= shared[0]
            reads[day] -= shared[1]
            own = part_of(rest, rest.tokens - shared[0], rest.cache_read_tokens - shared[1])
            if own.tokens or own.cache_read_tokens:
                counts = [(at, own.tokens, 0, 0, own.cache_read_tokens)]
                yield from self._expenses(
                    own, TurnBatch.of_counts(TurnOrigin(own.session, own.model), counts), _cost(own)
                )

    def _logged_and_unlisted(
        self, logged: list[Expense], sessions: set[str]
    ) -> tuple[Counter[tuple[str, str, str]], Counter[tuple[str, str, str]]]:
        """Sum the tokens and the cache reads of the logged turns that no report lists, by day and model."""
        tokens: Counter[tuple[str, str, str]] = Counter()
        reads: Counter[tuple[str, str, str]] = Counter()
        for part in (part for it in logged if it.session in sessions for part in it.batch.by_day()):
            day = moment_of(part.first_at).date().isoformat()
            rows = [row for row in part.rows() if row[KEY] not in self._turns]
            # A total that names no model may be any model's.
            for key in {(part.origin.session, day, model) for model in (part.origin.model, "")}:
                tokens[key] += sum([row[INPUT] + row[CACHE_WRITE] + row[OUTPUT] for row in rows])
                reads[key] += sum([row[CACHE_READ] for row in rows])
        return tokens, reads

    def _expenses(self, report: SpendReport, batch: TurnBatch, cost: Cost | None = None) -> Iterator[Expense]:
        context = self._context
        expense = Expense(
            report.agent,
            batch,
            report.branch or None,
            known_task(context, report.task_id, report.branch),
            recorded=cost,
            elsewhere=True,
            reported_task=report.task_id,
            committed_at=self._commits.get((report.session, report.branch), 0),
        )
        if expense.task or report.session not in self._claims:
            yield expense
            return
        names = _names_by_digest(context)
        claims: list[TaskClaim] = [
            (at, names[digest], taken)
            for at, digest, taken in self._claims[report.session]
            if digest in names
        ]
        claims.sort(key=lambda claim: (claim[0], claim[2], claim[1]))
        for piece in batch.split(at + (not taken) for at, _, taken in claims):
            yield replace(expense, batch=piece, task=attribution_of(context).claimed(claims, piece.first_at))


@Record
def _names_by_digest(context: Context) -> dict[int, str]:
    """Give the ways in which a claim may name a task: by its id, or by the end of that."""
    tasks = task_index(context).tasks
    endings = [task.replace("/", "-").rpartition("-")[2] for task in tasks]
    return {claim_digest(name): name for name in (*endings, *(f"task-{it}" for it in endings), *tasks)}


def _cost(report: SpendReport) -> Cost:
    usd = report.usd if report.usd or not report.unpriced_tokens else None
    return Cost(report.tokens, report.cache_read_tokens, usd, report.unpriced_tokens)


def _workers(
    recorded: Iterable[DatedReport], unlisted: Iterable[DatedReport]
) -> dict[str, list[tuple[int, str]]]:
    """Give for each session the times from which each worker ran it. It may be resumed under a new name."""
    starts: dict[str, list[tuple[int, str]]] = {}
    seen: set[int] = set()
    for _, report in recorded:
        if report.worker is not None and (new := [it.at for it in report.turns if it.id not in seen]):
            starts.setdefault(report.session, []).append((min(new), report.worker))
            seen.update([turn.id for turn in report.turns])
    for at, rest in unlisted:
        if rest.worker is not None:
            starts.setdefault(rest.session, []).append((at, rest.worker))
    return {session: _changes(sorted(found)) for session, found in starts.items()}


def _changes(starts: list[tuple[int, str]]) -> list[tuple[int, str]]:
    return [start for place, start in enumerate(starts) if not place or starts[place - 1][1] != start[1]]


def _by_worker(expense: Expense, changes: list[tuple[int, str]]) -> Iterator[Expense]:
    if not any(worker for _, worker in changes):
        yield expense
        return
    # What the session spent before its first report is its first worker's too.
    times = [at for at, _ in changes[1:]]
    for piece in expense.batch.split(times):
        yield replace(expense, batch=piece, worker=changes[bisect_right(times, piece.first_at)][1] or None)
