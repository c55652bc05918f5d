import itertools
import re

import pytest

from support.pack import REGISTRY
from support.sandbox import PROJECT
from tipstaff.errors import BadInput, Invalid, Refused
from tipstaff.judge.gate import Submission, decide
from tipstaff.judge.replay import review_verdicts
from tipstaff.judge.settings import read_settings
from tipstaff.judge.teams import Stage
from tipstaff.judge.tiers import TierFlags, choose_tier
from tipstaff.model.judge import Verdict
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.policy import load_policy


def tables_with(text=""):
    return read_settings(load_policy(Cache(None), REGISTRY, "policy.yaml", text.encode(), environment=False))


TABLES = tables_with()
HEAVY = ["spec", "design", "security", "contract"]
LIGHT = ["code_style", "docs_polish", "lint_class"]
GEMINI, SONNET, OPUS = "gemini-3.1-pro-preview", "claude-sonnet-4-6", "claude-opus-4-7"


def gate(gate_type="code_style", generator="claude", ready=("codex", "gemini", "claude"), **fields):
    work = Submission(gate_type=gate_type, generator=generator, **fields)
    return decide(TABLES, work, ["house@2", "house@10"], ready)


def models(decision):
    return [judge.model for judge in decision.allowed_judges]


@pytest.mark.parametrize("gate_type", HEAVY + LIGHT)
def test_base_tiers_and_upgraded_only_where_the_tier_changed(gate_type):
    plain, upgraded = gate(gate_type), gate(gate_type, prompt="jwt", profile="enterprise")
    assert (plain.required_cross_vendor, plain.upgraded) == (gate_type in HEAVY, False)
    assert (upgraded.required_cross_vendor, upgraded.upgraded) == (True, gate_type in LIGHT)
    assert upgraded.base_tier == ("cross_vendor" if gate_type in HEAVY else "same_vendor")


def test_first_choices_across_vendors():
    assert models(gate("spec", "codex")) == [GEMINI, OPUS]
    assert models(gate("spec", "gemini")) == ["gpt-5.4", OPUS]
    assert models(gate("spec", "claude")) == ["gpt-5.4", GEMINI]


LISTED = """security threat owasp cve rbac crypto privacy gdpr sbom injection xss csrf sqli hipaa pci pii phi
    sox password credential oauth openid saml jwt sso auth thread race deadlock atomic mutex lock migration
    schema rollback"""
SPELLINGS = {
    "auth": "authentication authorize Authorisation unauthorized reauth authn isAuthenticated AUTH_TOKEN",
    "lock": "locks locked locking unlock fileLock lock-free",
    "jwt": "refreshJwt JWTs parseJWTHeader jwt2 修复jwt漏洞",
    "cve": "CVE-2026-1 CVEs cve2026",
    "concurren": "concurrent concurrency ConcurrentHashMap",
    "migration": "migrations migrate migrating db/migrations/001.sql",
    "race": "races racing raced",
    "thread": "threads threading multithreaded ThreadPool",
    "oauth": "OAuth OAuth2 useOAuthClient",
    "openid": "OpenID",
    "sqli": "SQLi",
    "crypto": "cryptography cryptographic",
    "mutex": "mutexes",
    "atomic": "atomically atomicity AtomicInteger",
    "deadlock": "deadlocked DeadLock",
}


@pytest.mark.parametrize(
    ("word", "text"),
    [(word, word.upper()) for word in LISTED.split()]
    + [(word, text) for word, texts in SPELLINGS.items() for text in texts.split()],
)
def test_a_listed_word_upgrades_and_is_named(word, text):
    decision = gate(prompt=f"Please tidy {text}.")
    assert decision.upgraded
    assert re.match(rf"the prompt has the word {word}\b", decision.reason)


@pytest.mark.parametrize(
    "text",
    "author authors Authority coAuthored authentic block Blocking clock lockfile lesson trace brace racket "  # noqa: SIM905
    "sqlite SQLite SQLITE_BUSY philosophy graphic Philip schematic threadbare espresso soxhlet eval".split(),
)
def test_a_look_alike_does_not(text):
    assert not gate(prompt=f"Please tidy {text}.").upgraded


@pytest.mark.parametrize(
    ("fields", "upgraded"),
    [
        ({"prompt": "add evals"}, True),
        ({"prompt": "the toolPermissions table"}, True),
        ({"prompt": "a tool_permission check"}, True),
        ({"prompt": "HITL step"}, True),
        ({"artifact_kind": "eval_suite"}, True),
        ({"prompt": "a medieval retrieval tool"}, False),
        ({"prompt": "tool", "artifact_kind": "permission"}, False),
    ],
)
def test_ai_agentic_upgrades_only_what_touches_its_words(fields, upgraded):
    assert gate(profile="ai-agentic", **fields).upgraded == upgraded
    assert not gate(profile="web-ui", **fields).upgraded


