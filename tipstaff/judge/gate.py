"""The one decision: who may judge this work. Pure; the command line, the server and the rules share it."""

from collections.abc import Collection, Iterator

from msgspec import Struct, structs

from tipstaff.judge.families import HUMAN
from tipstaff.judge.identity import family_of, model_id, same_model, tier_of, vendor_of_model
from tipstaff.judge.settings import NO_RUBRIC, GateProfile, JudgeSettings, look_up, normalized
from tipstaff.judge.words import find_word, named_word
from tipstaff.model.judge import CROSS_VENDOR, SAME_VENDOR, UNKNOWN_VENDOR, Decision, Generator, Judge
from tipstaff.workspace.policy_shape import VENDORS

CODE, SECURITY = "code", "security"
ESCALATION_VENDOR = "codex"


class Submission(Struct, kw_only=True):
    """What stands at a gate."""

    gate_type: str
    generator: str
    generator_model: str = ""
    prompt: str = ""
    prompt_is_composed: bool = False
    """It was taken from commits or a task, so nobody chose to have it stored."""
    profile: str = ""
    artifact_kind: str = ""
    rubric_hint: str = ""
    escalate: bool = False
    scope: str = ""
    last_resort: bool = False
    earlier_outcome: str | None = None
    """Of the attempt's latest verdict. None where that cannot be known, and empty if it has none."""
    team_wants_cross_vendor: bool = False
    preferred_vendor: str = ""
    preferred_model: str = ""
    co_generators: tuple[Generator, ...] = ()
    raised_from: str = ""
    """The gate at which it would stand but for a word in it. That one's rubric is scored too."""
    judged_by: str = ""
    """The judge's model, where the work has been judged already."""

    @property
    def generators(self) -> list[Generator]:
        return [Generator(self.generator, self.generator_model), *self.co_generators]


def decide(
    settings: JudgeSettings,
    work: Submission,
    rubrics: Collection[str] = (),
    ready: Collection[str] | None = None,
) -> Decision:
    """Decides who may judge the work. `ready` holds the routes that can be asked. By default all can."""
    profile = settings.profile(work.profile) or GateProfile()
    base = look_up(settings.gates, work.gate_type) or SAME_VENDOR
    upgrades = list(_upgrades(settings, work, profile))
    cross = base == CROSS_VENDOR or bool(upgrades)
    reasons = [f"a {work.gate_type} gate needs a judge from another vendor"] if base == CROSS_VENDOR else []
    reasons = reasons + upgrades or [f"a {work.gate_type} gate may be judged by the generator's vendor"]
    decision = Decision(
        required_cross_vendor=cross,
        base_tier=base,
        upgraded=cross and base != CROSS_VENDOR,
        reason="; ".join(reasons),
        rubric_id=_rubric(settings, work, profile, rubrics),
        allowed_judges=[],
    )
    if work.escalate:
        if refusal := _escalation_refusal(settings, work, decision):
            return structs.replace(decision, refusal=refusal, fix="leave out --escalate")
        decision.escalated = True
    judges = [it for it in _judges(settings, work) if not (cross and it.tier == SAME_VENDOR)]
    judges.sort(key=lambda it: it.vendor != work.preferred_vendor)
    _allow_ready_judges(settings, work, decision, judges, settings.routes if ready is None else ready)
    decision.reason = "; ".join([decision.reason, *_remarks(settings, work, decision, rubrics)])
    return decision


def pinned_models(settings: JudgeSettings, vendor: str) -> list[str]:
    names = [*(settings.ladder if vendor == "claude" else ()), *settings.models.get(vendor, ())]
    names += [settings.escalation.model] if vendor == ESCALATION_VENDOR else []
    names += [endpoint.model for endpoint in settings.endpoints.values() if endpoint.family == vendor]
    return list(dict.fromkeys(model_id(settings, name) for name in names))


def tier_between(settings: JudgeSettings, work: Submission, vendor: str, model: str) -> str:
    """Tells whether a judge's vendor had a hand in the work, had none, or that is unknown."""
    if {vendor, vendor_of_model(settings, model)} & (set(_vendors(settings, work)) - {HUMAN}):
        return SAME_VENDOR
    return UNKNOWN_VENDOR if _unknown(settings, work) else CROSS_VENDOR


