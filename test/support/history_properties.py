"""Holds tipstaff's answers about a random history against the truth."""

import random
import shutil
from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import asdict

from support.history_truth import truth_of
from support.random_histories import History
from tipstaff.records.branches import load_branches

PROPERTIES = ("safety", "completeness", "cache", "closing")
STEPS, _QUESTIONS = 45, 4


@dataclass
class Trial:
    seed: int
    history: History
    counts: Counter = field(default_factory=Counter)
    failures: dict = field(default_factory=dict)
    """By property and branch, the first failure, with its story."""

    def fail(self, broken, work, what):
        story = self.history.story(work)
        heading = f"seed {self.seed}, {work.name}, trunk at {self.history.head[:7]}, {broken}: {what}"
        self.failures.setdefault((broken, work.name), "\n    ".join([heading, *story]))


def try_history(fleet, seed):
    """Grow one history, asking about its branches on the way, and close its pull requests at the end."""
    trial = Trial(seed, History(fleet.root, seed))
    moments = {STEPS - 1, *random.Random(seed).sample(range(5, STEPS), _QUESTIONS)}
    for step in range(STEPS):
        trial.history.step()
        # Two questions in a row leave the cache just one step behind.
        if step in moments or step + 1 in moments:
            truths = _check_answers(fleet, trial)
    _check_closes(fleet, trial, truths)
    trial.counts += trial.history.made
    return trial


def _check_answers(fleet, trial):
    fleet.git("reset", "--quiet", "--hard")
    cached, fresh = _answers(fleet), _answers_without_cache(fleet)
    truths = {work.name: truth_of(trial.history, work) for work in trial.history.branches}
    for work in trial.history.branches:
        truth, answer = truths[work.name], fresh[work.name]
        trial.counts[f"truth: {truth.kind}"] += 1
        if truth.not_landed and answer.state == "landed":
            trial.fail("safety", work, f"called landed as {answer.landed_as[:7]}, but {truth.not_landed}")
        if mistake := _incomplete(truth, answer):
            trial.fail("completeness", work, f"{truth.kind}, but {mistake} ({answer.reason})")
        if (old := asdict(cached[work.name])) != (new := asdict(answer)):
            differences = [f"{key} is {old[key]!r}, not {new[key]!r}" for key in new if old[key] != new[key]]
            trial.fail("cache", work, "; ".join(differences))
    return truths


def _answers(fleet):
    return {branch.name: branch for branch in load_branches(fleet.context())}


def _answers_without_cache(fleet):
    """Ask with the cache set aside, so that what it has carried this far is carried further."""
    cache = fleet.root / ".git/tipstaff-cache"
    aside = cache.rename(cache.with_name("cache-aside"))
    answers = _answers(fleet)
    shutil.rmtree(cache)
    aside.rename(cache)
    return answers


def _incomplete(truth, answer):
    if truth.kind == "landed" and answer.state != "landed":
        return f"called {answer.state}"
    if truth.kind == "taken out" and (answer.state == "stranded" or not answer.reverted_by):
        return f"called {answer.state}, reverted by {answer.reverted_by[:7] or 'nothing'}"
    remainder = {commit.id for commit in answer.remainder if len(commit.parents) == 1}
    if truth.remainder is not None and remainder != truth.remainder:
        return f"the remainder is {_short(remainder)}, not {_short(truth.remainder)}"
    return ""


def _short(commits):
    return sorted(commit[:7] for commit in commits)


def _check_closes(fleet, trial, truths):
    """Give each branch a task of its own, so that only a landing can excuse a close."""
    branches = dict(enumerate(trial.history.branches, 1))
    for number, work in branches.items():
        fleet.task(work.name)
        fleet.add("pr.opened", 300, number=number, title="Work", branch=work.name)
    actions = fleet.cycle()
    for number, work in branches.items():
        truth, is_closed = truths[work.name], f"done close_pr #{number}" in actions
        trial.counts["pull requests closed" if is_closed else "pull requests left open"] += 1
        if is_closed and truth.not_closed:
            trial.fail("closing", work, f"closed, but {truth.not_closed}")
        if not is_closed and truth.kind == "landed":
            trial.fail("closing", work, "left open, but it has landed")
