"""Whether a record has anything to be made from. Each of these skips if not, and is quick to import."""

from typing import NoReturn

from tipstaff.errors import Skip
from tipstaff.judge.locations import OWN_TEAMS, team_files
from tipstaff.model.budgets import limited_scopes
from tipstaff.model.events import Event
from tipstaff.model.judge import Verdict
from tipstaff.model.policy import Policy
from tipstaff.records.recorded_verdicts import all_verdicts, ranking_events
from tipstaff.records.sources import has_ledger, session_sources
from tipstaff.store.opening import skip_if_offline
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk_policy import trunk_policy

NO_SESSIONS = "no sessions to read: run Claude Code, Codex, Gemini CLI or opencode in this repository"


def require_session_source(context: Context) -> None:
    if not (session_sources(context) or has_ledger(context)):
        raise Skip(NO_SESSIONS)


@Record
def require_budgets(context: Context) -> Policy:
    """The guard goes by the trunk's policy, so that is the one to report on."""
    policy = context.policy if context.policy_file else trunk_policy(context).policy
    if not limited_scopes(policy):
        raise Skip("no budget is set; the policy's `budgets` takes session_usd, task_usd and day_usd")
    return policy


def require_verdicts(context: Context) -> list[Verdict]:
    if not (verdicts := all_verdicts(context)):
        skip_if_offline(context)
        raise Skip("no verdicts; `tipstaff judge run`, judge.verdict events or pair-programmer give some")
    return verdicts


def require_rankings(context: Context) -> list[Event]:
    if not (events := ranking_events(context)):
        skip_if_offline(context)
        raise Skip("no rankings; `tipstaff judge rank` or judge.ranking events give some")
    return events


def require_verdicts_or_rankings(context: Context) -> None:
    if not (all_verdicts(context) or ranking_events(context)):
        skip_audit(context)


def skip_audit(context: Context) -> NoReturn:
    skip_if_offline(context)
    raise Skip("no verdict or ranking names its judge's model; `tipstaff judge run` gives some")


@Record
def require_gates(context: Context) -> None:
    # A branch shows who made it, so judging one takes only a single ready vendor.
    at_gates = any(not verdict.commit for verdict in all_verdicts(context))
    if not (team_files(context.tree, OWN_TEAMS) or at_gates or ranking_events(context)):
        raise Skip(
            f"no gate needs two vendors: no verdicts on files, no rankings, and nothing in {OWN_TEAMS}"
        )
