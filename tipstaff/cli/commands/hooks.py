from contextlib import suppress
from typing import Annotated

import typer

from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.adapters.agents.hooks import AgentHooks
from tipstaff.cli.options import Json
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.engine.opening import new_context
from tipstaff.errors import BadInput
from tipstaff.git.repo import Repo
from tipstaff.hooks import agent_removal, agents, git, git_removal
from tipstaff.hooks.changes import FileChange, qualified
from tipstaff.records.hooks import seconds_for_tests

app = typer.Typer()
hooks = typer.Typer(no_args_is_help=True)
app.add_typer(hooks, name="hooks", help="Wire tipstaff to git's hooks, or to a coding agent's.")

Claude = Annotated[bool, typer.Option("--claude", help="Claude Code's hooks, not git's.")]
Codex = Annotated[bool, typer.Option("--codex", help="Codex's hooks, not git's.")]
Gemini = Annotated[bool, typer.Option("--gemini", help="Gemini CLI's hooks, not git's.")]
Copilot = Annotated[bool, typer.Option("--copilot", help="Copilot CLI's hooks, not git's.")]
User = Annotated[
    bool, typer.Option("--user", help="In your own settings of the agent, for every repository.")
]
AllWorktrees = Annotated[
    bool, typer.Option("--all-worktrees", help="Also edit the files that git tracks in other worktrees.")
]


@hooks.command()
def install(
    claude: Claude = False,
    codex: Codex = False,
    gemini: Gemini = False,
    copilot: Copilot = False,
    user: User = False,
    as_json: Json = False,
) -> None:
    """Run watch before each commit and push, or guard an agent's sessions. Your own hooks are kept."""
    chosen = _chosen(user, claude=claude, codex=codex, gemini=gemini, copilot=copilot)
    for agent in chosen:
        _report(agents.install(agent, None if user else Repo.discover(), _needed_seconds()), as_json)
    if chosen:
        return
    repo = Repo.discover()
    _report([FileChange(path.removeprefix(f"{repo.root}/"), it) for path, it in git.install(repo)], as_json)
    if not repo.hooks_dir.startswith((f"{repo.root}/", f"{repo.common_dir}/")):
        warn(f"core.hooksPath is {repo.hooks_dir}: every repository that shares it now runs watch")


@hooks.command()
def uninstall(
    claude: Claude = False,
    codex: Codex = False,
    gemini: Gemini = False,
    copilot: Copilot = False,
    user: User = False,
    all_worktrees: AllWorktrees = False,
    as_json: Json = False,
) -> None:
    """Take out what install put in, put your own hooks back, and say what still calls tipstaff."""
    if user and all_worktrees:
        raise BadInput("--user and --all-worktrees cannot be given together")
    chosen = _chosen(user, claude=claude, codex=codex, gemini=gemini, copilot=copilot)
    for agent in chosen:
        changes = agent_removal.uninstall(agent, None if user else Repo.discover(), all_worktrees)
        _report(qualified(changes), as_json)
    if not chosen:
        _report(qualified(git_removal.uninstall(Repo.discover(), all_worktrees)), as_json)


def _needed_seconds() -> int:
    """Gives the time for the tests of this repository. `--user` also works outside of one."""
    with suppress(BadInput):
        return seconds_for_tests(new_context(Repo.discover(), "local"))
    return 0


def _chosen(user: bool, **flags: bool) -> list[AgentHooks]:
    if user and not any(flags.values()):
        raise BadInput("--user needs an agent: --claude, --codex, --gemini or --copilot")
    return [hooks_of(name) for name, given in flags.items() if given]


def _report(changes: list[FileChange], as_json: bool) -> None:
    if as_json:
        print_json(changes)
        return
    for it in changes:
        say(f"{it.path}: {it.outcome}")
    for step in (step for it in changes for step in it.next_steps):
        say(f"left to do: {step}")
