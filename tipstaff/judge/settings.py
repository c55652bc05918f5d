"""The `judge:` section of the policy, typed."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TypeVar

import msgspec
from msgspec import Struct

from tipstaff.errors import BadInput, Invalid, ParseError, Skip, suggestion
from tipstaff.judge.families import HUMAN, known_vendor, model_family, near_miss, words_of
from tipstaff.model.judge import route_to
from tipstaff.model.policy import Policy
from tipstaff.workspace.policy_shape import VENDORS

T = TypeVar("T")

NO_RUBRIC = "none"


class PlaceholderPrice(Struct):
    tier: str = ""
    times: float = 1


class Tier(Struct):
    model: str = ""
    judge: str = ""
    price: list[float] = []
    placeholder_price: PlaceholderPrice | None = None


class TierPolicy(Struct):
    per_stage_override: dict[str, str] = {}


class GateProfile(Struct):
    upgrade_all: bool = False
    upgrade_words: list[str] = []
    rubrics: dict[str, str] = {}
    model_tier_policy: TierPolicy = msgspec.field(default_factory=TierPolicy)


class Escalation(Struct):
    model: str
    gates: list[str]


class Endpoint(Struct):
    url: str
    model: str
    vendor: str = ""
    key_variable: str = ""

    @property
    def family(self) -> str:
        """Gives the vendor.

        The model's own name outranks `vendor`: Claude behind a gateway is still Claude.
        """
        return model_family(self.model) or known_vendor(self.vendor) or self.vendor.strip().lower()


class JudgeSettings(Struct):
    vendors: list[str]
    gates: dict[str, str]
    upgrade_words: list[str]
    security_words: list[str]
    word_forms: dict[str, list[str]]
    other_vendors: dict[str, list[str]]
    models: dict[str, list[str]]
    endpoints: dict[str, Endpoint]
    pair_programmer_models: list[str]
    escalation: Escalation
    ladder: list[str]
    default_tier: str
    tiers: dict[str, Tier]
    profiles: dict[str, GateProfile]
    gate_rubrics: dict[str, str]
    artifact_rubrics: dict[str, str]
    fallback_rubric: str
    pass_score: float
    minimum_score: float
    ballots: int
    max_input_bytes: int
    timeout_seconds: float
    probe_timeout_seconds: float

    @property
    def listed_routes(self) -> list[str] | None:
        """Lists what `judge.vendors` says is ready, or None if that is to be found out."""
        listed = [normalized(name) for name in self.vendors]
        if listed == ["auto"]:
            return None
        endpoints = (
            name
            for name, it in self.endpoints.items()
            if {normalized(name), normalized(it.family)} & {*listed}
        )
        return [*(name for name in VENDORS if name in listed), *(route_to("", name) for name in endpoints)]

    @property
    def routes(self) -> dict[str, str]:
        """Gives every way to a judge, with its vendor."""
        endpoints = {route_to("", name): it.family for name, it in self.endpoints.items()}
        return {name: name for name in VENDORS} | endpoints

    def profile(self, name: str) -> GateProfile | None:
        """Finds the profile of this name, or else the one that it is a variant of."""
        parts = normalized(name).split("_")
        names = ("_".join(parts[:length]) for length in range(len(parts), 0, -1))
        return next((found for name in names if (found := look_up(self.profiles, name)) is not None), None)

    def check_profile(self, name: str) -> None:
        """Refuses an unknown profile, so that a misspelt `enterprise` does not upgrade nothing."""
        if name and self.profile(name) is None:
            raise BadInput(
                f"there is no profile {name}{suggestion(name, self.profiles)}",
                fix="name one of judge.profiles in the policy, or add it there",
            )


@lru_cache(maxsize=1024)
def normalized(name: str) -> str:
    """Turns `Code-Style` into `code_style`."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def look_up(table: Mapping[str, T], name: str) -> T | None:
    """Finds a name however it is spelt. A repository's keys come after the shipped ones, and win."""
    if not (wanted := normalized(name)):
        return None
    return next((table[key] for key in reversed(list(table)) if normalized(key) == wanted), None)


def unchecked_settings(policy: Policy) -> JudgeSettings:
    return msgspec.convert(policy["judge"], JudgeSettings)


def read_settings(policy: Policy) -> JudgeSettings:
    settings = unchecked_settings(policy)
    if problems := [error_at_key(policy, key, cause) for key, cause in contradictions(settings)]:
        raise Invalid("; ".join(problem.message for problem in problems), fix=f"edit {policy.path}")
    return settings


def settings_for_rules(policy: Policy) -> JudgeSettings:
    """Reads the settings, or skips the rule if they contradict each other: one rule blocks on that."""
    try:
        return read_settings(policy)
    except Invalid:
        raise Skip(
            "not checked: the trunk's judge keys are invalid; see judge-config-invalid there"
        ) from None


