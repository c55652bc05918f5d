from collections.abc import Iterable
from typing import Annotated

import typer

from tipstaff.cli.options import Json
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.git.repo import Repo
from tipstaff.hooks import claude, git

app = typer.Typer()
hooks = typer.Typer(no_args_is_help=True)
app.add_typer(hooks, name="hooks", help="Wire tipstaff to git's hooks, or to Claude Code's.")

Claude = Annotated[
    bool, typer.Option("--claude", help=f"Claude Code's hooks in {claude.SETTINGS}, not git's.")
]


@hooks.command()
def install(for_claude: Claude = False, as_json: Json = False) -> None:
    """Run watch before each commit and push. Your own hooks are kept, and run first."""
    repo = Repo.discover()
    _report(repo, claude.install(repo) if for_claude else git.install(repo), as_json)
    if not for_claude and not repo.hooks_dir.startswith((f"{repo.root}/", f"{repo.common_dir}/")):
        warn(f"core.hooksPath is {repo.hooks_dir}: every repository that shares it now runs watch")


@hooks.command()
def uninstall(for_claude: Claude = False, as_json: Json = False) -> None:
    """Take out what install put in, and put your own hooks back."""
    repo = Repo.discover()
    _report(repo, claude.uninstall(repo) if for_claude else git.uninstall(repo), as_json)


def _report(repo: Repo, steps: Iterable[tuple[str, str]], as_json: bool) -> None:
    for path, outcome in list(steps):
        shown = path.removeprefix(f"{repo.root}/")
        if as_json:
            print_json([{"path": shown, "outcome": outcome}])
        else:
            say(f"{shown}: {outcome}")
