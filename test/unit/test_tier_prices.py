"""A turn's price depends on the tier and region that served it, and on whether anybody charges for it."""

import json

import pytest

from support.agent_logs import Claude, codex_header, codex_record, codex_settings, write
from support.live_session import LiveSession
from tipstaff.adapters.agents.list_prices import list_tariff
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.agents.turns import TurnBatch, TurnOrigin
from tipstaff.model.prices import Rates, Tariff
from tipstaff.model.times import microseconds, parse_time
from tipstaff.views.usage import usage_rows

TOKENS = 100_000


def price(repo):
    [row] = usage_rows(repo.context(), "agent")
    return row.usd and round(row.usd, 6), row.unpriced_tokens


def codex_log(repo, home, *rows, **header):
    return write(home / ".codex/sessions/t1.jsonl", codex_header(repo.root, **header), *rows)


def on_tier(tier, model="gpt-5.4"):
    return codex_settings(service_tier=tier), codex_record(TOKENS, model=model)


@pytest.mark.parametrize(
    ("model", "tier", "usd"),
    [
        *(("gpt-5.4", tier, 0.25) for tier in (None, "default", "auto")),
        ("gpt-5.4", "priority", 0.5),
        ("gpt-5.4", "fast", 0.5),
        ("gpt-5.4", "flex", 0.125),
        ("gpt-5.4", "overnight", None),
        ("gpt-5.4-pro", "priority", None),
    ],
)
def test_codexs_tiers(repo, home, model, tier, usd):
    codex_log(repo, home, *on_tier(tier, model))
    assert price(repo) == (usd, 0 if usd else TOKENS)


def test_a_tier_holds_until_it_is_changed(repo, home):
    codex_log(repo, home, codex_record(TOKENS), *on_tier("priority"))
    assert price(repo) == (0.75, 0)
    write(home / ".codex/sessions/t1.jsonl", codex_record(TOKENS), *on_tier(None))
    assert price(repo) == (1.5, 0)


@pytest.mark.parametrize(
    ("model", "usage", "usd"),
    [
        *(("claude-opus-4-8", {"inference_geo": it}, 0.5) for it in ("", "global", "not_available", None)),
        ("claude-opus-4-8", {"service_tier": "standard", "speed": "standard"}, 0.5),
        ("claude-opus-4-8", {"inference_geo": "us"}, 0.55),
        ("claude-opus-4-5", {"inference_geo": "us"}, 0.5),
        ("claude-opus-4-8", {"speed": "fast"}, 1.0),
        ("claude-opus-4-8", {"speed": "fast", "inference_geo": "us"}, 1.1),
        ("claude-opus-4-8", {"service_tier": "batch"}, 0.25),
        ("claude-opus-4-8", {"service_tier": "priority"}, None),
        ("claude-opus-4-8", {"service_tier": "priority", "speed": "fast"}, None),
        ("claude-opus-4-8", {"inference_geo": "moon"}, None),
        ("claude-haiku-4-5", {"speed": "fast"}, None),
    ],
)
def test_claudes_tiers_and_regions(repo, home, model, usage, usd):
    write(home / ".claude/projects/p/s1.jsonl", Claude(repo.root, model=model).answer(TOKENS, usage=usage))
    assert price(repo) == (usd, 0 if usd else TOKENS)


@pytest.mark.parametrize(
    ("provider", "model", "usd"),
    [
        *((it, "deepseek-r1:8b", 0) for it in ("ollama", "lmstudio", "oss", "llama.cpp", "LM-Studio")),
        ("openrouter", "deepseek-chat:free", 0),
        ("gateway", "ollama/deepseek-r1", 0),
        ("ollama", "gpt-oss:120b-cloud", None),
        ("ollama-cloud", "qwen3-coder", None),
        ("gateway", "deepseek-r1:8b", None),
    ],
)
def test_what_nobody_charges_for_costs_nothing_and_an_open_models_name_does_not_show_that(
    repo, home, provider, model, usd
):
    codex_log(repo, home, codex_record(TOKENS, model=model), model_provider=provider)
    assert price(repo) == (usd, TOKENS if usd is None else 0)


