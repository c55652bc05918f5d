"""Words the error for a trunk that sets no test command."""

from contextlib import suppress

from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.model.wording import printable, shell_words
from tipstaff.verify.proposal import broken_manifest, propose
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import OWN_POLICY
from tipstaff.workspace.policy import policy_path
from tipstaff.workspace.trunk import find_trunk


def missing_command(context: Context) -> Unavailable:
    """Gives the error, with the command that the project's files suggest and the next step."""
    message = "the trunk's policy sets no verify.command"
    path = policy_path(context.tree) or OWN_POLICY
    with suppress(TipstaffError):
        if context.policy["verify.command"]:
            trunk = printable(find_trunk(context).name or "the trunk")
            return Unavailable(f"{message}, and a branch's does not count", fix=f"land {path} on {trunk}")
    if proposal := propose(context.tree):
        suggested = f"from {printable(proposal.source)}, it would be: {shell_words(*proposal.command)}"
        return Unavailable(f"{message}; {suggested}", fix="tipstaff init")
    if fault := broken_manifest(context.tree):
        return Unavailable(f"{message}, and {printable(fault)}", fix="mend that, then: tipstaff init")
    example = "verify: {command: [./run-tests]}"
    return Unavailable(
        f"{message}, and no file here suggests one", fix=f"add one to {path}, like `{example}`"
    )
