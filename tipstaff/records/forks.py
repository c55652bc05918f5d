"""Keeps a fork's code from being run unasked, whether its pull request is named or only its commits."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tipstaff.errors import Refused
from tipstaff.git.commits import graph
from tipstaff.git.references import LOCAL, REMOTE, GitRef, list_references
from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.model.wording import command
from tipstaff.model.work import LEDGER, PullRequest
from tipstaff.records.history import references
from tipstaff.records.sources import work_readings
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk

_ON_THE_FORGE = re.compile(r"(?<![\w.-])(?:pull|merge-requests)/([0-9]{1,9})/(?:head|merge)\b")
_DANGER = "and its tests would run as you"
_FIX = "read its changes, then: "


@Record
def listed_pulls(context: Context) -> dict[int, PullRequest]:
    """Gives the pull requests by number. Where two sources list one, the one at first hand is believed."""
    readings = sorted(work_readings(context).values(), key=lambda it: it.vouched.first_hand)
    return {pull.number: pull for reading in readings for pull in reading.pull_requests or ()}


def refuse_fork(context: Context, pull: PullRequest) -> None:
    """Raises `Refused` unless the pull request is known to come from this repository."""
    fix = f"{_FIX}tipstaff verify --pr {pull.number} --allow-fork"
    if origin := _foreign_origin(context, pull):
        raise Refused(f"{pull.subject} {origin}, {_DANGER}", fix=fix)


def refuse_forks_commits(context: Context, name: str, commits: Sequence[str]) -> None:
    """Raises `Refused` if these lead to the head of a fork's pull request, and no branch of ours does."""
    heads = {it.head: number for number, it in listed_pulls(context).items() if it.fork and it.head}
    fetched = list(_fetched_pulls(context))
    if not commits or not (heads or fetched):
        return
    # Only someone who may write to the repository can have put a commit on one of its branches.
    remotes, no_branches = own_remotes(context), {row[:2] for row in fetched}
    copies = (it for own in references(context).values() for it in own if it.remote in remotes)
    taken = [it.commit for it in copies if (it.full_name, it.commit) not in no_branches]
    untaken = graph(context.repo.common_dir, commits, [*taken, *load_trunk(context).tips])
    for commit, number in [*heads.items(), *(row[1:] for row in fetched)]:
        if commit in untaken and (origin := _foreign_origin(context, listed_pulls(context).get(number))):
            fix = _FIX + command("tipstaff verify --allow-fork", name)
            raise Refused(f"{name} has commits of #{number}, which {origin}, {_DANGER}", fix=fix)


def refuse_other_remote(context: Context, name: str, commit: str) -> None:
    """Raises `Refused` if only another repository's branches have this commit."""
    holders = list_references(context.repo.common_dir, f"--contains={commit}", LOCAL, REMOTE)
    if holders and not {it.remote for it in holders} & {"", *own_remotes(context)}:
        fix = _FIX + command("tipstaff verify --allow-fork", name)
        raise Refused(f"{name} is only on {holders[0].remote}, which may be a fork, {_DANGER}", fix=fix)


def own_remotes(context: Context) -> set[str]:
    return {context.repo.remote, context.policy["sources.forge.remote"]} - {""}


def _foreign_origin(context: Context, pull: PullRequest | None) -> str:
    """Says where a pull request comes from, or nothing if it is this repository."""
    if pull and pull.fork:
        return "comes from a fork"
    # The ledger need not be told of a fork, so only a branch here shows that there is none.
    if not pull or (pull.source == LEDGER and pull.head and pull.branch not in references(context)):
        return "may come from a fork"
    return ""


def _fetched_pulls(context: Context) -> Iterator[tuple[str, str, int]]:
    """Yields a reference's name, a commit and a number for each head of a pull request that was fetched."""
    repo = context.repo
    listing = repo.ask("config", "-z", "--get-regexp", r"^(remote\..*\.fetch|branch\..*\.merge)$") or ""
    settings = [row.partition("\n")[::2] for row in listing.split("\0")]
    refspecs = [value for key, value in settings if key.startswith("remote.") and "refs/heads/" not in value]
    followed = {f"{LOCAL}{key[len('branch.') : -len('.merge')]}": value for key, value in settings}
    for reference in list_references(repo.common_dir):
        name = reference.full_name
        for source in (name, followed.get(name, ""), *(_source_of(reference, it) for it in refspecs)):
            if found := _ON_THE_FORGE.search(source):
                yield name, reference.commit, int(found[1])
        for entry in reflog_entries(repo.common_dir, name):
            if entry.message.startswith(("fetch", "pull")) and (found := _ON_THE_FORGE.search(entry.message)):
                yield name, entry.commit, int(found[1])
    with suppress(OSError), open(os.path.join(repo.git_dir, "FETCH_HEAD"), errors="replace") as file:
        for line in file:
            if found := _ON_THE_FORGE.search(line):
                yield "FETCH_HEAD", line.partition("\t")[0], int(found[1])


def _source_of(reference: GitRef, refspec: str) -> str:
    """Gives the remote's reference that a refspec fetches into this one, if it does."""
    source, _, target = refspec.removeprefix("+").partition(":")
    found = re.fullmatch(re.escape(target).replace(r"\*", "(.+)"), reference.full_name)
    return source.replace("*", "".join(found.groups())) if found else ""
