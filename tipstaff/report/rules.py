"""The lists of rules, a rule's page, and a rule as JSON."""

from collections.abc import Iterator
from typing import Any

from tipstaff.engine.rule_set import RuleSet
from tipstaff.model.rule import COMMANDS, Rule
from tipstaff.report.blocks import Block, Markdown, Prose, Table


def rule_table(rule_set: RuleSet) -> Table:
    rows = [(it.id, it.rule_class, it.category, _runs_under(rule_set, it), it.title) for it in rule_set.rules]
    return Table(("RULE", "CLASS", "CATEGORY", "RUNS UNDER", "TITLE"), rows)


def short_rule_table(rule_set: RuleSet) -> Iterator[Block]:
    """Lists the rules without what nearly every row would repeat, so that a rule takes one line."""
    rows = []
    for rule in rule_set.rules:
        name, under = rule.name if rule.built_in else rule.id, _runs_under(rule_set, rule)
        if under.startswith("("):
            rows.append((name, "off", "", f"{rule.title} {under}"))
        else:
            also = under.removeprefix("doctor").lstrip(", ") if "doctor" in under else f"only {under}"
            rows.append((name, rule.rule_class, also, rule.title))
    yield Table(("RULE", "CLASS", "ALSO IN", "TITLE"), rows, ("ALSO IN",))
    yield Prose("Rules run in doctor. To read one: tipstaff rules show RULE", quiet=True)


def rule_page(rule_set: RuleSet, rule: Rule) -> Markdown:
    facts = {
        "class": rule.rule_class,
        "category": rule.category,
        "runs under": _runs_under(rule_set, rule),
        "may": ", ".join(rule.may),
        "depends on": ", ".join(rule.depends_on),
        "stands for": ", ".join(rule.twins),
        "file": rule.path + (" (built in)" if rule.built_in else rule.plugin and f" (plug-in {rule.plugin})"),
        "validator": rule_set.validator_files.get(rule.reference, ""),
        "tests": ", ".join(rule.tests),
    }
    lines = [f"{label + ':':<12}{fact}" for label, fact in facts.items() if fact]
    parts = (f"{rule.reference}: {rule.title}", rule.statement.strip(), "\n".join(lines), rule.body)
    return Markdown("\n\n".join(part for part in parts if part))


def _runs_under(rule_set: RuleSet, rule: Rule) -> str:
    if rule.deprecated or not rule.enabled:
        return "(deprecated)" if rule.deprecated else "(turned off)"
    if rule.reference not in rule_set.validator_files:
        return "(no validator)"
    return ", ".join(name for name in COMMANDS if name in rule.enforced_by) or "(no command)"


def rule_as_object(rule_set: RuleSet, rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "version": rule.version,
        "title": rule.title,
        "description": rule.description,
        "statement": rule.statement,
        "status": "deprecated" if rule.deprecated else "active",
        "class": rule.rule_class,
        "category": rule.category,
        "enabled": rule.enabled,
        "enforced_by": rule.enforced_by,
        "runs_under": [name for name in COMMANDS if rule_set.runs_under(rule, name)],
        "validator": rule.validator,
        "may": rule.may,
        "depends_on": rule.depends_on,
        "tags": rule.tags,
        "tests": rule.tests,
        "twins": rule.twins,
        "path": rule.path,
        "built_in": rule.built_in,
        "plugin": rule.plugin or None,
    }
