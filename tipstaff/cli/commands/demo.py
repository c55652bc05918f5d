import os
from typing import Annotated

import typer

from tipstaff.cli.terminal import say, warn
from tipstaff.demo.building import build_demo
from tipstaff.model.wording import shell_words

app = typer.Typer()


@app.command()
def demo(folder: Annotated[str, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Build a small repository with a bad day in it: tasks, branches and agents' sessions."""
    events = build_demo(os.path.abspath(folder))
    say(f"built {folder}, with {events:,} events in its ledger. Try:")
    for command in ("doctor", "sessions", "branches", "usage", "tasks", "act"):
        say(f"  tipstaff -C {shell_words(folder)} {command}")
    if os.environ.get("TIPSTAFF_STORE"):
        warn("unset TIPSTAFF_STORE first, or those commands read that store instead of the demo's")
