"""`judge run`: gate, rubric, a judge's checked reply, and the record."""

import hashlib
import os
from collections.abc import Callable
from statistics import fmean
from typing import Any

from msgspec import Struct, structs

from tipstaff.errors import BadInput, Refused, Unavailable
from tipstaff.judge import journal
from tipstaff.judge.backends.answer import JudgeAnswer, NotServed, Schema, Tokens, Unusable
from tipstaff.judge.backends.endpoints import EndpointClient
from tipstaff.judge.backends.programs import ask_program
from tipstaff.judge.best_of import ballot_orders, check_candidates, shuffled
from tipstaff.judge.branch import ABOUT_A_DIFF, BranchWork, complete_request
from tipstaff.judge.brief import reply_schema, write_brief
from tipstaff.judge.gate import decide
from tipstaff.judge.gatekeeper import Gatekeeper, GateRequest, Ruling, judge_with
from tipstaff.judge.identity import same_model
from tipstaff.judge.inputs import read_text
from tipstaff.judge.rankings import new_seed, ranking_fields
from tipstaff.judge.reply import Assessment, JudgeReply, parse_reply
from tipstaff.judge.rubrics import joined
from tipstaff.judge.spend import cost_fields
from tipstaff.judge.vendors import how_to_set_up
from tipstaff.judge.withholding.credential_files import is_credential_file
from tipstaff.judge.withholding.withholder import Withholder
from tipstaff.model.events import Event
from tipstaff.model.judge import Judge
from tipstaff.model.wording import few, shortened

_AGAIN = "\nYour last reply could not be used. Give the JSON object alone, with no text before or after it.\n"


class Asker:
    """Serves one run. Whoever answers its first question answers the rest."""

    def __init__(
        self, gatekeeper: Gatekeeper, ruling: Ruling, judges: list[Judge], tell: Callable[[str], None]
    ) -> None:
        self._gatekeeper, self._settings, self._ruling, self._tell = (
            gatekeeper,
            gatekeeper.settings,
            ruling,
            tell,
        )
        self._choices = [(judge, model) for judge in judges for model in judge.models]
        self._answered = False
        self.judge = judges[0]
        """Who answered."""
        self.tokens: list[Tokens] = []
        self.not_served: list[str] = []

    def ask(self, texts: list[str], about: str = "") -> JudgeReply:
        rubrics = self._gatekeeper.rubrics_of(self._ruling)
        brief, rubric = write_brief(self._settings, self._ruling.work, rubrics, texts, about), joined(rubrics)
        for reminder in ("", _AGAIN):
            try:
                answer = self._answer(brief + reminder, reply_schema(rubric, len(texts)))
                return parse_reply(self._settings, rubric, answer.text, len(texts))
            except BadInput as error:
                cause = shortened(error.message, 300)
        who = self._choices[0][0].route
        raise Unavailable(
            f"the reply of {who} was malformed twice, so nothing was recorded: {cause}", fix="run it again"
        )

    def _answer(self, brief: str, schema: Schema) -> JudgeAnswer:
        while True:
            judge, model = self._choices[0]
            try:
                if judge.endpoint:
                    answer = EndpointClient(self._gatekeeper.context, self._settings, judge.endpoint).ask(
                        brief, schema
                    )
                else:
                    answer = ask_program(self._settings, judge.vendor, model, brief, schema)
            except Unusable:
                raise
            except Unavailable as error:
                self._pass_over(error)
            else:
                self._accept(answer)
                return answer

    def _pass_over(self, error: Unavailable) -> None:
        """Moves on to the next model or judge, or raises the error if none is left."""
        (judge, model), *rest = self._choices
        self._choices = [it for it in rest if it[0] is not judge or isinstance(error, NotServed)]
        if not self._choices:
            raise error
        self.not_served.append(model)
        self._tell(f"{model} gave no answer, so {self._choices[0][1]} is asked: {error.message}")

    def _accept(self, answer: JudgeAnswer) -> None:
        """Checks who answered, since a program or a gateway may hand the question to another model."""
        asked, model = self._choices[0]
        allowed = [asked, *decide(self._settings, self._ruling.work).allowed_judges]
        judges = [judge_with(self._settings, allowed, name) for name in answer.models]
        judge = judges[0]
        if (
            not judge
            or any(it != judge for it in judges)
            or (self._answered and judge.model != self.judge.model)
        ):
            key = f"endpoints.{asked.endpoint}.model" if asked.endpoint else f"models.{asked.vendor}"
            raise Unusable(
                f"{asked.route} answered with {few(answer.models)}, not {model}, so nothing was recorded",
                fix=f"if that model may judge this work, name it in judge.{key}",
            )
        judge.endpoint = asked.endpoint
        self.judge, self._answered = judge, True
        self._choices = self._choices[:1]
        for used in answer.tokens:
            # A price is set under the policy's name for a model, which a server may spell otherwise.
            used.model = judge.model if same_model(self._settings, used.model, judge.model) else used.model
        self.tokens += answer.tokens


