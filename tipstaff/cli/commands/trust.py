from typing import Annotated

import typer

from tipstaff.act.trunk import trunk_configuration
from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.cli.terminal import print_json, print_table, say, warn
from tipstaff.engine.opening import new_context
from tipstaff.errors import TipstaffError
from tipstaff.git.trees import CommitTree
from tipstaff.report.lines import as_text
from tipstaff.report.secrets import without_secrets
from tipstaff.views.approval import Approval, approvals
from tipstaff.workspace.context import Context

app = typer.Typer()


@app.command()
def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Withdraw every approval.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be approved.")] = False,
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Trust this repository: its validators, its policy's commands, URLs and limits, and its host."""
    context = open_context(policy=policy)
    found = [] if revoke else _gather(context)
    if revoke and not dry_run:
        context.trust.revoke()
    elif not dry_run:
        context.trust.grant((approval.name, approval.value) for approval in found)
    shown = [Approval(a.name, without_secrets(a.name, a.value), a.place) for a in found]
    if as_json:
        print_json(shown)
    elif revoke:
        say("every approval would be withdrawn" if dry_run else "this repository is no longer trusted")
    elif not shown:
        say("nothing here needs trust")
    else:
        print_table(("WHERE", "WHAT", "VALUE"), (row for approval in shown for row in _rows(approval)))
        say("nothing was approved" if dry_run else "trusted until it changes; undo: tipstaff trust --revoke")


def _gather(context: Context) -> list[Approval]:
    repo = context.repo
    found = list(approvals(context, "work tree"))
    others = [(new_context(repo), "work tree")] if context.policy_file else []
    # `act` takes its configuration from the trunk's commit, whatever is checked out.
    try:
        if isinstance(trunk := trunk_configuration(context), CommitTree):
            others.append((new_context(repo, configuration=trunk), f"trunk {trunk.commit[:8]}"))
    except TipstaffError as error:
        warn(f"trunk: not approved: {error.message}")
    for other, place in others:
        known = [(approval.name, approval.value) for approval in found]
        try:
            found += [new for new in approvals(other, place) if (new.name, new.value) not in known]
        except TipstaffError as error:
            warn(f"{place}: not approved: {error.message}")
    return found


def _rows(approval: Approval) -> list[tuple[str, str, str]]:
    if approval.name == "validators":
        return [(approval.place, "validator", f"{path} ({sha[:12]})") for path, sha in approval.value.items()]
    if approval.name == "act-rules":
        return [(approval.place, "rule", f"{rule} may {', '.join(verbs)}") for rule, verbs in approval.value]
    if approval.name == "gitea-token-host":
        return [("remote", "host", f"{approval.value} may be sent GITEA_TOKEN or FORGEJO_TOKEN")]
    return [(approval.place, approval.name, as_text(approval.value))]
