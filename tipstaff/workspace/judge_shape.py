"""The shapes of the `judge:` keys that their defaults do not give away."""

from tipstaff.formats.shape import COUNT, FLAG, TEXT, Shape, list_of, map_of, one_of, section

VENDORS = ("codex", "gemini", "claude")
SCORE: Shape = {"type": "number", "minimum": 0, "maximum": 1}

# It becomes a program's argument, so it must not look like a flag.
_MODEL = TEXT | {"pattern": r"^\w[\w.:/@\[\]-]*\Z", "description": "a model id"}
_WORDS = list_of(TEXT | {"pattern": r"^[^\W\d_]+([ _-][^\W\d_]+)*\*?\Z", "description": "a word of letters"})
_AMOUNT: Shape = {"type": "number", "minimum": 0}
_TIER = section(
    {
        "model": _MODEL,
        "judge": TEXT,
        "price": list_of(_AMOUNT),
        "placeholder_price": section({"tier": TEXT, "times": _AMOUNT}),
    }
)
_PROFILE = section(
    {
        "upgrade_all": FLAG,
        "upgrade_words": _WORDS,
        "rubrics": map_of(TEXT),
        "model_tier_policy": section({"per_stage_override": map_of(TEXT)}),
    }
)
_VARIABLE = TEXT | {"pattern": r"^([A-Za-z_]\w*)?\Z", "description": "the name of a variable"}
_ENDPOINT = section(
    {"url": TEXT, "model": TEXT, "vendor": TEXT, "key_variable": _VARIABLE}, required=("url", "model")
)

JUDGE_SHAPES: dict[str, Shape] = {
    "judge.vendors": list_of(TEXT),
    "judge.gates": map_of(one_of("cross_vendor", "same_vendor")),
    "judge.upgrade_words": _WORDS,
    "judge.security_words": _WORDS,
    "judge.word_forms": map_of(_WORDS),
    "judge.other_vendors": section(
        {vendor: list_of(one_of(*(other for other in VENDORS if other != vendor))) for vendor in VENDORS}
    ),
    "judge.models": section(dict.fromkeys(VENDORS, list_of(_MODEL))),
    "judge.endpoints": map_of(_ENDPOINT),
    "judge.pair_programmer_models": list_of(_MODEL),
    "judge.escalation.model": _MODEL,
    "judge.tiers": map_of(_TIER),
    "judge.profiles": map_of(_PROFILE),
    "judge.gate_rubrics": map_of(TEXT),
    "judge.artifact_rubrics": map_of(TEXT),
    "judge.pass_score": SCORE,
    "judge.minimum_score": SCORE,
    "judge.ballots": COUNT | {"minimum": 1, "maximum": 25},
}