class RunOptions(Struct):
    judge: str
    """A vendor or an endpoint. Empty is the first allowed one that is served."""
    seed: str
    tell: Callable[[str], None]
    """Is told of what is withheld, and of each judge that is passed over."""


class RunResult(Struct):
    verdicts: list[Event]
    ranking: Event | None
    passed: bool


class _Candidate(Struct):
    text: str
    attempt: str
    fields: dict[str, Any]
    """What its verdict says of where it came from."""


def judge_files(
    gatekeeper: Gatekeeper, request: GateRequest, files: list[str], options: RunOptions
) -> RunResult:
    texts = _read_files(gatekeeper, files)
    withholder = Withholder()
    withholder.learn(request.work.prompt)
    for (name, text), path in zip(texts.items(), files, strict=True):
        if is_credential_file(name, text) or is_credential_file(os.path.realpath(path), text):
            raise _only_credentials([name])
        withholder.learn(text, name)
    candidates = {
        name: _Candidate(
            withholder.text(text, name, name), _attempt(request.attempt, name, texts), {"file": name}
        )
        for name, text in texts.items()
    }
    return _run(gatekeeper, request, candidates, options, withholder)


def judge_branch(
    gatekeeper: Gatekeeper, given: GateRequest, branch: BranchWork, options: RunOptions
) -> RunResult:
    request, fields = complete_request(gatekeeper.settings, branch, given)
    diff, withholder = branch.diff, Withholder()
    withholder.learn(request.work.prompt)
    candidate = _Candidate(withholder.diff(diff), request.attempt, fields)
    if set(diff.paths) <= {*withholder.withheld.files, *diff.binary_paths}:
        raise _only_credentials(withholder.withheld.files)
    return _run(gatekeeper, request, {branch.label: candidate}, options, withholder, ABOUT_A_DIFF)


def _only_credentials(paths: list[str]) -> BadInput:
    return BadInput(
        f"keys and credentials are withheld from every judge, so there is nothing to judge in {few(paths)}",
        fix="leave such files out of the work",
    )