def error_at_key(policy: Policy, key: str, cause: str) -> ParseError:
    """Makes an error at the line that set the key, or else at another of the `judge:` keys."""
    origins = [
        at
        for start in (f"judge.{key}", "judge.")
        for name, at in policy.origins.items()
        if name.startswith(start)
    ]
    line = int(origins[0].rpartition(":")[2]) if origins else 1
    return ParseError(f"judge.{key} {cause}", line, policy.path)


def contradictions(settings: JudgeSettings) -> Iterator[tuple[str, str]]:
    """Yields each key that has the right shape but does not fit the others, and why."""
    yield from _judge_faults(settings)
    if settings.minimum_score > settings.pass_score:
        yield "minimum_score", "is above judge.pass_score"
    for key, name in _tier_references(settings):
        if name not in settings.tiers:
            yield key, f"names {name}, which is no tier{suggestion(name, settings.tiers)}"
    claudes = (("models.claude", name) for name in settings.models["claude"])
    for key, name in (("default_tier", settings.default_tier), *claudes):
        if any(it in settings.tiers and it not in settings.ladder for it in (name, *words_of(name))):
            yield key, f"names {name}, which is off the ladder"
    for name, tier in settings.tiers.items():
        yield from _tier_faults(settings, name, tier)
    gate_names = {"escalation.gates": settings.escalation.gates, "gate_rubrics": list(settings.gate_rubrics)}
    gate_names |= {f"profiles.{name}.rubrics": list(it.rubrics) for name, it in settings.profiles.items()}
    for key, names in gate_names.items():
        for name in names:
            if look_up(settings.gates, name) is None:
                yield key, f"names {name}, which is no gate type{suggestion(name, settings.gates)}"


def _judge_faults(settings: JudgeSettings) -> Iterator[tuple[str, str]]:
    if "auto" in map(normalized, settings.vendors) and len(settings.vendors) > 1:
        yield "vendors", "is either auto or a list of vendors"
    known = [normalized(name) for name in ("auto", *settings.routes.values(), *settings.endpoints)]
    for name in settings.vendors:
        if normalized(name) not in known:
            yield "vendors", f"names {name}, which is no vendor or endpoint{suggestion(name, known)}"
    yield from ((f"models.{name}", "is empty") for name, models in settings.models.items() if not models)
    for name, endpoint in settings.endpoints.items():
        if not re.match(r"(?i)\s*https?://[^\s/]", endpoint.url):
            yield f"endpoints.{name}.url", "must be an http or https URL, such as http://localhost:11434/v1"
        if not endpoint.model.strip():
            yield f"endpoints.{name}.model", "is empty"
        elif endpoint.family in ("", HUMAN):
            yield f"endpoints.{name}", f"needs a vendor: whose model is {endpoint.model}?"
        elif not model_family(endpoint.model) and (hint := near_miss(endpoint.vendor)):
            yield f"endpoints.{name}.vendor", f"is {endpoint.vendor}{hint}"


def _tier_references(settings: JudgeSettings) -> Iterator[tuple[str, str]]:
    yield "default_tier", settings.default_tier
    yield from (("models.claude", it) for it in settings.models["claude"] if not re.search(r"\d", it))
    yield from (("ladder", name) for name in settings.ladder)
    for name, tier in settings.tiers.items():
        if tier.judge:
            yield f"tiers.{name}.judge", tier.judge
        if tier.placeholder_price:
            yield f"tiers.{name}.placeholder_price", tier.placeholder_price.tier
    for name, profile in settings.profiles.items():
        for stage, chosen in profile.model_tier_policy.per_stage_override.items():
            yield f"profiles.{name}.model_tier_policy.per_stage_override.{stage}", chosen.lower()


def _tier_faults(settings: JudgeSettings, name: str, tier: Tier) -> Iterator[tuple[str, str]]:
    judge = settings.tiers.get(tier.judge)
    if not tier.model:
        yield f"tiers.{name}", "has no model"
    if len(tier.price) not in (0, 2):
        yield f"tiers.{name}.price", "must be two numbers, for input and output"
    if name in settings.ladder and not tier.judge:
        yield "ladder", f"holds {name}, which only another vendor may judge"
    elif name not in settings.ladder and tier.judge:
        yield f"tiers.{name}.judge", f"asks Claude to judge {name}; off the ladder, only another vendor may"
    elif judge and judge.model == tier.model:
        yield f"tiers.{name}.judge", f"lets {tier.model} judge its own work"
    elif judge and tier.judge not in settings.ladder:
        yield f"tiers.{name}.judge", f"names {tier.judge}, which is off the ladder"