def made_by(settings: JudgeSettings, work: Submission, model: str) -> bool:
    return any(same_model(settings, it.model, model) for it in work.generators)


def _vendors(settings: JudgeSettings, work: Submission) -> list[str]:
    names = (name for it in work.generators for name in (it.name, vendor_of_model(settings, it.model)))
    return list(dict.fromkeys(filter(None, names)))


def _unknown(settings: JudgeSettings, work: Submission) -> list[str]:
    return [it.model or it.name for it in work.generators if not family_of(settings, it.name, it.model)]


def _upgrades(settings: JudgeSettings, work: Submission, profile: GateProfile) -> Iterator[str]:
    if found := find_word(work.prompt, settings.upgrade_words, settings.word_forms):
        yield f"the prompt has the word {named_word(*found)}"
    if profile.upgrade_all:
        yield f"profile {work.profile} needs another vendor at every gate"
    elif found := find_word(
        f"{work.prompt}\0{work.artifact_kind}", profile.upgrade_words, settings.word_forms
    ):
        yield f"profile {work.profile} needs another vendor for work that touches {named_word(*found)}"
    if len(vendors := list(dict.fromkeys(it.name for it in work.generators if it.name != HUMAN))) > 1:
        yield f"{' and '.join(vendors)} wrote it, so the judge is none of them"
    first = settings.models["codex"][0]
    pinned = work.judged_by or first
    if any(it.name == "codex" and not it.model.strip() for it in work.generators):
        yield f"the generator's model is unstated, and may be the Codex judge's own, {first}"
    elif "codex" in vendors and made_by(settings, work, pinned):
        yield f"the Codex judge is pinned to {pinned}, the generator's own model"
    for tier in dict.fromkeys(tier_of(settings, it.model) for it in work.generators if it.name == "claude"):
        if tier and tier not in settings.ladder:
            yield f"work by {settings.tiers[tier].model} is always judged by another vendor"
    if work.team_wants_cross_vendor:
        yield "the team asks for another vendor"


def _judges(settings: JudgeSettings, work: Submission) -> Iterator[Judge]:
    """Yields the judges, best first: the generator's own vendor, the other programs, then the endpoints."""
    own = [work.generator] if work.generator in VENDORS else []
    programs = [*own, *settings.other_vendors.get(work.generator, VENDORS)]
    for vendor in [ESCALATION_VENDOR] if work.escalate else programs:
        if models := _models(settings, work, vendor):
            tier = tier_between(settings, work, vendor, models[0])
            # A list may hold another family's model, for a program that is pointed at a gateway.
            others = [it for it in models[1:] if tier_between(settings, work, vendor, it) == tier]
            unstated = vendor == work.generator == "gemini" and not work.generator_model.strip()
            yield Judge(
                vendor, models[0], tier, unstated or made_by(settings, work, models[0]), True, "", others
            )
    for name, it in settings.endpoints.items():
        if is_escalation(settings, it.model) == work.escalate and not made_by(settings, work, it.model):
            yield Judge(it.family, it.model, tier_between(settings, work, it.family, it.model), endpoint=name)


def _models(settings: JudgeSettings, work: Submission, vendor: str) -> list[str]:
    if work.escalate:
        return [settings.escalation.model]
    models = [model_id(settings, name) for name in settings.models[vendor]]
    if vendor == work.generator == "claude":
        judge = settings.tiers[tier_of(settings, work.generator_model) or settings.default_tier].judge
        models = (
            [model_id(settings, judge), *(it for it in models if tier_of(settings, it) == judge)]
            if judge
            else []
        )
    # Only Gemini's first pin may judge its own work, and the decision then says so.
    kept = models[:1] if vendor == "gemini" else []
    kept += [it for it in models if not made_by(settings, work, it) and not is_escalation(settings, it)]
    return sorted(dict.fromkeys(kept), key=lambda it: not same_model(settings, work.preferred_model, it))


def is_escalation(settings: JudgeSettings, model: str) -> bool:
    """Tells whether it is the escalation model.

    A policy that makes it Codex's first pin has made it an ordinary judge.
    """
    return (
        same_model(settings, model, settings.escalation.model)
        and model != settings.models[ESCALATION_VENDOR][0]
    )


