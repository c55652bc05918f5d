import os
from typing import Annotated

import typer

from tipstaff.adapters.agents.hooks import Moment
from tipstaff.cli.agent_hook import chosen_agent, run_hook
from tipstaff.cli.commands.derive import print_update
from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.knowledge.episode_steps import STEPS
from tipstaff.knowledge.episodes import calling_session

app = typer.Typer()
episode = typer.Typer(no_args_is_help=True, help="Mark where a stretch of work starts and ends.")
app.add_typer(episode, name="episode")

_AS_A_HOOK = "Run as a hook of {}: read its JSON, and always exit 0."
Claude = Annotated[bool, typer.Option("--claude", help=_AS_A_HOOK.format("Claude Code"))]
Codex = Annotated[bool, typer.Option("--codex", help=_AS_A_HOOK.format("Codex"))]
Gemini = Annotated[bool, typer.Option("--gemini", help=_AS_A_HOOK.format("Gemini CLI"))]
Copilot = Annotated[bool, typer.Option("--copilot", help=_AS_A_HOOK.format("Copilot CLI"))]


def _add_command(moment: Moment, help_text: str) -> None:
    @episode.command(moment, help=help_text)
    def command(
        claude: Claude = False,
        codex: Codex = False,
        gemini: Gemini = False,
        copilot: Copilot = False,
        as_json: Json = False,
        policy: PolicyFile = None,
    ) -> None:
        if hooks := chosen_agent(claude=claude, codex=codex, gemini=gemini, copilot=copilot):
            run_hook(hooks, os.environ.get("TIPSTAFF_AGENT") or None, moment, policy)
            return
        context = open_context(policy=policy)
        print_update(context.repo, STEPS[moment](context, calling_session()), as_json)


_add_command("start", "Open an episode, unless it is open; then derive and carry.")
_add_command("end", "Close the open episode; then derive and carry.")
_add_command("compact", "Derive and carry, and leave the episode open.")
