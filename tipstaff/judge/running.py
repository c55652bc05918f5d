"""`judge run`: gate, rubric, the vendor's program, a checked reply, and the record."""

import hashlib
import os
from statistics import fmean

from msgspec import Struct, structs

from tipstaff.errors import BadInput, Refused, Unavailable
from tipstaff.judge import journal
from tipstaff.judge.best_of import check_candidates, shuffled
from tipstaff.judge.brief import reply_schema, write_brief
from tipstaff.judge.gatekeeper import Gatekeeper, Question, Ruling
from tipstaff.judge.inputs import read_text
from tipstaff.judge.programs import ask
from tipstaff.judge.rankings import new_seed, ranking_fields
from tipstaff.judge.reply import Assessment, Reply, parse_reply
from tipstaff.judge.vendors import how_to_set_up
from tipstaff.model.events import Event
from tipstaff.model.judge import Judge


class RunResult(Struct):
    verdicts: list[Event]
    ranking: Event | None
    passed: bool


def run_judge(
    gatekeeper: Gatekeeper, question: Question, files: list[str], *, vendor: str, seed: str
) -> RunResult:
    texts = _read(gatekeeper, files)
    attempts = {name: _attempt(question.attempt, name, texts) for name in texts}
    # Each candidate is an attempt of its own, with its own history.
    asked = attempts.values() if question.work.last_resort or question.replace else [question.attempt]
    ruling = [gatekeeper.gate(structs.replace(question, attempt=attempt)) for attempt in asked][-1]
    judge = gatekeeper.pick(ruling, vendor)
    if not judge.ready:
        raise Refused("no vendor is ready to judge", fix=how_to_set_up(gatekeeper.vendors))
    seed, replace = seed or new_seed(), question.replace
    # Found now, what cannot be recorded costs no call to a model.
    for attempt in attempts.values():
        trial = gatekeeper.verdict_fields(ruling, judge, attempt, {"trial": 1}, seed, replace)
        journal.check(gatekeeper.context, "judge.verdict", trial)

    assessments: dict[str, list[Assessment]] = {name: [] for name in texts}
    rankings = []
    for order in _orders(list(texts), seed, gatekeeper.tables.ballots):
        reply = _ask(gatekeeper, ruling, judge, [texts[name] for name in order])
        rankings.append([order[place] for place in reply.ranking])
        for name, assessment in zip(order, reply.assessments, strict=True):
            assessments[name].append(assessment)

    entries = [
        (
            "judge.verdict",
            gatekeeper.verdict_fields(ruling, judge, attempts[name], _mean(given), given[0].critique, replace)
            | {"file": name},
        )
        for name, given in assessments.items()
    ]
    if len(texts) == 1:
        verdicts = journal.record(gatekeeper.context, entries)
        return RunResult(verdicts, None, verdicts[0]["outcome"] == "pass")
    fields = ranking_fields(list(texts), rankings, seed, attempt=question.attempt, replaces=replace)
    *verdicts, ranking = journal.record(gatekeeper.context, [*entries, ("judge.ranking", fields)])
    finalists = [verdict for verdict in verdicts if ranking["winner"] in ("", verdict["file"])]
    passed = all(verdict["outcome"] == "pass" for verdict in finalists)
    return RunResult(verdicts, ranking | {"winner": ranking["winner"] or None}, passed)


def _read(gatekeeper: Gatekeeper, files: list[str]) -> dict[str, str]:
    """By path from the top of the work tree, so that a name does not depend on where the caller stood."""
    names = [
        path if path == "-" else gatekeeper.context.repo.relative(path) or os.path.normpath(path)
        for path in files
    ]
    if len(names) > 1:
        check_candidates(names)
    texts = {name: read_text(gatekeeper.tables, path) for name, path in zip(names, files, strict=True)}
    if empty := [name for name, text in texts.items() if not text.strip()]:
        raise BadInput(f"{empty[0]} is empty, so there is nothing to judge")
    if sum(len(text.encode()) for text in texts.values()) > gatekeeper.tables.max_input_bytes:
        raise BadInput(
            f"together the files are larger than judge.max_input_bytes, {gatekeeper.tables.max_input_bytes:,}"
        )
    return texts


def _attempt(given: str, name: str, texts: dict[str, str]) -> str:
    if given:
        return given if len(texts) == 1 else f"{given}:{name}"
    return f"{name}@{hashlib.sha256(texts[name].encode()).hexdigest()[:8]}"


def _orders(names: list[str], seed: str, ballots: int) -> list[list[str]]:
    """Each ballot starts further along the shuffled order, so that no candidate is always first."""
    if len(names) <= 2:
        return [names, names[::-1]][: len(names)]
    order = shuffled(names, seed)
    starts = (ballot * max(1, len(order) // ballots) % len(order) for ballot in range(ballots))
    return [order[start:] + order[:start] for start in starts]


def _ask(gatekeeper: Gatekeeper, ruling: Ruling, judge: Judge, texts: list[str]) -> Reply:
    tables, rubric = gatekeeper.tables, gatekeeper.rubric_of(ruling)
    brief = write_brief(tables, ruling.work, rubric, texts)
    try:
        return parse_reply(
            tables, rubric, ask(tables, judge, brief, reply_schema(rubric, len(texts))), len(texts)
        )
    except BadInput as error:
        message = f"the reply of {judge.vendor} is malformed, so nothing was recorded: {error.message}"
        raise Unavailable(message, fix="run it again") from None


def _mean(assessments: list[Assessment]) -> dict[str, float]:
    """Rounded only as far as floating point needs: three scores of 0.7 must still pass."""
    return {name: round(fmean(it.scores[name] for it in assessments), 12) for name in assessments[0].scores}
