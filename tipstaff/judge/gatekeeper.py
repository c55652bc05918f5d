"""The gate in one repository: checks what a caller says, asks the decision, and records verdicts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct, structs

from tipstaff.errors import BadInput, Refused, suggestion
from tipstaff.judge import journal
from tipstaff.judge.families import known_vendor
from tipstaff.judge.gate import CODE, Submission, decide, rubrics_for
from tipstaff.judge.generators import generators_of
from tipstaff.judge.identity import same_model, vendor_of
from tipstaff.judge.ignored_settings import ignored_settings
from tipstaff.judge.rubrics import (
    OUTCOMES,
    Rubric,
    checked_scores,
    find_rubric,
    joined,
    outcome_of,
    read_rubrics,
)
from tipstaff.judge.settings import JudgeSettings, look_up, normalized, read_settings
from tipstaff.judge.teams import find_team
from tipstaff.judge.tiers import TierFlags, choose_tier
from tipstaff.judge.vendors import how_to_set_up, readiness, ready_routes
from tipstaff.judge.withholding.withholder import without_secrets
from tipstaff.judge.words import listed_words
from tipstaff.model.events import Event
from tipstaff.model.judge import (
    CROSS_VENDOR,
    UNKNOWN_VENDOR,
    Decision,
    Generator,
    Judge,
    Vendor,
    recorded_co_generators,
    route_to,
)
from tipstaff.workspace.context import Context
from tipstaff.workspace.policy_shape import VENDORS
from tipstaff.workspace.trunk_policy import on_trunk

SCOPES = ("trivial", "minor", "standard", "major")
_ADD_AN_ENDPOINT = "add a server such as Ollama under judge.endpoints in the policy"
_DESCRIPTION = ("gate_type", "generator", "generator_model", "prompt", "profile", "artifact_kind")


class GateRequest(Struct, kw_only=True):
    """A caller's words, unchecked."""

    work: Submission
    team: str = ""
    stage: str = ""
    attempt: str = ""
    replace: bool = False
    witnessed: list[Generator] = []
    """Those whom logs or commits show at work on it, the main one first."""


def request_from(options: Mapping[str, Any]) -> GateRequest:
    """Builds a request from options, which the command line and the server call by the same names."""
    work = Submission(**{name: options[name] for name in Submission.__struct_fields__ if name in options})
    others = ("team", "stage", "attempt", "replace")
    return GateRequest(work=work, **{name: options[name] for name in others if name in options})


class Ruling(Struct):
    work: Submission
    decision: Decision

    def answer(self) -> dict[str, Any]:
        fields = msgspec.to_builtins(self.decision)
        return {name: value for name, value in fields.items() if name not in ("refusal", "fix")}


