"""Whether a record has anything to be made from. Each of these skips if not, and is quick to import."""

from tipstaff.errors import Skip
from tipstaff.model.budgets import limited_scopes
from tipstaff.model.policy import Policy
from tipstaff.records.sources import has_ledger, session_sources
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
