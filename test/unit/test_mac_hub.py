"""The mac hub, through the real command and a stand-in."""

import threading

import pytest

from support.hub import TOKEN, Hub, ago
from support.loopback import Loopback, Reply
from tipstaff.adapters.hub import detect
from tipstaff.errors import Unavailable


@pytest.fixture
def hub(monkeypatch):
    with Hub() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def doctor(repo, *arguments, **options):
    return repo.doctor(*arguments, now=None, **options)


def failure(run):
    (error,) = run.of("source_failed")
    assert (run.code, error["subject"]) == (12, "mac")
    return f"{error['message']} {error['fix']}"


def looping(hub, times=2, owner=None, **evidence):
    task = hub.task("running", owner_agent_id=owner)
    for hours in range(times, 0, -1):
        hub.evidence(task, ago(hours=hours, minutes=1), **evidence)
        hub.review(task, "rejected", ago(hours=hours))
    return task


def in_review(hub, reviewer="agent_hub", **span):
    task = hub.task("needs_review", ago(**span))
    hub.move(task, "reviewing")
    hub.review(task, "pending", ago(**span), reviewer)
    hub.note(task)
    return task


def test_each_kind_of_trouble_is_found_and_healthy_work_is_not(repo, hub):
    hub.agent("agent_worker")
    failed = hub.task("failed", tokens=10**7)
    expected = {
        "review_rejection_loop": looping(hub),
        "high_token_without_publication": hub.task("running", tokens=250_000),
        "failed_dependency_deadlock": hub.task("blocked", dependencies=[failed]),
        "stuck_reviewing": in_review(hub, hours=3),
        "semantic_reviewer_still_assigned": in_review(hub, "agent_worker", minutes=5),
    }
    looping(hub, returncode=1)
    looping(hub, pushed=False)
    in_review(hub, hours=1)
    hub.task("waiting", dependencies=[failed], metadata={"dependency_policy": {"join": "all_settled"}})
    hub.details[hub.task("running", tokens=10**6)]["publications"].append({"status": "published"})
    hub.details[expected["high_token_without_publication"]]["publications"].append({"status": "failed"})
    rows = doctor(repo, expect=10).rows
    troubles = [(row["kind"], row["subject"]) for row in rows if row["level"] not in ("OK", "SKIP")]
    assert sorted(troubles) == sorted(expected.items())


def test_details_are_fetched_only_for_live_tasks_that_changed(repo, hub):
    hub.task("completed")
    hub.task("stopped")
    quiet, busy = looping(hub), hub.task("running")
    doctor(repo)
    assert {request.path for request in hub.asked("/tasks/")} == {f"/tasks/{quiet}", f"/tasks/{busy}"}
    hub.mend()
    hub.note(busy, tokens=300_000)
    run = doctor(repo)
    assert [request.path for request in hub.asked("/tasks/")] == [f"/tasks/{busy}"]
    assert run.subjects("review_rejection_loop") + run.subjects("high_token_without_publication") == [
        quiet,
        busy,
    ]


def test_details_are_fetched_a_few_at_a_time(repo, hub):
    repo.policy("sources: {mac: {parallel_requests: 3}}")
    together, under_way, most = threading.Barrier(3), set(), []

    def meet(request):
        under_way.add(request.path)
        together.wait(120)
        most.append(len(under_way))
        together.wait(120)
        under_way.remove(request.path)

    for _ in range(12):
        hub.task()
    hub.fault("/tasks/", meet)
    doctor(repo, expect=0)
    assert max(most) == 3


def test_a_task_whose_details_fail_raises_no_false_alarm_and_is_asked_for_again(repo, hub):
    troubled, published = looping(hub), hub.task("reviewing", ago(hours=9))
    hub.details[published]["publications"].append({"status": "published"})
    hub.fault(published, Reply(b"", 500), times=2)
    run = doctor(repo)
    assert "read only in part" in failure(run)
    assert (run.subjects("review_rejection_loop"), run.subjects("stuck_reviewing")) == ([troubled], [])
    assert not doctor(repo).of("source_failed")


def test_an_unknown_state_is_reported_once_and_not_guessed(repo, hub):
    tasks = [hub.task("hibernating", tokens=10**7) for _ in range(2)]
    (finding,) = doctor(repo, expect=0).of("unknown_status")
    assert finding["evidence"]["tasks"] == tasks


@pytest.mark.parametrize(
    ("route", "reply", "cause"),
    [
        ("/tasks$", Reply({"detail": f"{TOKEN} is revoked"}, 403), "MAC_API_TOKEN"),
        ("/tasks$", Reply({"tasks": []}), "Expected `array`"),
        ("/tasks$", Reply([{"state": "open"}]), "`id`"),
        ("/tasks$", Reply([{"id": "task_1", "state": "open", "updated_at": "01/02/2026"}]), "task_1"),
        ("/tasks/", Reply(b"<html>"), "expected JSON"),
        ("/agents", Reply(b"", 500), "/agents answered 500"),
        ("/projects", Reply([7]), "$[0]"),
    ],
)
def test_a_bad_reply_is_a_clear_error(repo, hub, route, reply, cause):
    hub.task()
    hub.fault(route, reply)
    run = doctor(repo)
    assert cause in failure(run)
    assert TOKEN not in run.out + run.err


