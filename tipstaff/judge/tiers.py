"""Chooses the Claude tier that generates a stage. Pure."""

from msgspec import Struct

from tipstaff.errors import BadInput, Refused, suggestion
from tipstaff.judge.identity import tier_of
from tipstaff.judge.settings import GateProfile, JudgeSettings, look_up
from tipstaff.judge.teams import Stage


class TierPrice(Struct):
    """Dollars a million tokens."""

    input: float
    output: float
    placeholder: bool = False


class TierChoice(Struct, kw_only=True):
    stage: str | None = None
    generator: str = "claude"
    tier: str | None
    model: str | None
    on_ladder: bool = False
    price: TierPrice | None = None
    reason: str = ""


class TierFlags(Struct, kw_only=True):
    """What a caller may ask for. None of it reaches or leaves a tier that is off the ladder."""

    tier: str = ""
    shift: int = 0
    cap: str = ""
    floor: str = ""


def choose_tier(
    settings: JudgeSettings, flags: TierFlags, kind: str = "", stage: Stage | None = None, profile: str = ""
) -> TierChoice:
    start = _ladder_position(settings, "--tier", flags.tier, settings.ladder.index(settings.default_tier))
    cap = _ladder_position(settings, "--tier-cap", flags.cap, len(settings.ladder) - 1)
    floor = _ladder_position(settings, "--tier-floor", flags.floor, 0)
    if floor > cap:
        raise BadInput(f"--tier-floor {flags.floor} is above --tier-cap {flags.cap}")
    if stage and stage.generator != "claude":
        model = stage.generator_model or None
        return TierChoice(
            stage=kind, generator=stage.generator, tier=None, model=model, reason="tiers are Claude's"
        )
    overrides = (settings.profile(profile) or GateProfile()).model_tier_policy.per_stage_override
    if name := (look_up(overrides, kind) or "").lower():
        reason = f"from profile {profile}"
    elif stage and (name := stage.model_tier or tier_of(settings, stage.generator_model) or ""):
        reason = "from the team"
    else:
        name, reason = settings.ladder[start], "from --tier" if flags.tier else "the default"
    if name not in settings.ladder:
        return _tier_choice(
            settings, name, f"{reason}; off the ladder, so no shift, cap or floor moves it", kind
        )
    moved = settings.ladder[max(floor, min(cap, settings.ladder.index(name) + flags.shift))]
    return _tier_choice(
        settings, moved, reason if moved == name else f"{name} ({reason}), moved by the flags", kind
    )


def every_tier(settings: JudgeSettings) -> list[TierChoice]:
    others = [name for name in settings.tiers if name not in settings.ladder]
    return [
        *(
            _tier_choice(settings, name, "the default" if name == settings.default_tier else "")
            for name in settings.ladder
        ),
        *(
            _tier_choice(settings, name, "off the ladder: only a team or a profile selects it")
            for name in others
        ),
    ]


def _tier_choice(settings: JudgeSettings, name: str, reason: str, kind: str = "") -> TierChoice:
    tier = settings.tiers[name]
    price = TierPrice(tier.price[0], tier.price[1]) if tier.price else None
    if not price and (guess := tier.placeholder_price) and (basis := settings.tiers[guess.tier].price):
        price = TierPrice(basis[0] * guess.times, basis[1] * guess.times, placeholder=True)
    on_ladder = name in settings.ladder
    return TierChoice(
        stage=kind or None, tier=name, model=tier.model, on_ladder=on_ladder, price=price, reason=reason
    )


def _ladder_position(settings: JudgeSettings, flag: str, given: str, default: int) -> int:
    name = given.strip().lower()
    if not name:
        return default
    if name in settings.ladder:
        return settings.ladder.index(name)
    if name in settings.tiers:
        raise Refused(
            f"{flag} {name}: {name} is off the ladder, and no flag selects it",
            fix="set a team's generator.model_tier, or a profile's model_tier_policy.per_stage_override",
        )
    raise BadInput(
        f"{flag} must be {' or '.join(settings.ladder)}, not {given}{suggestion(name, settings.ladder)}"
    )