def test_a_session_may_move_from_a_local_provider_to_a_vendor(repo, home):
    moved = codex_settings(model_provider_id="openai"), codex_record(TOKENS)
    codex_log(repo, home, codex_record(TOKENS), *moved, model_provider="ollama")
    assert price(repo) == (0.25, 0)


def test_usage_names_the_key_that_prices_a_tier(repo, home):
    codex_log(repo, home, *on_tier(None), *on_tier("overnight"))
    said = " ".join(repo.run("usage", expect=0).out.split())
    assert "$0.25+" in said and "no price for gpt-5.4 overnight;" in said
    repo.policy("prices: {gpt-5.4 overnight: {input: 1, output: 1}}")
    assert price(repo) == (0.35, 0)
    repo.policy("prices: {gpt-5.4: {input: 2, output: 1}, gpt-5.4 overnight: {input: 1, output: 1}}")
    assert price(repo) == (0.3, 0)
    repo.policy("prices: {gpt-5.4: {input: 2, output: 1}}")
    assert price(repo) == (0.4, 0)


def test_a_tiers_price_reaches_back_only_as_far_as_the_standard_price_does():
    tariff = list_tariff("claude-opus-4-6", "batch")
    assert [
        tariff.usd(microseconds(parse_time(day)), TOKENS, 0, 0, 0, 0) for day in ("2026-03-01", "2026-04-01")
    ] == [None, 0.25]


def test_of_one_batch_only_the_turns_from_before_a_price_are_unpriced(repo, monkeypatch):
    prices = prices_of(repo.context())
    tariff = Tariff([0, 50], [0], [[[]], [[Rates(0, 1e6, 0, 0, 0, 0)]]])
    monkeypatch.setattr(prices, "_tariff", lambda *_: tariff)
    cost = prices.cost(TurnBatch.of_counts(TurnOrigin(), [(1, 7, 0, 0, 0), (99, 3, 0, 0, 0)]))
    assert (cost.usd, cost.unpriced_tokens) == (3, 7)


def guard(repo, home, log, event="PreToolUse"):
    session = LiveSession(repo.root, home, "t1")
    session.transcript.unlink()
    session.transcript = log
    return session.ask(event, agent="codex"), session.faults


@pytest.mark.parametrize(
    ("rows", "refused", "unchecked"),
    [
        (on_tier(None), False, False),
        (on_tier("priority"), True, False),
        (on_tier("overnight"), False, True),
        (on_tier(None, "gpt-5.4-pro:free"), False, False),
    ],
)
def test_a_budget_goes_by_the_tier(repo, home, rows, refused, unchecked):
    repo.policy("budgets: {session_usd: 0.4}")
    answer, faults = guard(repo, home, codex_log(repo, home, *rows))
    assert (bool(answer.refusal), "prices" in faults) == (refused, unchecked)
    report = repo.doctor(now="2026-06-01T10:30:00Z")
    assert (bool(report.of("over_budget")), bool(report.of("budget_unchecked"))) == (refused, unchecked)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("", (0.75, TOKENS)), ("prices: {gpt-5.4 overnight: {input: 1, output: 1}}", (0.85, 0))],
)
def test_the_ledger_keeps_the_tiers_and_the_workers_price_for_one(repo, home, policy, expected):
    repo.policy(policy)
    log = codex_log(repo, home, *on_tier(None), *on_tier("priority"), *on_tier("overnight"))
    guard(repo, home, log, "SessionEnd")
    log.unlink()
    repo.policy("")
    assert price(repo) == expected


def test_fast_mode_in_the_ledger_of_an_earlier_release_keeps_its_price(repo):
    at = "2026-06-01T10:00:00Z"
    event = {"ts": at, "event": "session.spend", "session": "s", "agent": "claude", "day": at[:10]}
    event |= {"model": "claude-opus-4-8", "tokens": TOKENS, "usd": 1.0}
    event["turns"] = [[1, microseconds(parse_time(at)), TOKENS, 0, 0, 0, 0, 0, True]]
    repo.run("ledger", "import", "-", stdin=json.dumps(event), expect=0)
    assert price(repo) == (1.0, 0)
