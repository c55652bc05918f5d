"""What a gate decides, and verdicts and rankings with the facts that the rules judge them by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from tipstaff.model.finding import Finding, Level
from tipstaff.model.wording import few, shell_words

CROSS_VENDOR = "cross_vendor"
SAME_VENDOR = "same_vendor"
UNKNOWN_VENDOR = "unknown_vendor"
"""The tier of any judge of work whose model's family is not known."""


class Generator(Struct, frozen=True):
    """Who made a piece of work: a vendor or a tool, and its model where that is known."""

    name: str
    model: str = ""


def route_to(vendor: str, endpoint: str = "") -> str:
    """Names the way to a judge. An endpoint may have a vendor's name, and still is not its program."""
    return f"endpoint {endpoint}" if endpoint else vendor


class Judge(Struct):
    vendor: str
    model: str
    tier: str
    degenerate: bool = False
    """It is the generator's own model."""
    ready: bool = True
    endpoint: str = ""
    """Its name under `judge.endpoints`. Empty for the vendor's own program."""
    fallback_models: list[str] = []
    """Asked in turn if `model` is not served."""

    @property
    def models(self) -> list[str]:
        return [self.model, *self.fallback_models]

    @property
    def route(self) -> str:
        return route_to(self.vendor, self.endpoint)


class Decision(Struct):
    required_cross_vendor: bool
    base_tier: str
    upgraded: bool
    reason: str
    rubric_id: str | None
    allowed_judges: list[Judge]
    """First choice first."""
    degenerate: bool = False
    """The first choice is."""
    escalated: bool = False
    refusal: str = ""
    """Why no judge is allowed, if none is."""
    fix: str = ""


class Vendor(Struct):
    vendor: str
    ready: bool
    reason: str
    fix: str = ""
    endpoint: str = ""
    may_generate: bool = True
    """False if no verdict on a file and no team has this vendor as its generator."""

    @property
    def route(self) -> str:
        return route_to(self.vendor, self.endpoint)


class ConfigProblem(Struct):
    path: str
    line: int
    cause: str
    harmless: bool = False


class Verdict(Struct, kw_only=True):
    """As it was recorded."""

    attempt: str
    gate_type: str
    generator: str
    generator_model: str
    judge: str
    judge_model: str
    outcome: str
    scores: dict[str, float]
    prompt: str = ""
    profile: str = ""
    artifact_kind: str = ""
    rubric_id: str = ""
    escalated: bool = False
    scope: str = ""
    last_resort: bool = False
    replaces: bool = False
    """It withdraws the earlier verdicts on this attempt at this gate."""
    id: str = ""
    ts: str = ""
    source: str = "ledger"
    commit: str = ""
    """Set if the work was a branch."""
    co_generators: tuple[Generator, ...] = ()
    """Who else had a hand in the work."""
    rubric_ids: tuple[str, ...] = ()
    """Set if it was scored on more than `rubric_id`."""


class JudgedVerdict(Struct, kw_only=True):
    verdict: Verdict
    gate: Decision
    """What the gate says of the work, leaving readiness and escalation aside."""
    judge_vendor: str
    cross_vendor: bool
    own_model: bool
    """The judge's model is the generator's."""
    pinned_models: list[str]
    """Of the judge's vendor. Empty for a vendor that tipstaff pins nothing for."""
    pinned: bool
    escalation_refusal: str
    """Why the gate would not have escalated, if the verdict was."""
    unknown_family: bool = False
    """The work's family is not known, and may be the judge's."""


class ScoredVerdict(Struct):
    verdict: Verdict
    earned: str | None
    """The outcome that its scores give. None without scores."""
    why: str


class Ranking(Struct, kw_only=True):
    name: str
    event: dict[str, Any]
    candidates: list[str]
    seed: str | None
    ballots: int
    winner: str | None
    """None for a tie."""
    replayed_winners: list[str | None]
    """What replay gives: several where another tool's tie-break is not known."""
    replay_fault: str = ""
    """Why it cannot be replayed."""


def is_replacement(event: dict[str, Any]) -> bool:
    """Tells whether a verdict or a ranking withdraws the earlier ones. A ranking's flag may be text."""
    return str(event.get("replaces")).lower() in ("true", "yes", "1")


def recorded_co_generators(event: dict[str, Any]) -> tuple[Generator, ...]:
    listed = event.get("co_generators")
    entries = [it for it in listed if isinstance(it, dict)] if isinstance(listed, list) else []
    return tuple(Generator(str(it.get("name") or ""), str(it.get("model") or "")) for it in entries)


def by_attempt(
    kind: str, faults: Iterable[tuple[Verdict, str]], level: Level | None = None
) -> Iterator[Finding]:
    """Makes one finding for each attempt, from its verdicts at fault and what is wrong with each."""
    grouped: dict[str, list[tuple[Verdict, str]]] = defaultdict(list)
    for verdict, cause in faults:
        grouped[verdict.attempt].append((verdict, cause))
    for attempt, group in grouped.items():
        first = group[0][0]
        options = shell_words(f"--attempt={attempt}", f"--gate-type={first.gate_type}")
        start = "on its branch, tipstaff judge run" if first.commit else "tipstaff judge run FILE"
        yield Finding(
            kind=kind,
            subject=attempt,
            message=few(dict.fromkeys(cause for _, cause in group)),
            fix=f"judge it again: {start} --replace {options}"
            if first.source == "ledger"
            else f"retract it in {first.source}, and judge it again",
            evidence={"verdicts": [_evidence(verdict, cause) for verdict, cause in group]},
            level=level,
        )


def _evidence(verdict: Verdict, cause: str) -> dict[str, Any]:
    """Gives a verdict's fields without the prompt, which may be long, or private."""
    fields = (name for name in verdict.__struct_fields__ if name != "prompt")
    return {name: getattr(verdict, name) for name in fields} | {"cause": cause}
