"""The `judge` commands' answers, for people."""

from collections.abc import Iterator
from typing import Any

from tipstaff.judge.rubrics import Rubric
from tipstaff.judge.tiers import TierChoice
from tipstaff.model.judge import CROSS_VENDOR, SAME_VENDOR, UNKNOWN_VENDOR, Decision, Vendor
from tipstaff.model.judge_audit import ENOUGH, JudgeAudit
from tipstaff.model.times import format_time, parse_time
from tipstaff.model.wording import counted, few, with_fix
from tipstaff.report.blocks import Block, Table
from tipstaff.report.lines import as_text

_GENERATOR_SOURCES = {
    "caller": "as you said",
    "sessions": "from its sessions",
    "trailers": "from its commits",
}
_MEASURES = {
    "accuracy": "agrees with the gold labels",
    "kappa": "kappa with the gold labels",
    "consistency": "same pick in both orders",
    "first_shown": "picks the first shown",
    "longer": "picks the longer",
    "own_pass_rate": "passes its own vendor's work",
    "other_pass_rate": "passes others' work",
}


def text_lines(text: str, indent: str = "") -> list[str]:
    return [indent + line for line in text.expandtabs().split("\n")]


def decision_lines(decision: Decision) -> Iterator[Block]:
    for name in ("required_cross_vendor", "base_tier", "upgraded", "reason", "rubric_id"):
        value = getattr(decision, name)
        yield f"{name}: {'none' if value is None else as_text(value)}"
    yield "allowed_judges:"
    for judge in decision.allowed_judges:
        notes = [judge.tier, *["degenerate"] * judge.degenerate, *["not ready here"] * (not judge.ready)]
        notes += [judge.route] if judge.endpoint else []
        rest = f", else {', '.join(judge.fallback_models)}" if judge.fallback_models else ""
        yield f"  {judge.vendor} {judge.model} ({', '.join(notes)}){rest}"


def vendor_lines(vendors: list[Vendor], matrix: dict[str, Any]) -> Iterator[Block]:
    yield Table(
        ("VENDOR", "READY", "WHY"),
        [(_vendor_name(it), "yes" if it.ready else "no", with_fix(it.reason, it.fix)) for it in vendors],
    )
    yield f"cross_vendor_ready: {as_text(matrix['cross_vendor_ready'])}"
    if len(alone := matrix["no_judge_for"]) == 1:
        yield f"{alone[0]} can judge anyone's work but its own. Only for that is a second vendor needed."


def _vendor_name(vendor: Vendor) -> str:
    return f"{vendor.vendor} ({vendor.route})" if vendor.endpoint else vendor.vendor


def tier_lines(choices: list[TierChoice]) -> Iterator[Block]:
    first = 0 if any(choice.stage for choice in choices) else 1
    rows = [(it.stage, it.tier or "-", it.model or it.generator, _price(it), it.reason) for it in choices]
    yield Table(("STAGE", "TIER", "MODEL", "$/MTOK IN, OUT", "WHY")[first:], [row[first:] for row in rows])


def _price(choice: TierChoice) -> str:
    if not (price := choice.price):
        return "-"
    return f"{price.input:g}, {price.output:g}" + (" (placeholder)" if price.placeholder else "")


