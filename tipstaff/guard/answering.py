"""Takes an event of an agent's hooks to the repositories that it concerns."""

import os
from contextlib import ExitStack, suppress

from tipstaff.adapters.agents.hooks import AgentHooks, HookEvent
from tipstaff.errors import BadInput
from tipstaff.git.repo import Discovery, Repo
from tipstaff.guard.outcome import TOO_SLOW, Outcome, Send
from tipstaff.model.work import LEDGER


def answer_hook(hooks: AgentHooks, event: HookEvent, agent: str | None, send: Send) -> None:
    """The answer is sent before anything is recorded, and again in case recording failed."""
    outcome, opened = Outcome(), ExitStack()
    with outcome.surviving("guard"):
        discoveries = _discoveries(event)
        from tipstaff.guard.hook import Hook  # While git runs.

        if repos := _repos(discoveries):
            hook = Hook(hooks, event, agent, repos, outcome)
            opened.callback(hook.here.context.close)
            hook.run(send)
    send(outcome, True)
    # The last to close SQLite folds its log away. Left, the log would be read whole by every later call.
    opened.close()


def trace_store_fault(event: HookEvent, outcome: Outcome) -> None:
    """Leaves the trace that `doctor` reports, in each repository that the event concerns."""
    discoveries = _discoveries(event)
    from tipstaff.store.outages import record_outage, record_silence

    went_ahead = event.moment == "before_call" and not outcome.answer.refusal
    for repo in {repo.common_dir: repo for repo in _repos(discoveries)}.values():
        if LEDGER in outcome.faults:
            record_outage(repo, outcome.faults[LEDGER], unchecked_call=went_ahead)
        else:
            record_silence(repo, outcome.faults[TOO_SLOW])


def _discoveries(event: HookEvent) -> list[Discovery]:
    """Starts to look for the checkout that the call is made in, and the one that the session began in."""
    folders = dict.fromkeys(map(os.path.abspath, filter(None, (event.folder or ".", event.home_folder))))
    return [Discovery(folder) for folder in folders if os.path.isdir(folder)]


def _repos(discoveries: list[Discovery]) -> list[Repo]:
    repos: dict[str, Repo] = {}
    for discovery in discoveries:
        # Hooks that were installed for the user also run outside any repository.
        with suppress(BadInput):
            repo = discovery.repo()
            repos.setdefault(repo.root, repo)
    return list(repos.values())