@pytest.mark.parametrize(
    ("gate_type", "fields", "rubric"),
    [
        ("design", {}, "c4-system-context@1"),
        ("design", {"profile": "web-ui"}, "wcag-2.2-aa@1"),
        ("security", {"profile": "game-dev-unity"}, "owasp-asvs-l1@1"),
        ("security", {"profile": "Enterprise"}, "owasp-asvs-l2@1"),
        ("contract", {}, "openapi-3.1-stability@1"),
        ("contract", {"artifact_kind": "asyncapi"}, "asyncapi-3.1-stability@1"),
        ("contract", {"artifact_kind": "test_plan"}, None),
        ("contract", {"artifact_kind": "contract_tests"}, None),
        ("contract", {"artifact_kind": "performance_budget"}, None),
        ("contract", {"artifact_kind": "asyncapi", "rubric_hint": "house@2"}, "house@2"),
        ("contract", {"artifact_kind": "asyncapi", "rubric_hint": "nobody@1"}, "asyncapi-3.1-stability@1"),
        ("lint_class", {"rubric_hint": "house"}, "house@10"),
        ("lint_class", {}, None),
    ],
)
def test_the_rubric_is_the_hints_then_the_kinds_then_the_gates(gate_type, fields, rubric):
    assert gate(gate_type, **fields).rubric_id == rubric


def test_a_hint_never_changes_the_tier():
    assert not gate(rubric_hint="owasp-asvs-l2@1").required_cross_vendor


@pytest.mark.parametrize(
    ("generator", "model", "first", "upgraded", "degenerate"),
    [
        ("codex", "", GEMINI, True, False),
        ("codex", "gpt-5.4", GEMINI, True, False),
        ("codex", "openai/GPT-5.4-2026-03-05", GEMINI, True, False),
        ("codex", "gpt-5.4-mini", "gpt-5.4", False, False),
        ("gemini", GEMINI, GEMINI, False, True),
        ("gemini", "gemini-2.5-flash", GEMINI, False, False),
        ("claude", "claude-haiku-4-5-20251001", SONNET, False, False),
        ("claude", SONNET, OPUS, False, False),
        ("claude", f"{OPUS}[1m]", SONNET, False, False),
        ("claude", "claude-opus-4-1", SONNET, False, False),
        ("claude", "claude-fable-5", "gpt-5.4", True, False),
        ("claude", "Fable", "gpt-5.4", True, False),
    ],
)
def test_self_bias(generator, model, first, upgraded, degenerate):
    decision = gate(generator=generator, generator_model=model)
    assert (models(decision)[0], decision.upgraded, decision.degenerate) == (first, upgraded, degenerate)


@pytest.mark.parametrize("ready", [[], ["claude"]])
def test_a_cross_vendor_gate_is_refused_and_never_downgraded(ready):
    for decision in (gate("spec", ready=ready), gate(prompt="auth", ready=ready)):
        assert decision.required_cross_vendor and decision.refusal and not decision.allowed_judges
    assert not gate(ready=ready).refusal


def test_one_ready_vendor_is_enough_for_the_work_of_another():
    for decision in (gate("spec", ready=["codex"]), gate(prompt="auth", ready=["codex"])):
        assert [(it.vendor, it.tier) for it in decision.allowed_judges] == [("codex", "cross_vendor")]


@pytest.mark.parametrize(
    ("gate_type", "fields", "allowed"),
    [
        ("security", {"scope": "major"}, True),
        ("design", {"scope": "major", "generator": "gemini"}, True),
        ("spec", {"scope": "major"}, False),
        ("security", {"scope": "standard"}, False),
        ("spec", {"last_resort": True}, True),
        ("spec", {"last_resort": True, "earlier_outcome": "revise"}, True),
        ("spec", {"last_resort": True, "earlier_outcome": "fail"}, False),
        ("security", {"scope": "major", "generator": "codex", "generator_model": "gpt-5.3"}, False),
        ("code_style", {"last_resort": True, "generator": "codex", "generator_model": "gpt-5.3"}, True),
        ("code_style", {"last_resort": True, "generator": "codex", "generator_model": "gpt-5.5"}, False),
        ("code_style", {"last_resort": True, "generator": "codex"}, False),
        ("security", {"scope": "major", "ready": ["claude", "gemini"]}, False),
    ],
)
def test_escalation(gate_type, fields, allowed):
    decision = gate(gate_type, escalate=True, **fields)
    assert (models(decision), bool(decision.refusal)) == (["gpt-5.5"] if allowed else [], not allowed)


