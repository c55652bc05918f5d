"""What `prune` says of a named branch that is only on a remote: it proves and saves, and removes nothing."""

from collections.abc import Sequence

from tipstaff.model.branch_commands import delete_on_remote
from tipstaff.model.branches import Branch
from tipstaff.model.idle_branches import is_long_lived
from tipstaff.model.pruning import Candidate, PruneRow
from tipstaff.model.wording import few
from tipstaff.records.branch_places import branch_places
from tipstaff.records.branches import load_branches
from tipstaff.records.prune_standings import Standings
from tipstaff.tidy.saving import ToSave, save
from tipstaff.workspace.context import Context


def only_on_remotes(context: Context, names: Sequence[str]) -> dict[str, Branch]:
    listed = load_branches(context) if names else ()
    return {it.name: it for it in listed if it.name in names and it.remotes and not it.local}


def remote_row(
    context: Context, standings: Standings, branch: Branch, *, must_land: bool, saves: bool, most_bytes: int
) -> PruneRow:
    """Gives the command that deletes it only if it has landed on the remote, or else has just been saved."""
    name, copies = branch.name, branch_places(context).copies([branch])[branch.name]
    row = PruneRow(branch=name, worktree=None, status="kept", reason=f"it is only on {few(branch.remotes)}")
    if not copies.pushed or is_long_lived(branch) or name == context.repo.remotes_head():
        return row
    if standings.is_base_of_a_pull(name):
        row.reason += ", and an open pull request is based on it"
        return row
    standing = standings.of(Candidate(branch=name, tip=copies.pushed))
    row.state, row.reason = standing.state, f"{row.reason}; {standing.reason}"
    deleting = delete_on_remote(name, copies)
    is_proven = deleting in (standings.remote_command(name) or "")
    if standing.state == "landed" and not is_proven:
        row.reason += f", but {copies.remote} does not show that"
    if not (is_proven or (saves and not must_land and standing.state != "active")):
        return row
    if saves:
        wanted = ToSave(reason="prune", branch=name, tip=copies.pushed, kept_commits=standing.kept_commits)
        work = save(context.repo, wanted, most_bytes=most_bytes)
        if work.missed:
            row.reason, row.failed = f"{row.reason}; its commits could not be saved", True
            return row
        row.saved_id = work.id
    row.remote_command = deleting
    return row
