"""Takes an event of an agent's hooks to the repositories that it concerns."""

import os
from contextlib import ExitStack, suppress

from tipstaff.adapters.agents.hooks import AgentHooks, HookEvent
from tipstaff.errors import BadInput
from tipstaff.git.repo import Discovery, Repo
from tipstaff.guard.outcome import Outcome, Send


def answer_hook(hooks: AgentHooks, event: HookEvent, agent: str | None, send: Send) -> None:
    """The answer is sent before anything is recorded, and again in case recording failed."""
    outcome, opened = Outcome(), ExitStack()
    with outcome.surviving("guard"):
        # The checkout that the call is made in, and the one that the session began in.
        folders = dict.fromkeys(map(os.path.abspath, filter(None, (event.folder or ".", event.home_folder))))
        discoveries = [Discovery(folder) for folder in folders if os.path.isdir(folder)]
        from tipstaff.guard.hook import Hook  # While git runs.

        if repos := _repos(discoveries):
            hook = Hook(hooks, event, agent, repos, outcome)
            opened.callback(hook.here.context.close)
            hook.run(send)
    send(outcome, True)
    # The last to close SQLite folds its log away. Left, the log would be read whole by every later call.
    opened.close()


def _repos(discoveries: list[Discovery]) -> list[Repo]:
    repos: dict[str, Repo] = {}
    for discovery in discoveries:
        # Hooks that were installed for the user also run outside any repository.
        with suppress(BadInput):
            repo = discovery.repo()
            repos.setdefault(repo.root, repo)
    return list(repos.values())