def test_no_rule_objects_to_a_judge_that_the_gate_allowed():
    generators = [("codex", it) for it in ("", "gpt-5.3", "gpt-5.4", "gpt-5.5")] + [
        ("gemini", ""),
        ("gemini", GEMINI),
    ]
    generators += [("claude", it) for it in ("", *TABLES.tiers)]
    for gate_type, (generator, model), escalate in itertools.product(
        HEAVY + LIGHT, generators, (False, True)
    ):
        work = {
            "gate_type": gate_type,
            "generator": generator,
            "generator_model": model,
            "last_resort": escalate,
        }
        for judge in gate(**work, escalate=escalate).allowed_judges:
            for model_asked in judge.models:
                given = {"judge": judge.vendor, "judge_model": model_asked, "outcome": "pass", "scores": {}}
                (seen,) = review_verdicts(TABLES, [Verdict(attempt="a", escalated=escalate, **work, **given)])
                assert seen.pinned and not seen.escalation_refusal
                assert seen.cross_vendor or not seen.gate.required_cross_vendor
                assert judge.degenerate or not seen.own_model


def test_the_tables_are_the_policys():
    settings = tables_with(
        "judge: {models: {gemini: gemini-9}, gates: {perf: cross_vendor}, upgrade_words: [billing]}"
    )
    assert models(decide(settings, Submission(gate_type="perf", generator="codex")))[0] == "gemini-9"
    for prompt, upgraded in (("Billing", True), ("auth", False)):
        assert (
            decide(settings, Submission(gate_type="lint_class", generator="claude", prompt=prompt)).upgraded
            == upgraded
        )


def test_each_model_id_is_written_once():
    policy = (PROJECT / "policy.yaml").read_text()
    for model in ["gpt-5.4", "gpt-5.5", GEMINI, *(tier.model for tier in TABLES.tiers.values())]:
        assert policy.count(model) == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("vendors: [auto, codex]", "either auto or a list"),
        ("vendors: [codx]", "did you mean codex?"),
        ("models: {codex: []}", "is empty"),
        ("models: {claude: [opus, claude-fable-5-1]}", "off the ladder"),
        ("endpoints: {a: {url: 'localhost:8080', model: qwen3}}", "must be an http or https URL"),
        ("endpoints: {a: {url: 'http://localhost', model: ours}}", "needs a vendor"),
        ("endpoints: {a: {url: 'http://localhost', model: ours, vendor: cluade}}", "did you mean claude?"),
        ("endpoints: {a: {model: qwen3}}", "url is missing"),
        ("models: {codex: --yolo}", "must be a model id"),
        ("models: {claude: fable}", "off the ladder"),
        ("default_tier: fable", "off the ladder"),
        ("tiers: {fable: {judge: opus}}", "asks Claude to judge fable"),
        ("tiers: {opus: {judge: opus}}", "judge its own work"),
        ("tiers: {opus: {price: 5}}", "two numbers"),
        ("other_vendors: {codex: [codex]}", "must be gemini or claude"),
        ("minimum_score: 0.8", "above judge.pass_score"),
        ("gate_rubrics: {desing: general@1}", "did you mean design?"),
        ("profiles: {sdk: {model_tier_policy: {per_stage_override: {code: fabel}}}}", "did you mean fable?"),
    ],
)
def test_a_policy_at_odds_with_itself_is_invalid_at_its_line(text, said):
    with pytest.raises(Invalid, match=rf"policy.yaml:3: .*{re.escape(said)}"):
        tables_with(f"tipstaff: 1\njudge:\n  {text}\n")


@pytest.mark.parametrize(
    ("flags", "tier"),
    [
        ({}, "sonnet"),
        ({"shift": 1}, "opus"),
        ({"tier": "opus", "shift": 1}, "opus"),
        ({"shift": -5}, "haiku"),
        ({"tier": "Opus", "cap": "sonnet"}, "sonnet"),
        ({"shift": -1, "floor": "sonnet"}, "sonnet"),
    ],
)
def test_flags_move_a_tier_on_the_ladder_and_leave_fable_alone(flags, tier):
    assert choose_tier(TABLES, TierFlags(**flags)).tier == tier
    stage = Stage(kind="code", gate_type="code_style", generator="claude", model_tier="fable")
    assert choose_tier(TABLES, TierFlags(**flags), "code", stage).tier == "fable"


def test_a_profile_selects_fable_for_its_stage_only():
    settings = tables_with(
        "judge: {profiles: {sdk: {model_tier_policy: {per_stage_override: {spec: fable}}}}}"
    )
    assert choose_tier(settings, TierFlags(cap="haiku"), "spec", None, "sdk").tier == "fable"
    assert choose_tier(settings, TierFlags(), "code", None, "sdk").tier == "sonnet"
    assert choose_tier(settings, TierFlags(), "spec", None, "mobile").tier == "sonnet"


def test_fables_price_follows_that_of_opus():
    settings = tables_with("judge: {tiers: {opus: {price: [7, 30]}}}")
    stage = Stage(kind="code", gate_type="code_style", generator="claude", model_tier="fable")
    price = choose_tier(settings, TierFlags(), "code", stage).price
    assert (price.input, price.output, price.placeholder) == (14, 60, True)


def test_flags_that_cannot_be_obeyed():
    with pytest.raises(Refused):
        choose_tier(TABLES, TierFlags(cap="fable"))
    with pytest.raises(BadInput, match="is above"):
        choose_tier(TABLES, TierFlags(cap="haiku", floor="opus"))
