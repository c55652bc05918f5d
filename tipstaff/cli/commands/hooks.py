from collections.abc import Callable, Iterable
from typing import Annotated

import typer

from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.adapters.agents.hooks import AgentHooks
from tipstaff.cli.options import Json
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import BadInput
from tipstaff.git.repo import Repo
from tipstaff.hooks import agents, git
from tipstaff.hooks.agents import SettingsChange

app = typer.Typer()
hooks = typer.Typer(no_args_is_help=True)
app.add_typer(hooks, name="hooks", help="Wire tipstaff to git's hooks, or to a coding agent's.")

Claude = Annotated[bool, typer.Option("--claude", help="Claude Code's hooks, not git's.")]
Codex = Annotated[bool, typer.Option("--codex", help="Codex's hooks, not git's.")]
Gemini = Annotated[bool, typer.Option("--gemini", help="Gemini CLI's hooks, not git's.")]
User = Annotated[
    bool, typer.Option("--user", help="In your own settings of the agent, for every repository.")
]


@hooks.command()
def install(
    claude: Claude = False,
    codex: Codex = False,
    gemini: Gemini = False,
    user: User = False,
    as_json: Json = False,
) -> None:
    """Run watch before each commit and push, or guard an agent's sessions. Your own hooks are kept."""
    if chosen := _chosen(user, claude=claude, codex=codex, gemini=gemini):
        _for_agents(agents.install, chosen, user, as_json)
        return
    repo = Repo.discover()
    _report_git(repo, git.install(repo), as_json)
    if not repo.hooks_dir.startswith((f"{repo.root}/", f"{repo.common_dir}/")):
        warn(f"core.hooksPath is {repo.hooks_dir}: every repository that shares it now runs watch")


@hooks.command()
def uninstall(
    claude: Claude = False,
    codex: Codex = False,
    gemini: Gemini = False,
    user: User = False,
    as_json: Json = False,
) -> None:
    """Take out what install put in, and put your own hooks back."""
    if chosen := _chosen(user, claude=claude, codex=codex, gemini=gemini):
        _for_agents(agents.uninstall, chosen, user, as_json)
        return
    repo = Repo.discover()
    _report_git(repo, git.uninstall(repo), as_json)


def _chosen(user: bool, **flags: bool) -> list[AgentHooks]:
    if user and not any(flags.values()):
        raise BadInput("--user needs an agent: --claude, --codex or --gemini")
    return [hooks_of(name) for name, given in flags.items() if given]


def _for_agents(
    change: Callable[[AgentHooks, Repo | None], list[SettingsChange]],
    chosen: list[AgentHooks],
    user: bool,
    as_json: bool,
) -> None:
    repo = None if user else Repo.discover()
    for agent in chosen:
        changes = change(agent, repo)
        if as_json:
            print_json(changes)
            continue
        for it in changes:
            say(f"{it.path}: {it.outcome}")
        for step in (step for it in changes for step in it.next_steps):
            say(f"left to do: {step}")


def _report_git(repo: Repo, steps: Iterable[tuple[str, str]], as_json: bool) -> None:
    for path, outcome in list(steps):
        shown = path.removeprefix(f"{repo.root}/")
        if as_json:
            print_json([{"path": shown, "outcome": outcome}])
        else:
            say(f"{shown}: {outcome}")
