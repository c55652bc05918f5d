"""A repository whose branches are committed to, tested and judged, without running a test or a judge."""

import itertools
import json
from datetime import UTC, datetime

from support.sandbox import Sandbox
from tipstaff.engine.check import check
from tipstaff.model.verification import VERIFY_RESULT
from tipstaff.store.opening import open_store

RULES = ("tipstaff.review-rejection-loop", "tipstaff.too-many-gates")


class Laptop(Sandbox):
    def __init__(self, root):
        super().__init__(root)
        self._edits = itertools.count()
        self.write("readme", "")
        self.commit("start")

    def start(self, branch, base="main"):
        self.git("switch", "--quiet", "--create", branch, base)

    def change(self, path="work.txt", amend=False):
        self.write(path, f"version {next(self._edits)}\n")
        if amend:
            self.git("commit", "--quiet", "--all", "--amend", "--no-edit")
            return self.git("rev-parse", "HEAD")
        return self.commit()

    def record(self, name, **fields):
        with open_store(self.context(now=None), write=True) as store:
            store.record(name, **{key: value for key, value in fields.items() if value is not None})

    def _place(self):
        commit, tree, branch = self.git("rev-parse", "HEAD", "HEAD^{tree}", "--abbrev-ref", "HEAD").split()
        return {"commit": commit, "branch": None if branch == "HEAD" else branch}, tree

    def verified(self, result="passed", **fields):
        place, tree = self._place()
        self.record(VERIFY_RESULT, **place | {"result": result, "tree": tree, "command": ["true"]} | fields)

    def judged(self, outcome="fail", gate="code", **fields):
        place, _ = self._place()
        usual = {"attempt": f"{place['branch']}@{place['commit'][:12]}", "scores": {"correctness": 0.1}}
        usual |= {"generator": "claude", "generator_model": "", "judge": "codex", "judge_model": "gpt-5.4"}
        self.record("judge.verdict", **place | usual | {"outcome": outcome, "gate_type": gate} | fields)

    def rounds(self, count=2, amend=False, **fields):
        """Each is a commit that passes and is then rejected."""
        for number in range(count):
            self.change(amend=amend and number > 0)
            self.verified()
            self.judged(**fields)

    def task(self, name="task-1", state="running"):
        self.record("task.created", task=name, title="Search page")
        self.record("task.state", task=name, state=state, agent="w1")

    def reviewed(self, attempt, outcome="rejected", reviewer="bot", task="task-1", **fields):
        review = f"{reviewer}-{attempt}"
        self.record(
            "review.requested", task=task, attempt=attempt, review=review, reviewer=reviewer, **fields
        )
        self.record("review.decided", task=task, review=review, outcome=outcome)

    def bead(self, name="bd-7vk", status="in_progress"):
        row = {
            "id": name,
            "title": "Search page",
            "status": status,
            "updated_at": datetime.now(UTC).isoformat(),
        }
        self.write(".beads/issues.jsonl", json.dumps(row) + "\n")

    def findings(self):
        found = check(self.context(now=None), RULES).findings
        assert [it.message for it in found if it.level == "ERROR"] == []
        return [it for it in found if it.level in ("FAIL", "WARN")]

    def said(self):
        """`SUBJECT COUNT verb...` for each finding. The count is of attempts, or with a `g` of gates."""
        return [
            " ".join([it.subject, _count(it.evidence), *(step.verb for step in it.licenses)])
            for it in self.findings()
        ]


def _count(evidence):
    return f"{len(evidence['gates'])}g" if "gates" in evidence else str(len(evidence["attempts"]))
