import json
from contextlib import suppress

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.engine.policy_edit import proposed_values
from tipstaff.engine.scaffold import add_proposal, create_policy
from tipstaff.errors import TipstaffError
from tipstaff.model.wording import printable, shell_words, with_fix
from tipstaff.verify.proposal import broken_manifest, propose
from tipstaff.verify.proposal_parts import Proposal
from tipstaff.verify.settings import verify_settings
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import OWN_POLICY
from tipstaff.workspace.policy import policy_path
from tipstaff.workspace.trunk import find_trunk

app = typer.Typer()


@app.command()
def init(as_json: Json = False) -> None:
    """Write a short, commented policy, with the project's test command. Never overwrites a setting."""
    context = open_context()
    existing = policy_path(context.tree)
    path = existing or OWN_POLICY
    has_command = _has_command(context)
    proposal = None if has_command else propose(context.tree)
    if not has_command and (fault := broken_manifest(context.tree)):
        warn(
            with_fix(
                f"no test command is proposed, since {printable(fault)}", "mend that, then: tipstaff init"
            )
        )
    if not existing:
        create_policy(context)
    added = proposal if proposal and add_proposal(context.repo, path, proposal) else None
    if as_json:
        written = bool(added or not existing)
        print_json([{"path": path, "written": written, "command": added.command if added else None}])
    elif added:
        say(f"{path} already exists; only the test command was added" if existing else f"wrote {path}")
        _show_added(added, path)
    elif not existing:
        say(f"wrote {path}; next: tipstaff doctor, then tipstaff hooks install")
    else:
        say(f"{path} already exists, and was left as it is")
        if proposal:
            say(f"next: to run the tests of {printable(proposal.source)}, set this under `verify` there:")
            for key, words in proposed_values(proposal).items():
                say(f"  {key}: {json.dumps(words)}")


def _has_command(context: Context) -> bool:
    """Tells whether this checkout or the trunk has one. A second would replace the trunk's on landing."""
    with suppress(TipstaffError):
        return bool(context.policy["verify.command"] or verify_settings(context).command)
    return False


def _show_added(proposal: Proposal, path: str) -> None:
    context = open_context()
    say(f"verify.command, from {printable(proposal.source)}: {shell_words(*proposal.command)}")
    counts = False
    with suppress(TipstaffError):
        if setup := context.policy["verify.setup"]:
            say(f"verify.setup: {shell_words(*setup)}")
        counts = list(verify_settings(context).command) == proposal.command
    trunk = printable(find_trunk(context).name or "the trunk")
    first = "read it" if counts else f"only the trunk's command counts, so land {path} on {trunk}"
    say(f"next: {first}, then: tipstaff trust && tipstaff verify")