def _run(
    gatekeeper: Gatekeeper,
    request: GateRequest,
    candidates: dict[str, _Candidate],
    options: RunOptions,
    withholder: Withholder,
    about: str = "",
) -> RunResult:
    context, replace, seed = gatekeeper.context, request.replace, options.seed or new_seed()
    # Each candidate is an attempt of its own, with its own history.
    has_history = request.work.last_resort or replace
    attempts = [it.attempt for it in candidates.values()] if has_history else [request.attempt]
    ruling = [gatekeeper.gate(structs.replace(request, attempt=attempt)) for attempt in attempts][-1]
    judges = gatekeeper.pick(ruling, options.judge)
    if not judges[0].ready:
        raise Refused("no vendor is ready to judge", fix=how_to_set_up(gatekeeper.vendors))
    # Only now, since the gate goes by the whole prompt, and may have taken it from an earlier verdict.
    ruling.work = structs.replace(ruling.work, prompt=withholder.text(ruling.work.prompt, "the prompt"))
    withheld = withholder.withheld
    if withheld.files or withheld.values_in:
        options.tell(withheld.for_user)
        about = f"{about} {withheld.for_judge}".strip()
    asker = Asker(gatekeeper, ruling, judges, options.tell)

    def verdict(candidate: _Candidate, scores: dict[str, float], critique: str) -> dict[str, Any]:
        fields = gatekeeper.verdict_fields(ruling, asker.judge, candidate.attempt, scores, critique, replace)
        more = {
            "not_served": asker.not_served,
            "withheld_files": withheld.files,
            "withheld_values_in": withheld.values_in,
        }
        return fields | candidate.fields | {name: value for name, value in more.items() if value}

    # Found now, what cannot be recorded costs no call to a model.
    for candidate in candidates.values():
        journal.check(context, "judge.verdict", verdict(candidate, {"trial": 1}, seed))

    assessments: dict[str, list[Assessment]] = {name: [] for name in candidates}
    orders, rankings = _ballot_orders(list(candidates), seed, gatekeeper.settings.ballots), []
    for order in orders:
        reply = asker.ask([candidates[name].text for name in order], about)
        rankings.append([order[place] for place in reply.ranking])
        for name, assessment in zip(order, reply.assessments, strict=True):
            assessments[name].append(assessment)

    verdicts = [
        verdict(candidates[name], _mean_scores(it), it[0].critique) for name, it in assessments.items()
    ]
    # The calls were for all of them, and must be counted once.
    verdicts[0] |= cost_fields(context, asker.tokens)
    entries = [("judge.verdict", fields) for fields in verdicts]
    if len(candidates) == 1:
        verdicts = journal.record(context, entries)
        return RunResult(verdicts, None, verdicts[0]["outcome"] == "pass")
    fields = ranking_fields(
        list(candidates),
        rankings,
        seed,
        attempt=request.attempt,
        replaces=replace,
        shown=orders,
        judge_model=asker.judge.model,
        lengths={name: len(it.text) for name, it in candidates.items()},
    )
    *verdicts, ranking = journal.record(context, [*entries, ("judge.ranking", fields)])
    finalists = [it for it in verdicts if ranking["winner"] in ("", it["file"])]
    passed = all(it["outcome"] == "pass" for it in finalists)
    return RunResult(verdicts, ranking | {"winner": ranking["winner"] or None}, passed)


def _read_files(gatekeeper: Gatekeeper, files: list[str]) -> dict[str, str]:
    """Reads the files, named from the top of the work tree wherever the caller stood."""
    names = [
        path if path == "-" else gatekeeper.context.repo.relative(path) or os.path.normpath(path)
        for path in files
    ]
    if len(names) > 1:
        check_candidates(names)
    texts = {name: read_text(gatekeeper.settings, path) for name, path in zip(names, files, strict=True)}
    if empty := [name for name, text in texts.items() if not text.strip()]:
        raise BadInput(f"{empty[0]} is empty, so there is nothing to judge")
    limit = gatekeeper.settings.max_input_bytes
    if sum(len(text.encode()) for text in texts.values()) > limit:
        raise BadInput(f"together the files are larger than judge.max_input_bytes, {limit:,}")
    return texts


def _attempt(given: str, name: str, texts: dict[str, str]) -> str:
    if given:
        return given if len(texts) == 1 else f"{given}:{name}"
    return f"{name}@{hashlib.sha256(texts[name].encode()).hexdigest()[:8]}"


def _ballot_orders(names: list[str], seed: str, ballots: int) -> list[list[str]]:
    if len(names) <= 2:
        return ballot_orders(names, len(names))
    return ballot_orders(shuffled(names, seed), ballots)


def _mean_scores(assessments: list[Assessment]) -> dict[str, float]:
    """Averages the scores, rounded only as far as floating point needs: three of 0.7 must still pass."""
    return {name: round(fmean(it.scores[name] for it in assessments), 12) for name in assessments[0].scores}
