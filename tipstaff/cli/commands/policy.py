from typing import Annotated

import typer
from msgspec.structs import replace

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, PolicyFile
from tipstaff.cli.terminal import print_json, say
from tipstaff.report.policy import policy_table
from tipstaff.report.secrets import without_secrets
from tipstaff.views.policy import policy_values

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="policy", help="Look at the policy in force.")


@group.command()
def show(
    key: Annotated[str, typer.Argument(metavar="KEY", help="Only this key or section.")] = "",
    policy: PolicyFile = None,
    now: Now = None,
    as_json: Json = False,
) -> None:
    """Each value, and where it comes from."""
    values = policy_values(open_context(now=now, policy=policy), key)
    shown = [replace(it, value=without_secrets(it.key, it.value)) for it in values]
    if as_json:
        print_json(shown)
    else:
        say(policy_table(shown))
