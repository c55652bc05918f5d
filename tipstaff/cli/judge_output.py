"""The `judge` commands' answers, for people."""

from typing import Any

from tipstaff.cli.terminal import print_table, say
from tipstaff.judge.tiers import TierChoice
from tipstaff.model.judge import CROSS_VENDOR, SAME_VENDOR, UNKNOWN_VENDOR, Decision, Vendor
from tipstaff.model.judge_audit import ENOUGH, JudgeAudit
from tipstaff.model.wording import counted, few, with_fix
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


def say_lines(text: str, indent: str = "") -> None:
    for line in text.expandtabs().split("\n"):
        say(indent + line)


def show_decision(decision: Decision) -> None:
    for name in ("required_cross_vendor", "base_tier", "upgraded", "reason", "rubric_id"):
        value = getattr(decision, name)
        say(f"{name}: {'none' if value is None else as_text(value)}")
    say("allowed_judges:")
    for judge in decision.allowed_judges:
        notes = [judge.tier, *["degenerate"] * judge.degenerate, *["not ready here"] * (not judge.ready)]
        notes += [judge.route] if judge.endpoint else []
        rest = f", else {', '.join(judge.fallback_models)}" if judge.fallback_models else ""
        say(f"  {judge.vendor} {judge.model} ({', '.join(notes)}){rest}")


def show_vendors(vendors: list[Vendor], cross_vendor_ready: object) -> None:
    print_table(
        ("VENDOR", "READY", "WHY"),
        ((_vendor_name(it), "yes" if it.ready else "no", with_fix(it.reason, it.fix)) for it in vendors),
    )
    say(f"cross_vendor_ready: {as_text(cross_vendor_ready)}")
    if not cross_vendor_ready and any(it.ready for it in vendors):
        say("One is enough to judge a branch that another vendor, or a person, wrote.")


def _vendor_name(vendor: Vendor) -> str:
    return f"{vendor.vendor} ({vendor.route})" if vendor.endpoint else vendor.vendor


def show_tiers(choices: list[TierChoice]) -> None:
    first = 0 if any(choice.stage for choice in choices) else 1
    rows = [(it.stage, it.tier or "-", it.model or it.generator, _price(it), it.reason) for it in choices]
    print_table(("STAGE", "TIER", "MODEL", "$/MTOK IN, OUT", "WHY")[first:], (row[first:] for row in rows))


def _price(choice: TierChoice) -> str:
    if not (price := choice.price):
        return "-"
    return f"{price.input:g}, {price.output:g}" + (" (placeholder)" if price.placeholder else "")


def show_verdict(verdict: dict[str, Any]) -> None:
    tier = UNKNOWN_VENDOR if verdict.get("unknown_family") else SAME_VENDOR
    notes = [CROSS_VENDOR if verdict["cross_vendor"] else tier, verdict["rubric_id"]]
    notes += [name for name in ("degenerate", "escalated") if verdict.get(name)]
    say(f"{verdict['outcome']}  {verdict['attempt']}: {verdict['reason']}")
    if verdict.get("commit"):
        _show_branch(verdict)
    say(f"  judged by {verdict['judge']} {verdict['judge_model']} ({', '.join(notes)})")
    say("  " + ", ".join(f"{name} {score:g}" for name, score in verdict["scores"].items()))
    if verdict.get("withheld_files"):
        say(f"  keys or credentials, so withheld: {few(verdict['withheld_files'])}")
    if verdict.get("withheld_values_in"):
        say(f"  secret values withheld from: {few(verdict['withheld_values_in'])}")
    if verdict.get("unscored"):
        say(f"  in the rubric, but not scored: {', '.join(verdict['unscored'])}")
    if verdict.get("critique"):
        say_lines(verdict["critique"], "  ")


def _show_branch(verdict: dict[str, Any]) -> None:
    makers = [(verdict["generator"], verdict["generator_model"])]
    makers += [(it["name"], it["model"]) for it in verdict.get("co_generators", ())]
    source = _GENERATOR_SOURCES[verdict["generator_source"]]
    say(f"  written by {' and '.join(' '.join(maker).strip() for maker in makers)} ({source})")
    raised = f", since {verdict['raised']}" if verdict.get("raised") else ""
    say(f"  gate {verdict['gate_type']}{raised}")
    if verdict.get("binary_files"):
        say(f"  binary, so not read: {few(verdict['binary_files'])}")


def show_cost(verdict: dict[str, Any]) -> None:
    if not (verdict.get("tokens") or verdict.get("cache_read_tokens")):
        say("cost: unknown; the judge did not count its tokens")
        return
    price = f"${verdict['usd']:,.4f} at list prices" if "usd" in verdict else "no price is known"
    cached = f" and {verdict['cache_read_tokens']:,} from the cache" if verdict["cache_read_tokens"] else ""
    say(f"cost: {counted(verdict['tokens'], 'token')}{cached}; {price}")


def show_audits(audits: list[JudgeAudit]) -> None:
    for audit in audits:
        say(f"{audit.judge_model}: {counted(audit.pairs, 'pair')}, {counted(audit.verdicts, 'verdict')}")
        for name, it in audit.measures.items():
            if it:
                form = ".2f" if name == "kappa" else ".1%"
                interval = f"({it.low:{form}} to {it.high:{form}})"
                doubt = f"; too few, {ENOUGH} are needed" if name in audit.too_few else ""
                say(f"  {_MEASURES[name]:<32}{it.value:6{form}}  {interval:<19} of {it.count:,}{doubt}")
        for bias in audit.biases:
            say(f"  biased: {bias.message}")
    if audits:
        say("In brackets: 95% intervals.")


def show_ranking(ranking: dict[str, Any]) -> None:
    print_table(("POINTS", "CANDIDATE"), ((points, name) for name, points in ranking["points"].items()))
    if ranking.get("seed") is not None:
        say(f"seed: {ranking['seed']}")
    if ranking["tie"]:
        say("tie: the pick changed with the order")
    else:
        say(
            f"winner: {ranking['winner']}"
            + (f" (tie-break: {ranking['tie_break']})" if ranking["tie_broken"] else "")
        )
