"""Pull requests of the task t-1 in a fleet's ledger, with real branches."""

from support.branches import branch, commit, land, numbered
from tipstaff.act.executor import Executor
from tipstaff.engine.check import check

SCHEMA, PAGE = {"schema.sql": "create table a\n"}, {"page.html": "<p>\n"}
TRY, RETRY = {"app.py": numbered(l5="first try")}, {"app.py": numbered(l5="second try")}


def pull(fleet, number, *commits, on="main", title="Work", passed=None, ago=None, **fields):
    """With no commits, its branch is not in the clone."""
    name = f"agent/t-1/{number}"
    if commits:
        branch(fleet, name, *commits, base=on)
    fleet.add(
        "pr.opened", 300 - number if ago is None else ago, number=number, title=title, branch=name, **fields
    )
    if passed is not None:
        fleet.add("pr.checked", 0, number=number, passed=passed)
    return name


def merge(fleet, number, how="squash", ago=100):
    fleet.add("pr.merged", ago, number=number)
    return how and land(fleet, f"agent/t-1/{number}", how, f"Work (#{number})")


def findings(fleet):
    fleet.save()
    found = check(fleet.context(now=fleet.now().isoformat())).findings
    return [it for it in found if it.subject.startswith("#") and it.level not in ("OK", "SKIP")]


def withheld(fleet):
    assert fleet.cycle(0) == ["withheld close_pr #1"]
    return fleet.outcome.actions[0].obstacle


def ask_to_close(fleet, *numbers):
    """A rule of one's own asks for these closes in this order, and the shipped ones for none."""
    fleet.own_rule("t-1", *(("close_pr", f"#{number}") for number in numbers))
    off = (f"tipstaff.{name}-pull-request: {{enabled: false}}" for name in ("duplicate", "orphaned"))
    fleet.policy(f"rules: {{{', '.join(off)}}}")


def push(repo, name, files):
    repo.git("switch", "--quiet", name)
    tip = commit(repo, files, "More")
    repo.git("switch", "--quiet", "main")
    return tip


def before_the_close(monkeypatch, happen):
    """Lets something happen after the plan is made, and before the fresh read."""
    take = Executor.take

    def late(self, action):
        happen()
        take(self, action)

    monkeypatch.setattr(Executor, "take", late)
