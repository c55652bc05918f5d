"""Days of a fleet, with verbs that fail and an operator who meddles."""

import json
import random
from datetime import timedelta

from pytest import MonkeyPatch

from support.pull_world import PullWorld
from tipstaff.act import executor
from tipstaff.adapters.ledger import Ledger
from tipstaff.errors import Unavailable
from tipstaff.model.events import time_of

WORKERS = ["w1", "w2", "w3", "w4"]
HELD_UP = ("failed", "blocked", "waiting")
PER_HOUR, PER_DAY = 6, 1
POLICY = f"""
act: {{max_actions_per_hour: {PER_HOUR}, max_redeploys_per_day: {PER_DAY}, jitter_minutes: 0,
  redeploy_command: [test, "!", -e, broken]}}
judgement: {{stalled_reviews: 4}}
"""
_ACTIONS_BEHIND = {
    "agent.held": {"hold_agent", "pause_fleet"},
    "agent.resumed": {"resume_agent", "resume_fleet"},
    "project.paused": {"pause_fleet"},
    "project.activated": {"resume_fleet"},
    "task.state": {"stop_task", "start_task", "pause_fleet", "resume_fleet"},
    "pr.closed": {"close_pr"},
    "pr.reopened": {"reopen_pr"},
}


class World:
    def __init__(self, fleet, seed):
        self.fleet, self.chance = fleet, random.Random(seed)
        self.tasks, self.pulls = [], 0
        self.commits = PullWorld(fleet, self.chance, self.new_number)

    def new_number(self):
        self.pulls += 1
        return self.pulls

    def new_task(self):
        self.tasks.append(f"t-{len(self.tasks)}")
        return self.tasks[-1]

    def trouble(self):
        fleet, chance = self.fleet, self.chance
        match chance.choice(["burn", "burn", "stalls", "semantic", "deadlock", "pulls", "none", "none"]):
            case "burn":
                fleet.burning(self.new_task(), chance.choice([*WORKERS, "lead", "hub-reviewer"]))
            case "stalls":
                for _ in range(chance.choice([1, 2, 20])):
                    fleet.in_review(self.new_task())
            case "semantic":
                for _ in range(chance.choice([1, 3])):
                    fleet.in_review(self.new_task(), chance.choice(WORKERS), ago=0)
            case "deadlock":
                fleet.task(parent := self.new_task(), "failed")
                fleet.task(self.new_task(), "waiting", depends_on=[parent])
            case "pulls":
                fleet.task(
                    task := self.new_task(), chance.choice(["running", "completed", "failed", "blocked"])
                )
                for _ in range(chance.randint(1, 3)):
                    fleet.pull(self.new_number(), task)

    def work(self):
        if self.chance.random() < 0.35:
            state = self.chance.choice(["running"] * 5 + ["completed", "cancelled", "failed"])
            self.fleet.task(task := self.new_task(), state)
            self.commits.start(task)
        if self.chance.random() < 0.6:
            self.commits.go_on()

    def meddling(self):
        """An operator's event."""
        chance = self.chance
        state = chance.choice(["running", "failed", "completed", "stopped", "open"])
        return chance.choice(
            [
                ("agent.held", {"agent": chance.choice(WORKERS), "reason": "mine"}),
                ("agent.resumed", {"agent": chance.choice(WORKERS)}),
                ("agent.resumed", {"agent": chance.choice(WORKERS)}),
                ("project.paused", {"project": "shop"}),
                ("project.activated", {"project": "shop"}),
                ("task.state", {"task": chance.choice(self.tasks[-8:] or ["t-0"]), "state": state}),
                ("pr.reopened", {"number": chance.randint(0, self.pulls)}),
            ]
        )

    def let_verbs_fail(self, monkeypatch):
        def flaky(verb):
            def call(*arguments):
                if self.chance.random() < 0.12:
                    raise Unavailable("it did not answer")
                return verb(*arguments)

            return call

        for name in ("stop_task", "start_task", "hold_agent", "resume_agent", "pause_project", "close_pr"):
            monkeypatch.setattr(Ledger, name, flaky(getattr(Ledger, name)))

    def meddle_in_mid_action(self, monkeypatch):
        write_intent = executor.write_intent

        def meddled(store, entry):
            write_intent(store, entry)
            name, fields = self.meddling()
            # Nothing can be promised about an owner that changes between the last read and the close.
            if self.chance.random() < 0.2 and (name, entry.action) != ("task.state", "close_pr"):
                store.record(name, **fields)

        monkeypatch.setattr(executor, "write_intent", meddled)

    def live_through(self, days):
        fleet, chance = self.fleet, self.chance
        while fleet.ahead < timedelta(days=days):
            fleet.wait(chance.choice([1, 20, 59, 60, 60, 61, 180, 720]))
            self.trouble()
            self.work()
            name, fields = self.meddling()
            fleet.record(name, **fields)
            broken = fleet.root / "broken"
            broken.touch() if chance.random() < 0.3 else broken.unlink(missing_ok=True)
            fleet.cycle()
            self.commits.check_closes()
            self.commits.tally["cycles"] += 1
            in_force = [entry for entry in fleet.audit() if entry.in_force and entry.action != "redeploy"]
            pauses = [entry for entry in in_force if entry.details.get("for_redeploy")]
            if in_force and chance.random() < 0.25:
                fleet.undo(chance.choice(pauses or in_force).id)

    def settle(self):
        """With no more trouble and no more failures, `act` gets to all that the budget had deferred."""
        for shape in ("rivals", "copies"):
            self.fleet.task(task := self.new_task())
            self.commits.start(task, shape)
        for _ in range(100):
            self.fleet.wait(61)
            lines = self.fleet.cycle()
            self.commits.check_closes()
            if not any("close_pr" in line and not line.startswith("withheld") for line in lines):
                return
        raise AssertionError("act never ran out of pull requests to close")


