"""Whether tips have landed on a base: by ancestry, by what they contain, or inside another that has."""

import os
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from tipstaff.errors import Unavailable
from tipstaff.git.commits import FileChanges, Version, existing_commits, file_changes, graph, read_commits
from tipstaff.git.landing.forks import Forks, OwnCommits, own_inside, own_outside, recent_line
from tipstaff.git.landing.history import BaseHistory, HistoryStep
from tipstaff.git.landing.later_history import ArrivedChange, named_revert, possible_revert
from tipstaff.git.landing.losses import LossFinder
from tipstaff.git.landing.progress import Progress, ProgressFinder
from tipstaff.git.landing.results import SearchRequest, SearchResult, requests_for_carried
from tipstaff.git.landing.rewritten import former_commits
from tipstaff.git.landing.search import CHANGES_NOTHING, TipSearch, partly_landed, partly_reverted, taken_out
from tipstaff.git.landing.tip_context import TipContext
from tipstaff.git.merging import Merger, reading_objects
from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Commit, Landing
from tipstaff.system.progress import counting

_SHALLOW = "this clone is shallow, and lacks the commit that it starts from"
_NO_RECORD = "its tip is a commit of the base, and nothing shows whether it was made on this branch"


class BaseBranch:
    """A branch that changes are meant to land on. Those inside the `ignored` folders need not."""

    def __init__(
        self, git_dir: str, tip: str, ignored: tuple[str, ...] = (), is_strict: bool = False
    ) -> None:
        self._git_dir, self._ignored, self._is_strict = git_dir, ignored, is_strict
        self.history = BaseHistory(git_dir, tip)
        self.commits: dict[str, Commit] = {}
        """The own commits of every tip that was asked about."""
        self.answers: dict[SearchRequest, SearchResult] = {}
        """Those that are here already are not looked for again."""
        self._twins: dict[str, str] = {}
        self._changes: dict[str, FileChanges] = {}
        self._known_progress: dict[object, dict[str, Progress]] = {}

    @cached_property
    def merger(self) -> Merger:
        return Merger(self._git_dir)

    @cached_property
    def loss_finder(self) -> LossFinder:
        return LossFinder(self.history, self.merger, self._is_strict)

    @cached_property
    def _shallow_commits(self) -> set[str]:
        if not os.path.exists(path := os.path.join(self._git_dir, "shallow")):
            return set()
        with open(path) as file:
            return set(file.read().split())

    def landings(self, tips: Collection[Tip]) -> dict[Tip, Landing]:
        """Tells how far each tip has landed, and keeps in `answers` only the results for these."""
        outside = graph(self._git_dir, {tip.commit for tip in tips}, [self.history.tip])
        requests = {tip: SearchRequest(tip) for tip in tips}
        self._answer(list(requests.values()))
        again = requests_for_carried({tip: self.answers[it] for tip, it in requests.items()}, outside)
        self._answer(list(again.values()))
        self.answers = {request: self.answers[request] for request in (*requests.values(), *again.values())}
        return {tip: self.answers[request].landing for tip, request in (requests | again).items()}

    def _answer(self, requests: Sequence[SearchRequest]) -> None:
        if not (requests := [request for request in requests if request not in self.answers]):
            return
        arrivals = [it.arrival for request in requests for it in request.carried]
        owned = self._read([request.tip for request in requests], arrivals)
        # Branches that left the base at about the same time need the same files.
        position = self.history.position
        forks = {tip: max((position.get(it, 0) for it in own.roots), default=0) for tip, own in owned.items()}
        oldest_first = sorted(requests, key=lambda it: forks[it.tip])
        for request in counting("Looking for what has landed", oldest_first):
            self.answers[request] = self._answer_one(request, owned[request.tip])

    def _answer_for_stand_in(self, tip: Tip, later: Mapping[str, Version] = {}) -> SearchResult:
        """Answers for a commit that stands in for a tip. `later` has what its branch changed since."""
        return self._answer_one(SearchRequest(tip), self._read([tip])[tip], later)

    def _read(self, tips: Sequence[Tip], arrivals: Sequence[str] = ()) -> dict[Tip, OwnCommits]:
        """Finds each tip's own commits, and reads all that the search needs, in a few calls to git."""
        git_dir, history = self._git_dir, self.history
        outside = graph(git_dir, {tip.commit for tip in tips}, [history.tip])
        if not self._shallow_commits:
            self._twins |= former_commits(git_dir, history, outside)
        outside = {commit: parents for commit, parents in outside.items() if commit not in self._twins}
        inside = {
            tip: replace(tip, commit=self._in_base(tip.commit)) for tip in tips if tip.commit not in outside
        }
        recent = (commit for tip in inside.values() for commit in recent_line(history, tip))
        self.commits |= read_commits(git_dir, recent, self.commits)
        owned = {tip: own_inside(history, twin, self.commits) for tip, twin in inside.items()}
        owned |= {tip: own_outside(outside, tip.commit) for tip in tips if tip not in inside}
        self.commits |= read_commits(
            git_dir, (it for own in owned.values() for it in own.commits), self.commits
        )
        starts = [
            self._in_base(it) for own in owned.values() if own.commits for it in own.roots or own.commits
        ]
        history.read_from([history.left_line_at(it) for it in (*starts, *arrivals) if it in history.entered])
        several = (own for tip, own in owned.items() if tip not in inside and len(own.commits) > 1)
        self._read_changes({it for own in several if own.roots or arrivals for it in own.commits})
        return owned

    def _read_changes(self, commits: set[str]) -> None:
        unread = [self.commits[it] for it in commits - self._changes.keys()]
        try:
            found = file_changes(
                self._git_dir, ((it.id, it.parents[0]) for it in unread if len(it.parents) == 1)
            )
        except Unavailable:
            return  # The search then fails for want of the same trees.
        self._changes |= {it.id: found.get(it.id, {}) for it in unread}

    def _in_base(self, commit: str) -> str:
        return self._twins.get(commit, commit)

    def _answer_one(
        self, request: SearchRequest, own: OwnCommits, later: Mapping[str, Version] = {}
    ) -> SearchResult:
        tip, history = self._in_base(request.tip.commit), self.history
        is_ancestor = tip in history.entered
        if not own.commits:
            return self._without_commits(request.tip)
        lacks_start = not own.roots or not self._shallow_commits.isdisjoint(own.commits)
        if lacks_start and self._shallow_commits and not is_ancestor:
            return SearchResult(Landing("unknown", _SHALLOW, commits=(tip,)), is_stable=False)
        try:
            with reading_objects():
                if lacks_start and is_ancestor:
                    raise Unavailable(_SHALLOW)
                search = self._search(own, request)
                if request.carried:
                    return search.carried(request.carried) or self.answers[SearchRequest(request.tip)]
                answer = search.merged(later) if is_ancestor else search.by_content()
        except Unavailable as error:
            return SearchResult(self._by_ancestry(own, error.message), is_stable=False)
        if answer.landing.reason == CHANGES_NOTHING and all(
            len(self.commits[it].parents) > 1 for it in own.commits
        ):
            return self._only_merges(own)
        return self._with_merged_part(answer, request.tip, own)

    def _with_merged_part(self, answer: SearchResult, tip: Tip, own: OwnCommits) -> SearchResult:
        """Adds what had been merged of a branch before it went on."""
        if not (merged := self._merged_part(tip, own)):
            files = (path for merge in self._merges_below(own).values() for path in sorted(merge.files)[:1])
            return replace(answer, watched=answer.watched.union(files))
        found = answer.landing
        has_landed = found.state == "landed"
        later = {path: self.merger.version(tip.commit, path) for path in found.files if has_landed}
        made = tuple(takewhile(merged.__ne__, tip.made))
        merged_tip = Tip(merged, (*made, merged) if merged in tip.made else ())
        earlier = self._answer_for_stand_in(merged_tip, later).landing
        if has_landed and earlier.reverted_by:
            found = taken_out(replace(found, landed_as="", landed_at=None), earlier.reverted_by)
        elif found.remainder and not (found.landed_as or found.reverted_by):
            if earlier.state == "landed":
                found = partly_landed(found, self.history.steps[earlier.landed_as])
                found = replace(found, commits=(*found.commits, *earlier.commits))
            elif earlier.reverted_by:
                found = partly_reverted(found, self.history.entry(merged).id, earlier.reverted_by)
        return replace(answer, landing=found, is_stable=False)

    def _merged_part(self, tip: Tip, own: OwnCommits) -> str:
        """Finds its last commit that was merged earlier: by its reflog, or as a merge that was reverted."""
        history = self.history
        before = history.entered.get(own.commits[-1], len(history.line))
        for commit in reversed(tip.made):
            if history.entered.get(commit, before) < before and commit not in own.commits:
                return commit
        for root, merge in self._merges_below(own).items():
            if any(merge.id in it.reverts for it in history.reverts(merge.position)):
                return root
        return ""

    def _merges_below(self, own: OwnCommits) -> dict[str, HistoryStep]:
        """Gives the merge of each tip that these commits stand on."""
        entries = ((it, self.history.entry(it)) for it in sorted(own.roots) if it in self.history.entered)
        return {root: merge for root, merge in entries if root in self.history.parents[merge.id][1:]}

    def _search(self, own: OwnCommits, request: SearchRequest) -> TipSearch:
        commits = {it: self.commits[it] for it in _parents_first(own.commits, self.commits)}
        parents = {it.id: it.parents for it in commits.values()}
        forks = Forks(self.history, self.merger, parents, self._twins)
        progress = ProgressFinder(self.history, self.merger, forks, parents, self._changes, self._ignored)
        # Branches that share commits share what was found out about them.
        progress.by_commit = self._known_progress.setdefault(request.carried, {})
        context = TipContext(
            self.history, self.merger, self.loss_finder, commits, forks, self._changes, progress
        )
        return TipSearch(context)

    def _without_commits(self, tip: Tip) -> SearchResult:
        commit = self._in_base(tip.commit)
        if tip.made and existing_commits(self._git_dir, [tip.last_made]):
            # After a squash, a rebase or a reset onto the base leaves its commits only in its reflog.
            return _landed_or_empty(self._answer_for_stand_in(Tip(tip.last_made)))
        if tip.made or tip.unused or commit == self.history.tip:
            return SearchResult(Landing("empty"), is_stable=bool(tip.made or tip.unused))
        return SearchResult(Landing("unknown", _NO_RECORD, fork=commit))

    def _only_merges(self, own: OwnCommits) -> SearchResult:
        """Answers for a branch that may have been merged, and then have merged the base into itself."""
        commit = own.commits[0]
        while commit in own.commits:
            commit = self.commits[commit].parents[0]
        answer = _landed_or_empty(self._answer_for_stand_in(Tip(commit)))
        return replace(answer, is_stable=False)

    def _by_ancestry(self, own: OwnCommits, obstacle: str) -> Landing:
        """Gives what the git program alone can tell."""
        history, found = self.history, Landing("unknown", obstacle, commits=tuple(own.commits))
        if own.commits[0] not in history.entered:
            return replace(found, remainder=found.commits)
        arrival = history.entry(own.commits[0])
        change = ArrivedChange([self.commits[it] for it in own.commits], (), arrival.position, [arrival])
        if revert := named_revert(history, change, arrival):
            return taken_out(found, revert.id)
        if revert := possible_revert(history, own.commits, arrival):
            return replace(found, reason=f"{revert.id[:8]} may revert it; {obstacle}")
        return replace(found, state="landed", reason="merged", landed_as=arrival.id, landed_at=arrival.at)


def _landed_or_empty(answer: SearchResult) -> SearchResult:
    """Keeps an answer about a branch's earlier tip if that has landed. Otherwise the branch has no work."""
    if answer.landing.state == "landed" or answer.landing.reverted_by:
        return answer
    return SearchResult(Landing("empty"), is_stable=False)


def _parents_first(commits: list[str], known: dict[str, Commit]) -> list[str]:
    own, ordered, pending = set(commits), [], [(commits[0], False)]
    while pending:
        commit, is_ready = pending.pop()
        if is_ready:
            ordered.append(commit)
        elif commit in own:
            own.remove(commit)
            pending += [(commit, True), *((parent, False) for parent in reversed(known[commit].parents))]
    return ordered
