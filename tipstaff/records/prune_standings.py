"""Whether a branch has landed, by the two guards of a close: the strict search, and the last check."""

from collections.abc import Iterator
from functools import cache

from tipstaff.errors import Unavailable
from tipstaff.git.commits import independent
from tipstaff.git.landing.base import BaseBranch
from tipstaff.git.last_check import would_add
from tipstaff.git.references import GitRef, list_references
from tipstaff.git.reflogs import Tip
from tipstaff.model.branch_commands import Copies, delete_on_remote
from tipstaff.model.branches import Landing
from tipstaff.model.pruning import Candidate, Standing, State
from tipstaff.model.wording import counted
from tipstaff.records.branch_landings import LandingOnBase, current_pulls
from tipstaff.records.branches import every_landing
from tipstaff.records.history import references
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import load_trunk


class Standings:
    """Each answer is about the base as it is at that moment, or, for a plan, as it was at the start."""

    def __init__(self, context: Context, *, is_plan: bool) -> None:
        self._context, self._is_plan = context, is_plan
        self._git_dir = context.repo.common_dir
        self._listed = {(name, tip.commit): (tip, it) for (name, tip), it in every_landing(context).items()}
        self._bases_of_pulls = {it.base for it in current_pulls(context).values() if it.state == "open"}
        self._strictly = cache(self._search_strictly)
        self._newest = cache(lambda tips: independent(self._git_dir, tips) if len(tips) > 1 else tips)

    def of(self, candidate: Candidate) -> Standing:
        unlisted = Tip(candidate.tip), LandingOnBase(Landing("unknown", "it was not compared with a base"))
        tip, listed = self._listed.get((candidate.name, candidate.tip), unlisted)
        if not (candidate.is_named or candidate.is_deleted or _may_have_landed(listed.landing)):
            return _standing(tip, listed.landing, listed.base)
        has_base = listed.base not in ("", candidate.name)
        copies = self._copies_now(listed.base if has_base else load_trunk(self._context).name or "")
        kept = self._kept_commits(tip.commit, listed.landing, copies)
        if has_base and _may_have_landed(listed.landing):
            found = self._checked(tip, listed.base, copies)
        elif listed.base == candidate.name:
            found = Standing("empty", listed.landing.reason)
        else:
            found = _standing(tip, listed.landing, listed.base)
        return Standing(found.state, found.reason, kept)

    def is_base_of_a_pull(self, branch: str) -> bool:
        return branch in self._bases_of_pulls

    def remote_command(self, branch: str) -> str | None:
        """Gives the command that deletes those copies on remotes that have themselves landed there."""
        if self.is_base_of_a_pull(branch):
            return None
        copies = (Copies(pushed=it.commit, remote=it.remote) for it in self._landed_copies(branch))
        return " && ".join(delete_on_remote(branch, it) for it in copies) or None

    def _landed_copies(self, branch: str) -> Iterator[GitRef]:
        repo = self._context.repo
        for copy in (it for it in references(self._context).get(branch, ()) if it.remote):
            tip, listed = self._listed[branch, copy.commit]
            if listed.landing.state != "landed" or tip.unused:
                continue
            # Any other remote may be somebody else's.
            settings = (f"branch.{branch}.remote", f"branch.{branch}.pushRemote", "remote.pushDefault")
            if copy.remote == repo.remote or any(repo.ask("config", it) == copy.remote for it in settings):
                pushed = [it for it in self._copies_now(listed.base) if it.remote]
                if self._checked(tip, listed.base, pushed).state == "landed":
                    yield copy

    def _copies_now(self, base: str) -> list[GitRef]:
        copies = references(self._context).get(base, [])
        ours = [it for it in copies if it.remote in ("", self._context.repo.remote)] or copies[:1]
        if self._is_plan:
            return sorted(ours, key=lambda it: it.full_name)
        names = [it.full_name for it in ours]
        return [it for it in list_references(self._git_dir, *names) if it.full_name in names] if names else []

    def _kept_commits(self, tip: str, landing: Landing, copies: list[GitRef]) -> tuple[str, ...]:
        """Picks commits that will last. A local base may be reset, so it counts only up to the fork."""
        if pushed := tuple(it.commit for it in copies if it.remote):
            return pushed
        if not (copies and tip):
            return ()
        fork = self._context.repo.ask("merge-base", landing.fork or tip, copies[0].commit)
        return (fork,) if fork else ()

    def _checked(self, tip: Tip, base: str, copies: list[GitRef]) -> Standing:
        """Either of a base's copies can land a change, and either can take it back."""
        if not copies:
            return Standing("unknown", f"its base {base} is gone")
        try:
            newest = self._newest(frozenset(it.commit for it in copies))
            answers = {
                it: self._strictly(base, it.commit)[tip] for it in reversed(copies) if it.commit in newest
            }
            copy = min(
                answers, key=lambda it: (not answers[it].reverted_by, not _may_have_landed(answers[it]))
            )
            is_pushed = bool(copy.remote) or not any(it.remote for it in copies)
            found = _standing(tip, answers[copy], base if is_pushed else f"the local {base}")
            if found.state == "active":
                return Standing("incomplete", found.reason)
            if found.state in ("landed", "empty") and would_add(self._git_dir, tip.commit, copy.commit):
                return Standing("incomplete", f"merging it would still change {base}")
        except Unavailable as error:
            return Standing("unknown", f"whether it has landed is unknown: {error.message}")
        return found

    def _search_strictly(self, base: str, commit: str) -> dict[Tip, Landing]:
        """Asks about every tip of which anything has landed, since one may have carried another."""
        tips = {
            tip
            for tip, it in self._listed.values()
            if it.base == base
            and (_may_have_landed(it.landing) or it.landing.landed_as or it.landing.reverted_by)
        }
        return BaseBranch(self._git_dir, commit, is_strict=True).landings(tips)


def _may_have_landed(landing: Landing) -> bool:
    return landing.state in ("landed", "empty")


def _standing(tip: Tip, landing: Landing, base: str) -> Standing:
    if landing.state == "unknown":
        return Standing("unknown", f"whether it has landed is unknown: {landing.reason}")
    if landing.state == "unlanded":
        left = counted(len(landing.remainder), "commit has", "commits have")
        reason = f"{left} not landed on {base}" if landing.remainder else f"it has not landed on {base}"
        state: State = "incomplete" if landing.reverted_by else "active"
        return Standing(state, f"{reason}: {landing.reason}" if landing.reason else reason)
    if landing.state == "landed" and not tip.unused:
        how = f"{landing.reason} as {landing.landed_as[:8]}" if landing.landed_as else landing.reason
        return Standing("landed", f"landed on {base}: {how}")
    if tip.made:
        return Standing("incomplete", "its commits were reset away, and have not landed")
    return Standing("empty", "it never had work")
