"""The `judge` commands' answers, for people."""

from typing import Any

from tipstaff.cli.terminal import print_table, say
from tipstaff.judge.tiers import Choice
from tipstaff.model.judge import Decision, Vendor
from tipstaff.model.wording import with_fix
from tipstaff.report.lines import as_text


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
        say(f"  {judge.vendor} {judge.model} ({', '.join(notes)})")


def show_vendors(vendors: list[Vendor], cross_vendor_ready: object) -> None:
    print_table(
        ("VENDOR", "READY", "WHY"),
        ((it.vendor, "yes" if it.ready else "no", with_fix(it.reason, it.fix)) for it in vendors),
    )
    say(f"cross_vendor_ready: {as_text(cross_vendor_ready)}")


def show_tiers(choices: list[Choice]) -> None:
    first = 0 if any(choice.stage for choice in choices) else 1
    rows = [(it.stage, it.tier or "-", it.model or it.generator, _price(it), it.reason) for it in choices]
    print_table(("STAGE", "TIER", "MODEL", "$/MTOK IN, OUT", "WHY")[first:], (row[first:] for row in rows))


def _price(choice: Choice) -> str:
    if not (price := choice.price):
        return "-"
    return f"{price.input:g}, {price.output:g}" + (" (placeholder)" if price.placeholder else "")


def show_verdict(verdict: dict[str, Any]) -> None:
    notes = ["cross_vendor" if verdict["cross_vendor"] else "same_vendor", verdict["rubric_id"]]
    notes += [name for name in ("degenerate", "escalated") if verdict.get(name)]
    say(f"{verdict['outcome']}  {verdict['attempt']}: {verdict['reason']}")
    say(f"  judged by {verdict['judge']} {verdict['judge_model']} ({', '.join(notes)})")
    say("  " + ", ".join(f"{name} {score:g}" for name, score in verdict["scores"].items()))
    if verdict.get("unscored"):
        say(f"  in the rubric, but not scored: {', '.join(verdict['unscored'])}")
    if verdict.get("critique"):
        say_lines(verdict["critique"], "  ")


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