def test_a_missing_token_and_a_bad_address_are_named(repo, hub):
    assert "set MAC_API_TOKEN" in failure(doctor(repo, env={"MAC_API_TOKEN": ""}))
    run = doctor(repo, env={"MAC_API_URL": f"ftp://me:hunter2@{hub.authority}"})
    assert "MAC_API_URL" in failure(run) and "hunter2" not in run.out


def test_offline_and_watch_send_nothing(repo, hub):
    assert "--offline" in doctor(repo, "--offline", expect=0).out
    repo.run("watch", expect=0)
    assert hub.requests == []


def test_the_token_goes_only_to_its_own_hub(repo, hub):
    with Loopback() as other:
        repo.policy(f"sources: {{mac: {{url: '{other.url}'}}}}")
        assert "tipstaff trust" in doctor(repo, expect=15).out
        assert other.requests == []
        doctor(repo, env={"TIPSTAFF_TRUST": "1"})
        assert {request.headers.get("authorization") for request in other.requests} == {None}
        doctor(repo, env={"TIPSTAFF_TRUST": "1", "MAC_API_URL": ""})
        assert other.requests[-1].headers["authorization"] == f"Bearer {TOKEN}"


def test_a_hold_is_compare_and_set(repo, hub):
    hub.agent("a/b c", hold="maintenance")
    source = detect(repo.context())
    assert not (source.hold_agent("a/b c", "ours") or source.resume_agent("a/b c", "ours"))
    assert source.fetch_agent("a/b c").hold == "maintenance"
    hub.hold("a/b c", None)
    assert source.hold_agent("a/b c", "ours") and source.resume_agent("a/b c", "ours")
    hub.fault("acquire", Reply({}))
    with pytest.raises(Unavailable, match="not known"):
        source.hold_agent("a/b c", "ours")


@pytest.mark.parametrize("route", ["restart", "reopen"])
def test_a_task_is_restarted_by_the_route_that_the_hub_lists(repo, hub, route):
    hub.restart_route = route
    name, source = hub.task("running"), detect(repo.context())
    task = source.fetch_task(name)
    assert source.stop_task(task, "why") and not source.stop_task(task, "why")
    assert source.start_task(task, "running", "running", "why")
    assert hub.state(name) == "open"
    hub.move(name, "failed")
    assert not source.start_task(task, "running", "running", "why")


def test_a_hub_with_no_restart_route_says_so(repo, hub):
    hub.restart_route = "other"
    source = detect(repo.context())
    with pytest.raises(Unavailable, match="no route that restarts"):
        source.start_task(source.fetch_task(hub.task("stopped")), "open", "open", "why")
    assert not hub.asked("POST")


@pytest.fixture
def act(repo, monkeypatch):
    """Runs one cycle, and gives its actions as `status action target`."""
    monkeypatch.setenv("MAC_JUDGEMENT_INTERVAL_SECONDS", "0")

    def run(*arguments, expect=0, **settings):
        variables = {f"MAC_JUDGEMENT_{name}": str(value) for name, value in settings.items()}
        rows = repo.run("act", *(arguments or ["--apply"]), "--json", expect=expect, env=variables).rows
        run.rows = [row for row in rows if "action" in row]
        return sorted(f"{row['status']} {row['action']} {row['target']}" for row in run.rows)

    return run


def test_a_runaway_is_stopped_and_its_owner_held_until_the_next_cycle(hub, act):
    hub.agent("agent_busy")
    hub.agent("agent_held", hold="maintenance")
    first, second = (
        hub.task("running", tokens=10**6, owner_agent_id=o) for o in ("agent_busy", "agent_held")
    )
    assert "planned hold_agent agent_busy" in act("--now", ago())
    act(ENABLED=0, expect=15)
    assert not hub.asked("POST")
    act()
    assert (hub.state(first), hub.state(second)) == ("stopped", "stopped")
    assert hub.holds() == {
        "agent_busy": "judgement:high_token_without_publication",
        "agent_held": "maintenance",
    }
    assert act(INTERVAL_SECONDS=3600) == []
    assert act() == ["done resume_agent agent_busy"]
    assert hub.holds() == {"agent_held": "maintenance"}


def test_a_hold_that_an_operator_sets_at_the_last_moment_is_kept(hub, act):
    hub.agent("agent_busy")
    hub.task("running", tokens=10**6, owner_agent_id="agent_busy")
    hub.fault("acquire", lambda _: hub.hold("agent_busy", "maintenance"))
    assert "withheld hold_agent agent_busy" in act()
    act()
    assert hub.holds() == {"agent_busy": "maintenance"}


def test_spend_counts_from_zero_after_each_restart_by_a_person(hub, act):
    task = hub.task("running", tokens=300_000)
    assert act() == [f"done stop_task {task}"]
    assert act("undo", act.rows[0]["id"]) == [f"done start_task {task}"]
    for _ in range(2):
        hub.note(task, tokens=249_999)
        assert act() == []
        hub.note(task, tokens=1)
        assert act() == [f"done stop_task {task}"]
        hub.move(task, "running")
        assert act() == []


