from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, PolicyFile, complete_rule
from tipstaff.cli.terminal import print_json, say, screen_width, warn
from tipstaff.engine.rule_set import load_rules
from tipstaff.engine.scaffold import create_rule
from tipstaff.errors import worst_exit
from tipstaff.model.wording import command
from tipstaff.report.rules import rule_as_object, rule_page, rule_table, short_rule_table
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
        print_json(rule_as_object(rule_set, rule) for rule in rule_set.rules)
    elif screen_width():
        say(*short_rule_table(rule_set))
    else:
        say(rule_table(rule_set))
    raise typer.Exit(worst_exit(problem.exit_code for problem in context.notes + rule_set.problems))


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
            print_json([rule_as_object(rule_set, rule) | {"body": rule.body}])
        else:
            say(rule_page(rule_set, rule))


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
