from typing import Annotated

import typer

from tipstaff.cli.episode_hook import run_hook
from tipstaff.cli.knowledge_output import print_outcome
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.cli.setting import open_context
from tipstaff.knowledge.boundary import STEPS
from tipstaff.knowledge.episodes import calling_agent

app = typer.Typer()
episode = typer.Typer(no_args_is_help=True, help="Mark where a stretch of work starts and ends.")
app.add_typer(episode, name="episode")

Claude = Annotated[
    bool, typer.Option("--claude", help="Run as a Claude Code hook: read its JSON, and always exit 0.")
]


@episode.command()
def start(claude: Claude = False, as_json: Json = False, policy: PolicyFile = None) -> None:
    """Open an episode, unless it is open; then derive and carry."""
    _mark("start", claude, as_json, policy)


@episode.command()
def end(claude: Claude = False, as_json: Json = False, policy: PolicyFile = None) -> None:
    """Close the open episode; then derive and carry."""
    _mark("end", claude, as_json, policy)


@episode.command()
def compact(claude: Claude = False, as_json: Json = False, policy: PolicyFile = None) -> None:
    """Derive and carry, and leave the episode open."""
    _mark("compact", claude, as_json, policy)


def _mark(name: str, claude: bool, as_json: bool, policy: str | None) -> None:
    if claude:
        run_hook(name, policy)
        return
    context = open_context(policy=policy)
    print_outcome(context.repo, STEPS[name](context, calling_agent()), as_json)
