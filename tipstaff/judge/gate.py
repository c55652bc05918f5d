"""The one decision: who may judge this work. Pure; the command line, the server and the rules share it."""

from collections.abc import Collection, Iterator

from msgspec import Struct, structs

from tipstaff.judge.identity import same_model, tier_of
from tipstaff.judge.tables import NO_RUBRIC, Profile, Tables, look_up, plain
from tipstaff.judge.words import find_word
from tipstaff.model.judge import CROSS_VENDOR, SAME_VENDOR, Decision, Judge
from tipstaff.workspace.judge_shape import VENDORS

ESCALATION_VENDOR = "codex"


class Submission(Struct, kw_only=True):
    """What stands at a gate."""

    gate_type: str
    generator: str
    generator_model: str = ""
    prompt: str = ""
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


def decide(
    tables: Tables, work: Submission, rubrics: Collection[str] = (), ready: Collection[str] = VENDORS
) -> Decision:
    profile = tables.profile(work.profile) or Profile()
    base = look_up(tables.gates, work.gate_type) or SAME_VENDOR
    upgrades = list(_upgrades(tables, work, profile))
    cross = base == CROSS_VENDOR or bool(upgrades)
    reasons = [f"a {work.gate_type} gate needs a judge from another vendor"] if base == CROSS_VENDOR else []
    reasons = reasons + upgrades or [f"a {work.gate_type} gate may be judged by the generator's vendor"]
    decision = Decision(
        required_cross_vendor=cross,
        base_tier=base,
        upgraded=cross and base != CROSS_VENDOR,
        reason="; ".join(reasons),
        rubric_id=_rubric(tables, work, profile, rubrics),
        allowed_judges=[],
    )
    own = None if cross else _own_judge(tables, work)
    others = [_other_judge(tables, vendor) for vendor in tables.other_vendors.get(work.generator, VENDORS)]
    judges = sorted([own, *others] if own else others, key=lambda it: it.vendor != work.preferred_vendor)
    if work.escalate:
        if refusal := _escalation_refusal(tables, work, decision):
            return structs.replace(decision, refusal=refusal, fix="leave out --escalate")
        tier = SAME_VENDOR if work.generator == ESCALATION_VENDOR else CROSS_VENDOR
        own, judges = None, [Judge(ESCALATION_VENDOR, tables.escalation.model, tier)]
        decision.escalated = True
    _admit_ready(decision, judges, own, ready)
    decision.reason = "; ".join([decision.reason, *_remarks(tables, work, decision, rubrics)])
    return decision


def pinned_models(tables: Tables, vendor: str) -> list[str]:
    if vendor == "claude":
        return [tables.tiers[name].model for name in tables.ladder]
    if vendor == ESCALATION_VENDOR:
        return [tables.models[vendor], tables.escalation.model]
    return [tables.models[vendor]] if vendor in tables.models else []


def _upgrades(tables: Tables, work: Submission, profile: Profile) -> Iterator[str]:
    if found := find_word(work.prompt, tables.upgrade_words, tables.word_forms):
        yield f"the prompt has the word {_named(*found)}"
    if profile.upgrade_all:
        yield f"profile {work.profile} needs another vendor at every gate"
    elif found := find_word(f"{work.prompt}\0{work.artifact_kind}", profile.upgrade_words, tables.word_forms):
        yield f"profile {work.profile} needs another vendor for work that touches {_named(*found)}"
    pinned = tables.models["codex"]
    if work.generator == "codex" and not work.generator_model.strip():
        yield f"the generator's model is unstated, and may be the Codex judge's own, {pinned}"
    elif work.generator == "codex" and same_model(tables, work.generator_model, pinned):
        yield f"the Codex judge is pinned to {pinned}, the generator's own model"
    tier = tier_of(tables, work.generator_model)
    if work.generator == "claude" and tier and tier not in tables.ladder:
        yield f"work by {tables.tiers[tier].model} is always judged by another vendor"
    if work.team_wants_cross_vendor:
        yield "the team asks for another vendor"


def _named(word: str, spelling: str) -> str:
    word = word.removesuffix("*")
    return word if spelling.lower() == word else f'{word} ("{spelling}")'


