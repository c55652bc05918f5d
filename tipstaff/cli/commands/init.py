import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json
from tipstaff.cli.terminal import print_json, say
from tipstaff.engine.scaffold import create_policy
from tipstaff.workspace.paths import OWN_POLICY
from tipstaff.workspace.policy import policy_path

app = typer.Typer()


@app.command()
def init(as_json: Json = False) -> None:
    """Write a short, commented policy. Never overwrites one."""
    context = open_context()
    existing = policy_path(context.tree)
    if not existing:
        create_policy(context)
    if as_json:
        print_json([{"path": existing or OWN_POLICY, "written": not existing}])
    elif existing:
        say(f"{existing} already exists, and was left as it is")
    else:
        say(f"wrote {OWN_POLICY}; next: tipstaff doctor, then tipstaff hooks install")