def test_a_stopped_child_is_restarted_when_its_dependency_recovers(hub, act):
    parent = hub.task("failed")
    child = hub.task("blocked", dependencies=[parent])
    assert act() == [f"done stop_task {child}"]
    hub.move(parent, "open")
    assert act() == [f"done start_task {child}"]


def test_a_review_that_the_hub_shows_to_be_under_verification_is_not_stuck(repo, hub):
    verified, other = in_review(hub, hours=3), in_review(hub, hours=3)
    assert doctor(repo).subjects("stuck_reviewing") == sorted([verified, other])
    hub.evidence(verified, ago(minutes=1))
    hub.details[verified]["evidence"][-1]["metadata"]["verification"]["status"] = "running"
    assert doctor(repo).subjects("stuck_reviewing") == [other]


def test_no_stop_throws_away_an_approval_or_a_verification(hub, act):
    approved, untold, unasked = (hub.task("reviewing", ago(hours=3), tokens=900_000) for _ in range(3))
    hub.evidence(approved, ago(hours=3))
    hub.review(approved, "approved", ago(hours=2))
    del hub.details[untold]["reviews"]
    pending = in_review(hub, hours=3)
    assert [line for line in act() if not line.startswith("withheld")] == [f"done stop_task {unasked}"]
    reasons = {row["target"]: row["reason"] for row in act.rows}
    assert "lose the approval" in reasons[approved] and "may be approved" in reasons[untold]
    assert "whether its review is being verified" in reasons[pending]


def test_a_dependency_that_published_before_it_was_cancelled_stops_nothing(hub, act):
    parent = hub.task("cancelled")
    hub.details[parent]["publications"].append({"status": "published"})
    hub.task("waiting", dependencies=[parent])
    assert act() == []


def test_a_hub_that_was_read_in_part_licenses_nothing(hub, act):
    looping(hub)
    hub.fault(hub.task(), Reply({}, 500))
    act(expect=12)
    assert not hub.asked("POST")


def a_fleet(hub):
    hub.agent("agent_worker")
    hub.agent("agent_held", hold="maintenance")
    hub.project("web/site")
    hub.project("frozen", paused=True)
    hub.project("unregistered", registered=False)
    return hub.task("running", owner_agent_id="agent_worker")


def test_stalls_that_persist_pause_the_fleet_until_they_clear(hub, act):
    healthy, stalls = a_fleet(hub), [hub.task("needs_review", ago(minutes=30)) for _ in range(3)]
    settings = {"REVIEWING_STUCK_SECONDS": 600, "EXCESSIVE_REVIEWING_COUNT": 3}
    hub.fault("/stop", Reply({"detail": "busy"}, 500))
    failed = sorted(f"failed stop_task {task}" for task in stalls)
    assert act(expect=12, **settings) == failed
    assert act(expect=12, **settings, EXCESSIVE_REVIEWING_FRACTION=0.8) == failed
    assert act(expect=12, **settings) == ["done pause_fleet fleet", *failed]
    assert (hub.paused(), hub.state(healthy)) == (["frozen", "web/site"], "running")
    assert hub.holds() == {
        "agent_worker": "judgement:excessive_reviewing_population",
        "agent_held": "maintenance",
    }
    for task in stalls:
        hub.move(task, "completed")
    assert act(**settings) == ["done resume_fleet fleet"]
    assert (hub.paused(), hub.holds()) == (["frozen"], {"agent_held": "maintenance"})


def test_a_redeploy_brings_back_the_work_and_the_innocent_workers(repo, hub, act):
    healthy = a_fleet(hub)
    hub.agent("agent_critic")
    reviewed = [in_review(hub, "agent_critic", minutes=5) for _ in range(3)]
    done = act(REDEPLOY_CMD="touch redeployed")
    assert {f"done {verb} fleet" for verb in ("pause_fleet", "redeploy", "resume_fleet")} <= set(done)
    assert (repo.root / "redeployed").exists()
    assert [hub.state(task) for task in (healthy, *reviewed)] == ["open", "stopped", "stopped", "stopped"]
    assert (hub.paused(), sorted(hub.holds())) == (["frozen"], ["agent_critic", "agent_held"])


def test_macs_thresholds_change_what_is_found(repo, hub):
    loop, gated = looping(hub), looping(hub, times=1)
    hub.agent("agent_contract", virtual=True)
    hub.review(gated, "rejected", ago(minutes=9), "agent_contract")
    usual = doctor(repo)
    assert (usual.subjects("review_rejection_loop"), usual.subjects("too_many_gates")) == ([loop], [])
    run = doctor(
        repo, env={"MAC_JUDGEMENT_REJECTION_LOOP_THRESHOLD": "3", "MAC_JUDGEMENT_TOO_MANY_GATES": "2"}
    )
    assert (run.subjects("review_rejection_loop"), run.subjects("too_many_gates")) == ([], [gated])