class Gatekeeper:
    def __init__(self, context: Context) -> None:
        self.context = on_trunk(context)
        """The work has no say in who judges it, nor in the sources that tell who wrote it."""
        self.settings = read_settings(self.context.policy)

    @cached_property
    def ignored_settings(self) -> list[str]:
        return ignored_settings(self.context, self.context.repo)

    @cached_property
    def rubrics(self) -> dict[str, Rubric]:
        return read_rubrics(self.context)

    @cached_property
    def vendors(self) -> list[Vendor]:
        return readiness(self.context, self.settings)

    def gate(self, request: GateRequest) -> Ruling:
        """Decides who may judge from this machine, and raises Refused if nobody may."""
        return self._decide(self._checked_work(request), ready_routes(self.vendors))

    def rubrics_of(self, ruling: Ruling) -> list[Rubric]:
        return [find_rubric(self.rubrics, it) for it in rubrics_for(self.settings, ruling.work, self.rubrics)]

    def record_verdict(
        self,
        request: GateRequest,
        judge: str,
        scores: Mapping[str, object],
        *,
        judge_model: str = "",
        outcome: str = "",
        critique: str = "",
    ) -> Event:
        """Checks a verdict that the caller got from a judge, and records it."""
        if not request.attempt.strip():
            raise BadInput("a verdict needs an attempt: any id for the work that was judged")
        numbers = checked_scores(scores)
        if outcome and normalized(outcome) not in OUTCOMES:
            raise BadInput(f"the outcome must be {' or '.join(OUTCOMES)}, not {outcome}")
        # The judge has answered, perhaps on another machine, so only a listed matrix limits who it was.
        routes = [it for it in self.settings.routes if it not in VENDORS]
        listed = self.settings.listed_routes
        ruling = self._decide(
            self._checked_work(request), [*(VENDORS if listed is None else listed), *routes]
        )
        judges = self.pick(ruling, judge)
        if not (chosen := judge_with(self.settings, judges, judge_model or judges[0].model)):
            models = " or ".join(model for it in judges for model in it.models)
            raise Refused(f"at this gate the {judges[0].vendor} judge is {models}, not {judge_model}")
        fields = self.verdict_fields(ruling, chosen, request.attempt, numbers, critique, request.replace)
        if fields["outcome"] == "pass" and (missing := fields.get("unscored")):
            rubrics = " and ".join(it.id for it in self.rubrics_of(ruling))
            raise Refused(
                f"a pass needs every dimension of {rubrics} scored; missing: {', '.join(missing)}",
                fix="score those too; `tipstaff judge rubric` explains each",
            )
        if outcome and normalized(outcome) != fields["outcome"]:
            earned = f"{fields['outcome']}: {fields['reason']}"
            raise Refused(f"the outcome {outcome} contradicts the scores, which give {earned}")
        return journal.record(self.context, [("judge.verdict", fields)])[0]

    def pick(self, ruling: Ruling, name: str) -> list[Judge]:
        """Picks the allowed judges of this endpoint or vendor, or with no name all of them."""
        judges = ruling.decision.allowed_judges
        if not name:
            return judges
        routes = self._routes_named(name)
        if found := [judge for judge in judges if judge.route in routes]:
            return found
        allowed = decide(self.settings, ruling.work).allowed_judges
        if any(judge.route in routes for judge in allowed):
            why = "; ".join(it.reason for it in self.vendors if it.route in routes and not it.ready)
            raise Refused(
                f"the gate does not allow {name} to judge this: it is not among the ready vendors ({why})",
                fix=how_to_set_up([it for it in self.vendors if it.route in routes]),
            )
        raise Refused(
            f"the gate does not allow {name} to judge this: {ruling.decision.reason}",
            fix=f"have {' or '.join(judge.endpoint or judge.vendor for judge in judges)} judge it",
        )

    def _routes_named(self, name: str) -> list[str]:
        settings = self.settings
        if endpoints := [route_to("", it) for it in settings.endpoints if normalized(it) == normalized(name)]:
            return endpoints
        # `gpt-5.5` belongs to a vendor too, but a model must not be dropped in silence.
        vendor = (not any(map(str.isdigit, name)) and known_vendor(name)) or name.strip().lower()
        if routes := [route for route, family in settings.routes.items() if family == vendor]:
            return routes
        known = list(dict.fromkeys([*settings.routes.values(), *settings.endpoints]))
        raise BadInput(f"the judge must be {' or '.join(known)}, not {name}{suggestion(name, known)}")

    def verdict_fields(
        self,
        ruling: Ruling,
        judge: Judge,
        attempt: str,
        scores: dict[str, float],
        critique: str,
        replace: bool,
    ) -> dict[str, Any]:
        work, rubrics = ruling.work, self.rubrics_of(ruling)
        rubric = joined(rubrics)
        outcome, reason = outcome_of(self.settings, rubric, scores)
        optional = {
            "rubric_ids": len(rubrics) > 1 and [it.id for it in rubrics],
            "endpoint": judge.endpoint,
            "co_generators": msgspec.to_builtins(list(work.co_generators)),
            "unknown_family": judge.tier == UNKNOWN_VENDOR,
            "critique": without_secrets(critique),
            "prompt": self._stored_prompt(work),
            "profile": work.profile,
            "artifact_kind": work.artifact_kind,
            "escalated": work.escalate,
            "scope": work.scope,
            "last_resort": work.last_resort,
            "degenerate": judge.degenerate,
            "replaces": replace,
            "unscored": [it.name for it in rubric.dimensions if look_up(scores, it.name) is None],
        }
        return {
            "attempt": attempt,
            "gate_type": work.gate_type,
            "generator": work.generator,
            "generator_model": work.generator_model,
            "judge": judge.vendor,
            "judge_model": judge.model,
            "cross_vendor": judge.tier == CROSS_VENDOR,
            "outcome": outcome,
            "reason": reason,
            "scores": scores,
            "rubric_id": rubric.id,
        } | {name: value for name, value in optional.items() if value}

    def _stored_prompt(self, work: Submission) -> str:
        """Returns what the ledger keeps. Of a composed prompt, that is the words that can raise a gate."""
        prompt, settings = without_secrets(work.prompt), self.settings
        lists = [settings.upgrade_words, *(it.upgrade_words for it in settings.profiles.values())]
        return listed_words(prompt, lists, settings.word_forms) if work.prompt_is_composed else prompt

    def _decide(self, work: Submission, ready: list[str]) -> Ruling:
        decision = decide(self.settings, work, self.rubrics, ready)
        if decision.refusal:
            own = {it.name for it in work.generators if decision.required_cross_vendor}
            others = [it for it in self.vendors if it.vendor not in own]
            fix = "; or ".join(filter(None, [how_to_set_up(others), _ADD_AN_ENDPOINT]))
            raise Refused(decision.refusal, fix=decision.fix or fix)
        return Ruling(work, decision)

    def _checked_work(self, request: GateRequest) -> Submission:
        work = self._with_stage(request) if request.team or request.stage else request.work
        if request.replace and request.attempt:
            work = self._as_judged_before(request.attempt, work)
        settings = self.settings
        if not work.gate_type or not (work.generator or request.witnessed):
            raise BadInput("give the gate type and the generator, or else a team and a stage")
        if look_up(settings.gates, work.gate_type) is None:
            hint = suggestion(work.gate_type, settings.gates)
            raise BadInput(
                f"the gate type must be one of {', '.join(settings.gates)}, not {work.gate_type}{hint}"
            )
        settings.check_profile(work.profile)
        if work.scope and normalized(work.scope) not in SCOPES:
            raise BadInput(f"the scope must be {' or '.join(SCOPES)}, not {work.scope}")
        if work.last_resort and not work.escalate:
            raise BadInput("a last resort is a reason to escalate", fix="add --escalate")
        others = [*request.witnessed, *work.co_generators]
        generator, *co_generators = generators_of(settings, work.generator, work.generator_model, others)
        earlier_outcome = None
        if work.last_resort and request.attempt:
            earlier = journal.latest_verdict(self.context, request.attempt, work.gate_type)
            earlier_outcome = normalized(earlier.get("outcome", ""))
        return structs.replace(
            work,
            gate_type=normalized(work.gate_type),
            generator=generator.name,
            generator_model=generator.model,
            co_generators=tuple(co_generators),
            scope=normalized(work.scope),
            earlier_outcome=earlier_outcome,
        )

    def _as_judged_before(self, attempt: str, work: Submission) -> Submission:
        """Fills in the work from the attempt's last verdict.

        A second verdict must not get an easier gate just because the prompt was not typed again.
        """
        earlier = journal.latest_verdict(self.context, attempt, work.gate_type)
        known = {name: str(earlier.get(name) or "") for name in _DESCRIPTION}
        known["generator"] = vendor_of(self.settings, known["generator"], known["generator_model"])
        known["raised_from"] = CODE if earlier.get("rubric_ids") else ""
        rubric = str(earlier.get("rubric_id") or "")
        # A hint stands alone, so a raised gate's own rubric is not passed on as one.
        is_gates_own = work.raised_from and rubric == look_up(self.settings.gate_rubrics, work.gate_type)
        known["rubric_hint"] = "" if known["raised_from"] or is_gates_own else rubric
        work = structs.replace(work, co_generators=recorded_co_generators(earlier))
        return structs.replace(work, **{name: getattr(work, name) or value for name, value in known.items()})

    def _with_stage(self, request: GateRequest) -> Submission:
        work = request.work
        if not request.team or not request.stage:
            raise BadInput("a team and a stage go together")
        stage = find_team(self.context, self.settings, request.team).stage(request.stage)
        if normalized(work.gate_type) not in ("", stage.gate_type):
            raise BadInput(f"stage {stage.kind} has the gate {stage.gate_type}, not {work.gate_type}")
        if work.generator and generators_of(self.settings, work.generator, "")[0].name != stage.generator:
            raise BadInput(f"stage {stage.kind} is generated by {stage.generator}, not {work.generator}")
        choice = choose_tier(self.settings, TierFlags(), stage.kind, stage, work.profile)
        return structs.replace(
            work,
            gate_type=stage.gate_type,
            generator=stage.generator,
            generator_model=work.generator_model or choice.model or "",
            artifact_kind=work.artifact_kind or stage.artifact_kind or stage.kind,
            rubric_hint=work.rubric_hint or stage.rubric,
            team_wants_cross_vendor=stage.judge_tier == CROSS_VENDOR,
            preferred_vendor=stage.judge_vendor,
            preferred_model=stage.judge_model,
        )


def judge_with(settings: JudgeSettings, judges: list[Judge], model: str) -> Judge | None:
    """Picks the first judge that may use this model, and leaves it that model alone."""
    for judge in judges:
        if found := next((it for it in judge.models if same_model(settings, model, it)), None):
            degenerate = judge.degenerate and found == judge.model
            return structs.replace(judge, model=found, fallback_models=[], degenerate=degenerate)
    return None