def verdict_lines(verdict: dict[str, Any]) -> Iterator[Block]:
    tier = UNKNOWN_VENDOR if verdict.get("unknown_family") else SAME_VENDOR
    notes = [
        CROSS_VENDOR if verdict["cross_vendor"] else tier,
        *verdict.get("rubric_ids", [verdict["rubric_id"]]),
    ]
    notes += [name for name in ("degenerate", "escalated") if verdict.get(name)]
    yield f"{verdict['outcome']}  {verdict['attempt']}: {verdict['reason']}"
    if first := verdict.get("earlier_verdict"):
        count = counted(verdict["earlier_verdicts"], "earlier verdict")
        whose = f"by {first['judge_model']} at {format_time(parse_time(first['ts']))}"
        yield f"  {count} on this commit; the first was {first['outcome']}, {whose}"
    if verdict.get("commit"):
        yield from _branch_lines(verdict)
    yield f"  judged by {verdict['judge']} {verdict['judge_model']} ({', '.join(notes)})"
    yield "  " + ", ".join(f"{name} {score:g}" for name, score in verdict["scores"].items())
    if verdict.get("withheld_files"):
        yield f"  keys or credentials, so withheld: {few(verdict['withheld_files'])}"
    if verdict.get("withheld_values_in"):
        yield f"  secret values withheld from: {few(verdict['withheld_values_in'])}"
    if verdict.get("unscored"):
        yield f"  in the rubric, but not scored: {', '.join(verdict['unscored'])}"
    if verdict.get("critique"):
        yield from text_lines(verdict["critique"], "  ")


def _branch_lines(verdict: dict[str, Any]) -> Iterator[Block]:
    makers = [(verdict["generator"], verdict["generator_model"])]
    makers += [(it["name"], it["model"]) for it in verdict.get("co_generators", ())]
    source = _GENERATOR_SOURCES[verdict["generator_source"]]
    yield f"  written by {' and '.join(' '.join(maker).strip() for maker in makers)} ({source})"
    raised = f", since {verdict['raised']}" if verdict.get("raised") else ""
    yield f"  gate {verdict['gate_type']}{raised}"
    if verdict.get("base_name"):
        yield f"  against {verdict['base_name']}"
    if verdict.get("despite"):
        yield f"  judged although {verdict['despite']}"
    if verdict.get("binary_files"):
        yield f"  binary, so not read: {few(verdict['binary_files'])}"


def cost_lines(verdict: dict[str, Any]) -> Iterator[Block]:
    if not (verdict.get("tokens") or verdict.get("cache_read_tokens")):
        yield "cost: unknown; the judge did not count its tokens"
        return
    price = f"${verdict['usd']:,.4f} at list prices" if "usd" in verdict else "no price is known"
    cached = f" and {verdict['cache_read_tokens']:,} from the cache" if verdict["cache_read_tokens"] else ""
    yield f"cost: {counted(verdict['tokens'], 'token')}{cached}; {price}"


def audit_lines(audits: list[JudgeAudit]) -> Iterator[Block]:
    for audit in audits:
        yield f"{audit.judge_model}: {counted(audit.pairs, 'pair')}, {counted(audit.verdicts, 'verdict')}"
        for name, it in audit.measures.items():
            if it:
                form = ".2f" if name == "kappa" else ".1%"
                interval = f"({it.low:{form}} to {it.high:{form}})"
                doubt = f"; too few, {ENOUGH} are needed" if name in audit.too_few else ""
                yield f"  {_MEASURES[name]:<32}{it.value:6{form}}  {interval:<19} of {it.count:,}{doubt}"
        for bias in audit.biases:
            yield f"  biased: {bias.message}"
    if audits:
        yield "In brackets: 95% intervals."


def ranking_lines(ranking: dict[str, Any]) -> Iterator[Block]:
    yield Table(("POINTS", "CANDIDATE"), [(points, name) for name, points in ranking["points"].items()])
    if ranking.get("seed") is not None:
        yield f"seed: {ranking['seed']}"
    if ranking["tie"]:
        yield "tie: the pick changed with the order"
    else:
        tie_break = f" (tie-break: {ranking['tie_break']})" if ranking["tie_broken"] else ""
        yield f"winner: {ranking['winner']}{tie_break}"


def shuffle_lines(shuffle: dict[str, Any]) -> Iterator[Block]:
    yield Table(("PLACE", "CANDIDATE"), list(enumerate(shuffle["order"], 1)))
    yield f"seed: {shuffle['seed']}"


def rubric_table(rubrics: list[Rubric]) -> Table:
    return Table(("ID", "FROM", "TITLE"), [(it.id, it.path or "built in", it.title) for it in rubrics])
