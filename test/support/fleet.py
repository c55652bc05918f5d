"""A repository with a ledger, on whichever database TIPSTAFF_STORE names, and a clock to turn."""

import json
from datetime import UTC, datetime, timedelta
from threading import Event

import pytest
import yaml

from support.sandbox import Sandbox
from tipstaff.act.service import run_cycle
from tipstaff.act.trusted_config import TrustedConfig
from tipstaff.act.undo import undo
from tipstaff.cli.app import run_app
from tipstaff.engine.check import check
from tipstaff.model.events import new_event
from tipstaff.store.audit import read_audit
from tipstaff.store.opening import open_store
from tipstaff.store.postgres import Postgres
from tipstaff.store.rows import row_of
from tipstaff.store.sqlite import Sqlite


class Fleet(Sandbox):
    """`cycle` and `undo` run in this process, at the turned clock; `run` is the real command."""

    def __init__(self, root):
        super().__init__(root)
        self.ahead = timedelta()
        self._unsaved = []

    def wait(self, minutes):
        self.ahead += timedelta(minutes=minutes)

    def now(self):
        return datetime.now(UTC) + self.ahead

    def configure(self, **act):
        self.policy(yaml.safe_dump({"act": act}))

    def own_rule(self, subject, *steps):
        """A user's rule that always licenses these verbs on these targets."""
        self.write(
            ".ai/repo/rules/own.md",
            "---\nid: project.own\nversion: 1\nkind: rule\ntitle: Ours\nstatus: active\nclass: advisory\n"
            "x-tipstaff:\n  validator: own\n  category: project\n  enforced_by: [doctor, act]\n"
            f"  may: [{', '.join(verb for verb, _ in steps)}]\n---\n",
        )
        self.write(
            ".ai/repo/validators/own.py",
            "from tipstaff.api import Finding, Intervention\n\ndef own(work):\n"
            f"    licenses = tuple(Intervention(*step) for step in {steps!r})\n"
            f"    yield Finding(kind='own', subject={subject!r}, message='we say so', licenses=licenses)\n",
        )

    def store(self):
        return open_store(self.context(), write=True)

    def add(self, name, ago=0, /, **fields):
        self._unsaved.append(new_event(name, self.now() - timedelta(minutes=ago), **fields))

    def save(self):
        events, self._unsaved = self._unsaved, []
        with self.store() as store:
            store.append(map(row_of, events))

    def record(self, name, /, **fields):
        self.add(name, **fields)
        self.save()

    def command(self, *arguments):
        """The real command line, in this process and at the turned clock. Gives the exit code."""
        if self._unsaved:
            self.save()
        return run_app(list(arguments), arguments[0])

    def feed(self, *events):
        """As `ledger import` does. Each is a name, how many minutes ago, and fields."""
        lines = [
            json.dumps(new_event(name, self.now() - timedelta(minutes=ago), **it)) for name, ago, it in events
        ]
        assert self.command("ledger", "import", str(self.write("../feed.jsonl", "\n".join(lines)))) == 0

    def workers(self, *names):
        for name in names:
            self.add("agent.registered", 9000, agent=name)

    def task(self, task, state="running", owner=None, ago=500, **fields):
        self.add("task.created", 9000, task=task, title=f"Title of {task}", **fields)
        self.add("task.state", ago, task=task, state=state, agent=owner)

    def spend(self, task, tokens, ago=0):
        self.add("usage.recorded", ago, task=task, input_tokens=tokens, output_tokens=0)

    def burning(self, task, owner=None, tokens=300_000):
        self.task(task, owner=owner)
        self.spend(task, tokens, ago=1)

    def in_review(self, task, reviewer="hub-reviewer", ago=200):
        self.task(task, "reviewing", ago=ago)
        self.add("review.requested", ago, task=task, attempt=1, review="r1", reviewer=reviewer)

    def pull(self, number, task, ago=0, passed=None, **fields):
        self.add("pr.opened", ago, number=number, title="Work", branch=f"agent/{task}/{number}", **fields)
        if passed is not None:
            self.add("pr.checked", ago, number=number, passed=passed)

    def cycle(self, expect=None, apply=True, stopping=None):
        """`status verb target` for each action."""
        if self._unsaved:
            self.save()
        self.outcome = run_cycle(
            TrustedConfig, lambda _: None, stopping or Event(), apply=apply, now=self.now()
        )
        code = self.outcome.exit_code(apply)
        assert code != 13 and expect in (None, code), (code, self.outcome.problems, self.outcome.actions)
        return _lines(self.outcome.actions)

    def undo(self, name, whole_cycle=False):
        actions = []
        undo(TrustedConfig(to_undo=True), name, whole_cycle, actions.append, Event())
        return _lines(actions)

    def findings(self, kind):
        self.save()
        context = self.context(now=self.now().isoformat())
        return [f for f in check(context).findings if f.kind == kind and f.level not in ("OK", "SKIP")]

    def audit(self, verb=None):
        with self.store() as store:
            return [
                entry for entry in read_audit(store) if verb in (None, entry.action) and not entry.part_of
            ]

    def states(self):
        with self.store() as store:
            return {task.id: task.state for task in store.tasks()}

    def holds(self):
        with self.store() as store:
            paused = {name: it.pause for name, it in store.projects().items() if it.pause is not None}
            return paused | {name: it.hold for name, it in store.agents().items() if it.hold is not None}


def _lines(actions):
    return [f"{action.status} {action.verb} {action.target}" for action in actions]


@pytest.fixture
def fleet(tmp_path, monkeypatch, home):
    return new_fleet(tmp_path / "repo", monkeypatch)


def new_fleet(root, monkeypatch):
    fleet = Fleet(root)
    monkeypatch.chdir(fleet.root)
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    for engine in (Sqlite, Postgres):
        monkeypatch.setattr(engine, "now", lambda self, real=engine.now: real(self) + fleet.ahead)
    return fleet
