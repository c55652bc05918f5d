from typing import Annotated, Any

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, PolicyFile, complete_rule
from tipstaff.cli.terminal import print_json, print_table, say, say_page, say_wrapped, screen_width, warn
from tipstaff.engine.rule_set import RuleSet, load_rules
from tipstaff.engine.scaffold import create_rule
from tipstaff.errors import worst_exit
from tipstaff.model.rule import COMMANDS, Rule
from tipstaff.model.wording import command
from tipstaff.workspace.paths import OWN_VALIDATORS

app = typer.Typer()
rules = typer.Typer(no_args_is_help=True)
app.add_typer(rules, name="rules", help="List, read and write rules.")


@rules.command("list")
def list_rules(policy: PolicyFile = None, now: Now = None, as_json: Json = False) -> None:
    """Every rule, in the order that they run, as the policy leaves it."""
    context = open_context(now=now, policy=policy)
    rule_set = load_rules(context)
    for problem in context.notes + rule_set.problems:
        warn(problem.message)
    if as_json:
        print_json(_described(rule_set, rule) for rule in rule_set.rules)
    elif screen_width():
        _print_short_list(rule_set)
    else:
        print_table(
            ("RULE", "CLASS", "CATEGORY", "RUNS UNDER", "TITLE"),
            ((r.id, r.rule_class, r.category, _runs_under(rule_set, r), r.title) for r in rule_set.rules),
        )
    raise typer.Exit(worst_exit(problem.exit_code for problem in context.notes + rule_set.problems))


def _print_short_list(rule_set: RuleSet) -> None:
    """Without what nearly every row would repeat, so that a rule takes one line."""
    rows = []
    for rule in rule_set.rules:
        name, under = rule.name if rule.built_in else rule.id, _runs_under(rule_set, rule)
        if under.startswith("("):
            rows.append((name, "off", "", f"{rule.title} {under}"))
        else:
            also = under.removeprefix("doctor").lstrip(", ") if "doctor" in under else f"only {under}"
            rows.append((name, rule.rule_class, also, rule.title))
    print_table(("RULE", "CLASS", "ALSO IN", "TITLE"), rows, ("ALSO IN",))
    say_wrapped("Rules run in doctor. To read one: tipstaff rules show RULE", quiet=True)


@rules.command()
def show(
    name: Annotated[str, typer.Argument(metavar="ID", autocompletion=complete_rule)],
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Print a rule's page: why it exists, and how to mend a violation."""
    rule_set = load_rules(open_context(policy=policy))
    for rule in rule_set.find(name):
        if as_json:
            print_json([_described(rule_set, rule) | {"body": rule.body}])
            continue
        facts = {
            "class": rule.rule_class,
            "category": rule.category,
            "runs under": _runs_under(rule_set, rule),
            "may": ", ".join(rule.may),
            "depends on": ", ".join(rule.depends_on),
            "stands for": ", ".join(rule.twins),
            "file": rule.path
            + (" (built in)" if rule.built_in else rule.plugin and f" (plug-in {rule.plugin})"),
            "validator": rule_set.validator_files.get(rule.reference, ""),
            "tests": ", ".join(rule.tests),
        }
        lines = [f"{label + ':':<12}{fact}" for label, fact in facts.items() if fact]
        parts = (f"{rule.reference}: {rule.title}", rule.statement.strip(), "\n".join(lines), rule.body)
        say_page("\n\n".join(part for part in parts if part))


@rules.command()
def new(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: Json = False) -> None:
    """Write a working rule, validator and case, for you to edit."""
    made = create_rule(open_context(), name)
    if as_json:
        print_json([made])
        return
    for part in ("rule", "validator", "case"):
        say(f"wrote {made[part]}")
    say(f"test it: {command('bats', made['case'])}")
    say(f"run it: tipstaff trust && {command('tipstaff doctor --rule', made['id'])}")
    say(f"each change in {OWN_VALIDATORS} needs trust again; TIPSTAFF_TRUST=1 spares that while you edit")


def _runs_under(rule_set: RuleSet, rule: Rule) -> str:
    if rule.deprecated or not rule.enabled:
        return "(deprecated)" if rule.deprecated else "(turned off)"
    if rule.reference not in rule_set.validator_files:
        return "(no validator)"
    return ", ".join(name for name in COMMANDS if name in rule.enforced_by) or "(no command)"


def _described(rule_set: RuleSet, rule: Rule) -> dict[str, Any]:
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
