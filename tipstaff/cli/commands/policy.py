from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, PolicyFile
from tipstaff.cli.terminal import print_json, print_table
from tipstaff.errors import BadInput, Refused, suggestion
from tipstaff.report.lines import as_text
from tipstaff.report.secrets import without_secrets
from tipstaff.workspace.context import Context
from tipstaff.workspace.policy import leaves
from tipstaff.workspace.trust import guarded_keys

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="policy", help="Look at the policy in force.")


@group.command()
def show(
    key: Annotated[str, typer.Argument(metavar="[KEY]", help="Only this key or section.")] = "",
    policy: PolicyFile = None,
    now: Now = None,
    as_json: Json = False,
) -> None:
    """Each value, and where it comes from."""
    context = open_context(now=now, policy=policy)
    values = dict(leaves(context.policy.values))
    untrusted = _untrusted_keys(context)
    rows = [
        {
            "key": name,
            "value": without_secrets(name, value),
            "origin": context.policy.origin(name),
            "needs_trust": any(_within(name, guarded) for guarded in untrusted),
        }
        for name, value in values.items()
        if not key or _within(name, key)
    ]
    if not rows:
        raise BadInput(f"the policy has no key {key}{suggestion(key, values)}")
    if as_json:
        print_json(rows)
        return
    print_table(
        ("KEY", "FROM", "VALUE"),
        (
            (
                row["key"],
                row["origin"] + (" (not trusted)" if row["needs_trust"] else ""),
                as_text(row["value"]),
            )
            for row in rows
        ),
    )


def _within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")


def _untrusted_keys(context: Context) -> list[str]:
    keys = []
    for key in guarded_keys(context.registry):
        try:
            context.trusted(key)
        except Refused:
            keys.append(key)
    return keys
