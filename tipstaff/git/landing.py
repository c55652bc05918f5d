"""Whether a change has landed on a base: by ancestry, or else by what it contains."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import merge
from typing import NamedTuple

from msgspec.structs import replace

from tipstaff.errors import Unavailable
from tipstaff.git.base_history import BaseHistory, Step, plain_subject
from tipstaff.git.commits import Parents, graph, present, read_commits, walk
from tipstaff.git.merging import Change, Merger, reading_objects
from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Commit, Landing

_CUT = "this clone is shallow, and lacks the commit that it starts from"
_NO_RECORD = "its tip is a commit of the base, and nothing shows whether it was made on this branch"


class _Own(NamedTuple):
    """A tip's own commits, and the commits of the base that they stand on."""

    commits: list[str]
    roots: set[str]


class Base:
    """A branch that changes are meant to land on."""

    def __init__(self, git_dir: str, tip: str) -> None:
        self._git_dir = git_dir
        self.history = BaseHistory(git_dir, tip)
        self.commits: dict[str, Commit] = {}
        """The own commits of every tip that was asked about."""

    @cached_property
    def merger(self) -> Merger:
        return Merger(self._git_dir)

    @cached_property
    def _cuts(self) -> set[str]:
        if not os.path.exists(path := os.path.join(self._git_dir, "shallow")):
            return set()
        with open(path) as file:
            return set(file.read().split())

    def landings(self, tips: Sequence[Tip], ignored: tuple[str, ...] = ()) -> dict[Tip, Landing]:
        """Changes inside the `ignored` folders need not have landed."""
        history = self.history
        outside = graph(self._git_dir, {tip.commit for tip in tips}, [history.tip])
        on_line = [tip for tip in tips if tip.made and history.on_line(tip.commit)]
        recent = [commit for tip in on_line for commit in self._line_to(tip.commit, len(tip.made))]
        self.commits |= read_commits(self._git_dir, recent, self.commits)
        owned = {tip: self._own(tip, outside) for tip in tips}
        wanted = (commit for own in owned.values() for commit in own.commits)
        self.commits |= read_commits(self._git_dir, wanted, self.commits)
        starts = (own.roots or own.commits for own in owned.values() if own.commits)
        history.read_from([commit for start in starts for commit in start if commit in history.entered])
        found = {tip: self._landing(tip, own, ignored) for tip, own in owned.items()}
        for tip, it in found.items():
            if it.state == "unlanded":
                found[tip] = replace(it, remainder=it.commits, start=it.fork)
        return found | self._left_behind([tip for tip in tips if tip.made and not owned[tip].commits])

    def _left_behind(self, tips: list[Tip]) -> dict[Tip, Landing]:
        """After a squash, a rebase or a reset onto the base leaves a branch's commits only in its reflog."""
        kept = present(self._git_dir, [tip.last_made for tip in tips]) if tips else set()
        before = self.landings([Tip(commit) for commit in kept]) if kept else {}
        earlier = {tip: before[Tip(tip.last_made)] for tip in tips if tip.last_made in kept}
        return {tip: landing for tip, landing in earlier.items() if landing.state == "landed"}

    def _line_to(self, commit: str, count: int) -> list[str]:
        index = self.history.entered[commit]
        return self.history.line[max(index + 1 - count, 0) : index + 1][::-1]

    def _own(self, tip: Tip, outside: Parents) -> _Own:
        history = self.history
        if tip.commit in outside:
            return _Own(*walk(outside, tip.commit, outside.__contains__))
        if tip.unused:
            return _Own([], set())
        if not history.on_line(tip.commit):
            index = history.entered[tip.commit]
            return _Own(*walk(history.parents, tip.commit, lambda commit: history.entered[commit] == index))
        # After a fast-forward the graph no longer shows where the branch began.
        recent = self._line_to(tip.commit, len(tip.made))
        made = [c for c in recent if c in tip.made or self.commits[c].subject in tip.made]
        if made:
            return _Own(made, set(history.parents[made[-1]][:1]))
        # It has landed, and followed the base since.
        last = next((commit for commit in reversed(tip.made) if commit in history.entered), None)
        if last and history.on_line(last):
            made = [commit for commit in self._line_to(last, len(tip.made)) if commit in tip.made]
            return _Own(made, set(history.parents[made[-1]][:1]))
        return self._own(Tip(last), outside) if last else _Own([], set())

    def _landing(self, tip: Tip, own: _Own, ignored: tuple[str, ...]) -> Landing:
        history = self.history
        is_ancestor = tip.commit in history.entered
        if not own.commits and not (tip.unused or tip.made or tip.commit == history.tip):
            return Landing("unknown", _NO_RECORD, fork=tip.commit)
        if is_ancestor and not own.commits:
            return Landing("empty")
        found = Landing("unlanded", commits=tuple(own.commits))
        if not is_ancestor and self._cuts and (not own.roots or self._cuts.intersection(own.commits)):
            return Landing("unknown", _CUT, commits=(tip.commit,))
        if not is_ancestor and not own.roots:
            return replace(found, reason="it shares no history with the base")
        try:
            with reading_objects():
                change = self._change(own.commits[0], own)
                found = replace(found, fork=change.fork, files=tuple(sorted(change.files)))
                return self._by_content(found, change.without(ignored), is_ancestor)
        except Unavailable as error:
            return self._by_ancestry(found, own.commits[0], error.message)

    def _change(self, tip: str, own: _Own) -> Change:
        if not own.roots or self._cuts.intersection(own.commits):
            raise Unavailable(_CUT)
        fork = max(own.roots, key=self.history.position.__getitem__)
        return self.merger.change(fork, tip, quick=True)

    def _by_ancestry(self, found: Landing, tip: str, obstacle: str) -> Landing:
        """What the git program alone can tell."""
        history = self.history
        if tip not in history.entered:
            return replace(found, state="unknown", reason=obstacle)
        arrival = history.steps[history.line[history.entered[tip]]]
        if revert := self._named_revert(found, arrival):
            return _reverted(found, revert)
        if revert := self._restoring(arrival):
            return replace(found, state="unknown", reason=f"{revert.id[:8]} may revert it; {obstacle}")
        changed = {path for commit in (arrival.id, *found.commits) for path in self._files_of(commit)}
        for revert in history.reverts(arrival.position):
            if not revert.reverts and not (revert.files and changed.isdisjoint(revert.files)):
                return replace(found, state="unknown", reason=f"{revert.id[:8]} may revert it; {obstacle}")
        return _landed(found, arrival, "merged")

    def _restoring(self, arrival: Step) -> Step | None:
        """The commit that left every file as it was before the arrival. It takes only the ids of blobs."""
        last = []
        for path, (before, _) in arrival.files.items():
            later = self.history.touching(path, arrival.position)
            if not (step := next((it for it in later if it.files[path][1] == before), None)):
                return None
            last.append(step)
        return max(last, key=lambda step: step.position, default=None)

    def _files_of(self, commit: str) -> list[str]:
        return list(self.history.steps[commit].files) if commit in self.history.steps else []

    def _by_content(self, found: Landing, change: Change, is_ancestor: bool) -> Landing:
        history = self.history
        if is_ancestor:
            arrival: Step | None = history.steps[history.line[history.entered[change.tip]]]
        elif change.edits:
            arrival = self._arrival(change, history.position[change.fork])
        else:
            return found if found.files else self._without_a_change(found)
        how, revert = "merged" if is_ancestor else "squashed, rebased or picked", None
        while arrival and (revert := self._revert(found, change, arrival)):
            how, arrival = "applied again", self._arrival(change, revert.position)
        if arrival:
            return _landed(found, arrival, how)
        if change.edits and self.merger.holds(history.tip, self._moved(change, history.tip)):
            return _landed(found, history.steps[history.tip], "already in the base")
        return _reverted(found, revert) if revert else found

    def _without_a_change(self, found: Landing) -> Landing:
        last = next((commit for commit in found.commits if len(self.commits[commit].parents) < 2), None)
        if last is None:
            return Landing("empty")
        # It may have landed, and then merged the base into itself.
        if last != found.commits[0] and (before := self.landings([Tip(last)])[Tip(last)]).state == "landed":
            return replace(before, commits=found.commits)
        # An agent may open its pull request with an empty commit, before it starts.
        return replace(found, reason="its commits change nothing")

    def _arrival(self, change: Change, after: int) -> Step | None:
        for step in self._arrivals(change, after):
            # A file that the base has only moved is not one that the change has deleted.
            if self._moved(change, step.id, deletions_only=True) == change:
                return step
        moved = self._moved(change, self.history.tip)
        return None if moved == change else next(self._arrivals(moved, after), None)

    def _moved(self, change: Change, until: str, deletions_only: bool = False) -> Change:
        """The change, for the names that the base had given its files by then."""
        history, edits = self.history, []
        for edit in change.edits:
            path, after = edit.path, history.position[change.fork]
            while edit.old and edit.old_path == edit.path and not (deletions_only and edit.new):
                gone = next((s for s in history.touching(path, after) if not s.files[path][1]), None)
                if (
                    not gone
                    or gone.position > history.position[until]
                    or all(v[0] for v in gone.files.values())
                ):
                    break
                if not (to := self.merger.renames(history.parents[gone.id][0], gone.id, True).get(path)):
                    break
                path, after = to, gone.position
            edits.append(edit if path == edit.path else edit._replace(path=path, old_path=path))
        return change._replace(edits=edits)

    def _arrivals(self, change: Change, after: int) -> Iterator[Step]:
        """The commits past this position with which the base came to hold the change."""
        history, merger = self.history, self.merger
        touching = [(edit, history.touching(edit.path, after)) for edit in change.edits]
        touching.sort(key=lambda pair: len(pair[1]))
        first = after
        for edit, steps in touching:
            holding = (s for s in steps if merger.may_hold(s.files[edit.path][1], edit))
            if (step := next(holding, None)) is None:
                return
            first = max(first, step.position)
        later = (history.touching(edit.path, first - 1) for edit, _ in touching)
        seen = None
        for step in merge(*later, key=lambda step: step.position):
            if step is not seen and self._brings(seen := step, change):
                yield step

    def _brings(self, step: Step, change: Change) -> bool:
        merger = self.merger
        touched = [edit for edit in change.edits if edit.path in step.files]
        if not all(merger.may_hold(step.files[edit.path][1], edit) for edit in touched):
            return False
        is_alike = len(touched) == len(change.edits) and step.files.keys() == change.files
        if is_alike and all(merger.same_patch(edit, *step.files[edit.path]) for edit in touched):
            return True
        return merger.holds(step.id, change) and not merger.holds(self.history.parents[step.id][0], change)

    def _revert(self, found: Landing, change: Change, arrival: Step) -> Step | None:
        """The first commit after the arrival that takes the change, or a part of it, back."""
        reverts = [self._named_revert(found, arrival)]
        reverts += [step for step in self.history.reverts(arrival.position) if self._removes(step, change)]
        only_adds = not any(edit.old for edit in change.edits)
        for step in self._arrivals(change.inverse(), arrival.position) if change.edits else ():
            # Later work that moves or replaces new files builds on them.
            if not only_adds or step.files.keys() <= change.files:
                reverts.append(step)
                break
        return min(filter(None, reverts), key=lambda step: step.position, default=None)

    def _removes(self, revert: Step, change: Change) -> bool:
        three_way = self.merger.three_way
        return any(
            [three_way(edit.old, version, edit.new) for version in revert.files[edit.path]]
            == ["same", "adds"]
            for edit in change.edits
            if edit.path in revert.files
        )

    def _named_revert(self, found: Landing, arrival: Step) -> Step | None:
        history = self.history
        subjects = {plain_subject(self.commits[commit].subject) for commit in found.commits}
        start = history.position.get(found.fork, arrival.position)

        def is_part(commit: str) -> bool:
            if commit == arrival.id or commit in found.commits:
                return True
            # A rebase gives each commit a new id.
            copy = history.steps.get(commit)
            return (
                copy is not None
                and start < copy.position < arrival.position
                and plain_subject(copy.subject) in subjects
                and not copy.files.keys().isdisjoint(found.files)
            )

        def takes_back(revert: Step) -> bool:
            # One squash may bring in several branches, and be reverted for some files only.
            apart = revert.files and found.files and revert.files.keys().isdisjoint(found.files)
            return not apart and any(map(is_part, revert.reverts))

        return next(filter(takes_back, history.reverts(arrival.position)), None)


def _landed(found: Landing, arrival: Step, how: str) -> Landing:
    return replace(found, state="landed", reason=how, landed_as=arrival.id, landed_at=arrival.at)


def _reverted(found: Landing, revert: Step) -> Landing:
    return replace(
        found, state="unlanded", reason=f"it landed, and {revert.id[:8]} reverted it", reverted_by=revert.id
    )