def check_bounds(entries):
    spent = [entry for entry in entries if entry.status != "noop" and not entry.by_person]
    redeploys = [entry for entry in spent if entry.action == "redeploy"]
    for counted, limit, window in ((spent, PER_HOUR, 3600), (redeploys, PER_DAY, 86400)):
        assert all(
            (b.at - a.at).total_seconds() > window for a, b in zip(counted, counted[limit:], strict=False)
        )


def check_replay(events, with_commits):
    holds, states, owners, reopened, open_intent = {}, {}, {}, set(), None
    for event in sorted(events, key=time_of):
        name, target = event["event"], event.get("agent") or event.get("project")
        if name == "judgement.intent":
            assert open_intent is None
            open_intent = event
        elif name == "judgement.result":
            assert event["action_id"] == open_intent["action_id"]
            open_intent = None
        elif event.get("actor") == "tipstaff":
            assert open_intent["action"] in _ACTIONS_BEHIND[name], "an action without its audit record"
            if name in ("agent.held", "project.paused"):
                assert target in (*WORKERS, "shop") and holds.get(target) is None
            if name in ("agent.resumed", "project.activated"):
                assert holds[target].startswith("judgement:"), "an operator's hold was lifted"
            if name == "task.state":
                assert states[event["task"]] not in ("failed", "completed")
            if name == "pr.closed":
                is_held_up = states[owners[event["number"]]] in HELD_UP
                assert not is_held_up or event["number"] in with_commits
                assert event["number"] not in reopened
        if name in ("agent.held", "project.paused"):
            holds[target] = event.get("reason", "")
        elif name in ("agent.resumed", "project.activated"):
            holds[target] = None
        elif name == "task.state" and not (event.get("actor") and event["task"] in owners.values()):
            states[event["task"]] = event["state"]
        elif name == "pr.opened":
            owners[event["number"]] = event["branch"].split("/")[1]
        elif name == "pr.reopened":
            reopened.add(event["number"])


def simulate(fleet, seed, days):
    """Checks every promise, and gives the audit record and a count of what happened to the commits."""
    fleet.policy(POLICY)
    fleet.workers(*WORKERS)
    fleet.add("agent.registered", 9000, agent="lead", human=True)
    fleet.add("project.registered", 9000, project="shop")
    world = World(fleet, seed)
    with MonkeyPatch.context() as monkeypatch:
        world.let_verbs_fail(monkeypatch)
        world.meddle_in_mid_action(monkeypatch)
        world.live_through(days)
    world.settle()
    entries = fleet.audit()
    check_bounds(entries)
    with fleet.store() as store:
        events = [*map(json.loads, store.export())]
    check_replay(events, world.commits.pulls)
    stopped_in = {
        it.target: it.details.get("state") for it in entries if it.action == "stop_task" and it.in_force
    }
    spared = {task for task, state in (*fleet.states().items(), *stopped_in.items()) if state in HELD_UP}
    reopened = (world.commits.pulls.get(it["number"]) for it in events if it["event"] == "pr.reopened")
    world.commits.check_retries_were_closed(spared | {pull.task for pull in reopened if pull})
    return entries, world.commits.tally