def _own_judge(tables: Tables, work: Submission) -> Judge | None:
    if work.generator == "claude":
        tier = tables.tiers[tier_of(tables, work.generator_model) or tables.default_tier]
        return Judge("claude", tables.tiers[tier.judge].model, SAME_VENDOR)
    if model := tables.models.get(work.generator):
        degenerate = same_model(tables, work.generator_model.strip() or model, model)
        return Judge(work.generator, model, SAME_VENDOR, degenerate)
    return None


def _other_judge(tables: Tables, vendor: str) -> Judge:
    pin = tables.models[vendor]
    return Judge(vendor, tables.tiers[pin].model if vendor == "claude" else pin, CROSS_VENDOR)


def _escalation_refusal(tables: Tables, work: Submission, decision: Decision) -> str:
    model, gates = tables.escalation.model, tables.escalation.gates
    if not (plain(work.scope) == "major" and plain(work.gate_type) in map(plain, gates)):
        if not work.last_resort:
            return (
                f"escalation to {model} needs scope major on a {' or '.join(gates)} gate,"
                " or to be the last resort after the retries ended in revise"
            )
        if work.earlier_outcome not in (None, "revise"):
            seen = f"latest verdict is {work.earlier_outcome}" if work.earlier_outcome else "has no verdict"
            whose = "the attempt's" if work.earlier_outcome else "the attempt"
            return f"escalation to {model} is a last resort only after revise, and {whose} {seen}"
    if work.generator == ESCALATION_VENDOR and decision.required_cross_vendor:
        return f"escalation to {model} would have Codex judge Codex's work, but {decision.reason}"
    if same_model(tables, work.generator_model, model):
        return f"escalation would have {model} judge its own work"
    return ""


def _admit_ready(decision: Decision, judges: list[Judge], own: Judge | None, ready: Collection[str]) -> None:
    allowed = [judge for judge in judges if judge.vendor in ready]
    if decision.required_cross_vendor and len(ready) < 2:
        have = f"only {next(iter(ready))} is" if ready else "none is"
        decision.refusal = f"{decision.reason}; that takes two ready vendors, and {have} ready"
    elif not allowed and not own:
        wanted = " or ".join(judge.vendor for judge in judges) or "another vendor"
        decision.refusal = f"this gate needs a judge from {wanted}, which is not ready"
    else:
        # The vendor that did the work can judge it too, wherever it ran, even if not from here.
        decision.allowed_judges = allowed or [structs.replace(it, ready=False) for it in judges if it is own]
        decision.degenerate = decision.allowed_judges[0].degenerate


def _remarks(tables: Tables, work: Submission, decision: Decision, rubrics: Collection[str]) -> Iterator[str]:
    if decision.escalated:
        yield f"escalated to {tables.escalation.model}"
    for judge in decision.allowed_judges:
        if judge.degenerate:
            yield f"degenerate: {judge.model} {'would' if work.generator_model else 'may'} judge its own work"
        elif judge.vendor == work.generator == "claude" and not work.generator_model.strip():
            yield f"the generator's model is unstated, and taken to be {tables.default_tier}"
    if work.rubric_hint and not known_rubric(work.rubric_hint, rubrics):
        yield f"the hint {work.rubric_hint} is no known rubric, and was left aside"


def known_rubric(name: str, rubrics: Collection[str]) -> str | None:
    """The id that a name stands for. Without `@version`, it is the newest."""
    wanted = name.strip().lower()
    found = [known for known in rubrics if wanted in (known.lower(), known.lower().partition("@")[0])]
    return max(found, key=lambda known: (known.lower() == wanted, len(known), known), default=None)


def _rubric(tables: Tables, work: Submission, profile: Profile, rubrics: Collection[str]) -> str | None:
    chosen = (
        known_rubric(work.rubric_hint, rubrics)
        or look_up(tables.artifact_rubrics, work.artifact_kind)
        or look_up(profile.rubrics, work.gate_type)
        or look_up(tables.gate_rubrics, work.gate_type)
    )
    return None if chosen == NO_RUBRIC else chosen