def _escalation_refusal(settings: JudgeSettings, work: Submission, decision: Decision) -> str:
    model, gates = settings.escalation.model, settings.escalation.gates
    if not (normalized(work.scope) == "major" and normalized(work.gate_type) in map(normalized, gates)):
        if not work.last_resort:
            return (
                f"escalation to {model} needs scope major on a {' or '.join(gates)} gate,"
                " or to be the last resort after the retries ended in revise"
            )
        if work.earlier_outcome not in (None, "revise"):
            seen = f"latest verdict is {work.earlier_outcome}" if work.earlier_outcome else "has no verdict"
            whose = "the attempt's" if work.earlier_outcome else "the attempt"
            return f"escalation to {model} is a last resort only after revise, and {whose} {seen}"
    if ESCALATION_VENDOR in _vendors(settings, work) and decision.required_cross_vendor:
        return f"escalation to {model} would have Codex judge Codex's work, but {decision.reason}"
    if made_by(settings, work, model):
        return f"escalation would have {model} judge its own work"
    return ""


def _allow_ready_judges(
    settings: JudgeSettings, work: Submission, decision: Decision, judges: list[Judge], ready: Collection[str]
) -> None:
    allowed = [judge for judge in judges if judge.route in ready]
    # The vendor that did the work can judge it too, wherever it ran, even if not from here.
    own = [it for it in judges if it.route == work.generator and not decision.escalated]
    if not allowed and not own:
        wanted = " or ".join(judge.route for judge in judges)
        vendors = " and ".join(dict.fromkeys(settings.routes[route] for route in ready))
        have = f"only {vendors} {'are' if ' and ' in vendors else 'is'}" if vendors else "none is"
        decision.refusal = f"{decision.reason}; that takes {wanted}, and {have} ready"
        if not wanted:
            decision.refusal = f"{decision.reason}; that leaves no judge"
            decision.fix = "add a model of another family under judge.endpoints in the policy"
    else:
        decision.allowed_judges = allowed or [structs.replace(own[0], ready=False)]
        decision.degenerate = decision.allowed_judges[0].degenerate


def _remarks(
    settings: JudgeSettings, work: Submission, decision: Decision, rubrics: Collection[str]
) -> Iterator[str]:
    if decision.escalated:
        yield f"escalated to {settings.escalation.model}"
    for judge in decision.allowed_judges:
        if judge.degenerate:
            yield f"degenerate: {judge.model} {'would' if work.generator_model else 'may'} judge its own work"
        elif judge.vendor == work.generator == "claude" and not work.generator_model.strip():
            yield f"the generator's model is unstated, and taken to be {settings.default_tier}"
    if unknown := _unknown(settings, work):
        yield f"the family of {unknown[0]} is unknown, so no judge of it counts as another vendor"
    if work.rubric_hint and not known_rubric(work.rubric_hint, rubrics):
        yield f"the hint {work.rubric_hint} is no known rubric, and was left aside"


def known_rubric(name: str, rubrics: Collection[str]) -> str | None:
    """Gives the id that a name stands for. Without `@version`, it is the newest."""
    wanted = name.strip().lower()
    found = [known for known in rubrics if wanted in (known.lower(), known.lower().partition("@")[0])]
    return max(found, key=lambda known: (known.lower() == wanted, len(known), known), default=None)


def rubrics_for(settings: JudgeSettings, work: Submission, rubrics: Collection[str]) -> list[str]:
    """Names the rubrics that the work is scored on, its own gate's last."""
    profile = settings.profile(work.profile) or GateProfile()
    gates = filter(None, (work.raised_from, work.gate_type))
    chosen = (_rubric(settings, structs.replace(work, gate_type=it), profile, rubrics) for it in gates)
    names = (name or settings.fallback_rubric for name in chosen)
    return list(dict.fromkeys(known_rubric(name, rubrics) or name for name in names))


def _rubric(
    settings: JudgeSettings, work: Submission, profile: GateProfile, rubrics: Collection[str]
) -> str | None:
    chosen = (
        known_rubric(work.rubric_hint, rubrics)
        or look_up(settings.artifact_rubrics, work.artifact_kind)
        or look_up(profile.rubrics, work.gate_type)
        or look_up(settings.gate_rubrics, work.gate_type)
    )
    return None if chosen == NO_RUBRIC else chosen
