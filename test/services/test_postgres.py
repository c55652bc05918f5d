"""The store's tests and act's, again on a real PostgreSQL; and what only a shared database has."""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from unit.test_act_bounds import *  # noqa: F403
from unit.test_act_clocks import (  # noqa: F401
    test_doctor_warns_once_of_times_in_the_future,
    test_one_cycle_a_year_ahead_ends_neither_the_budget_nor_the_releases,
    test_what_a_person_does_last_wins,
)
from unit.test_act_crashes import *  # noqa: F403
from unit.test_act_fleet import *  # noqa: F403
from unit.test_act_imports import (  # noqa: F401
    test_a_moved_store_keeps_its_history_its_budget_and_its_releases,
    test_an_imported_intent_is_never_carried_out,
    test_no_import_gives_budget_back_or_changes_our_own_record,
)
from unit.test_act_releases import *  # noqa: F403
from unit.test_act_simulation import *  # noqa: F403
from unit.test_store import *  # noqa: F403

from support.postgres import PASSWORD
from support.sandbox import TIPSTAFF, Sandbox
from tipstaff.act import executor
from tipstaff.model.events import time_of


@pytest.fixture(autouse=True)
def database(server, home, monkeypatch, tmp_path):
    monkeypatch.setenv("TIPSTAFF_STORE", url := server.new_database())
    yield url
    assert not (tmp_path / "repo/.git/tipstaff/ledger.sqlite").exists()


def costly(fleet, count):
    for number in range(count):
        fleet.burning(f"t-{number}", tokens=900_000 - number)
    fleet.save()


def test_hosts_that_share_only_the_database_share_its_budget(fleet, tmp_path):
    fleet.configure(max_actions_per_hour=5)
    costly(fleet, 12)
    hosts = [shutil.copytree(fleet.root, tmp_path / f"host-{number}") for number in range(8)]
    runner = os.environ | {"GITHUB_ACTIONS": "true"}
    runs = [subprocess.Popen([TIPSTAFF, "act", "--apply"], cwd=host, env=runner) for host in hosts]
    assert [run.wait() for run in runs] == [15] * 8
    assert [entry.target for entry in fleet.audit()] == [f"t-{number}" for number in range(5)]


def test_a_host_whose_clock_is_fast_gets_no_more(fleet):
    fast = (
        "import datetime as d\n"
        "class Fast(d.datetime):\n"
        "    now = staticmethod(lambda zone, real=d.datetime: real.now(zone) + d.timedelta(hours=3))\n"
        "import tipstaff.workspace.context as context, tipstaff.store.postgres as postgres\n"
        "context.datetime = postgres.datetime = Fast\n"
        "from tipstaff.cli.main import main\nmain()"
    )
    fleet.configure(max_actions_per_hour=1)
    costly(fleet, 2)
    fleet.cycle(15)
    assert subprocess.run([sys.executable, "-c", fast, "act", "--apply"]).returncode == 15
    assert len(fleet.audit()) == 1
    with fleet.store() as store:
        assert time_of(store.named("judgement.cycle")[-1]) < datetime.now(UTC) + timedelta(hours=1)


def test_a_lost_connection_ends_the_cycle_and_the_next_recovers(fleet, server, monkeypatch):
    def cut_off(*arguments):
        server.execute(
            "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname ~ 'fleet_'"
        )
        write_result(*arguments)

    costly(fleet, 2)
    write_result = executor.write_result
    with monkeypatch.context() as patch:
        patch.setattr(executor, "write_result", cut_off)
        fleet.cycle(12)
    assert fleet.states() == {"t-0": "stopped", "t-1": "running"}
    assert fleet.cycle(0) == ["done stop_task t-1"]
    assert [(entry.target, entry.status) for entry in fleet.audit()] == [("t-0", "done"), ("t-1", "done")]


def test_an_export_moves_the_audit_and_the_spent_budget_over(repo, tmp_path):
    embedded = {"TIPSTAFF_STORE": ""}
    repo.run("demo", tmp_path / "demo", expect=0)
    laptop = Sandbox(tmp_path / "demo")
    laptop.run("act", "--apply", env=embedded, expect=15)
    export = laptop.run("ledger", "export", env=embedded).out
    repo.run("ledger", "import", "-", stdin=export, expect=0)
    assert repo.run("ledger", "export").out == export
    for command in ("log", "status"):
        assert (
            repo.run("act", command, "--json").rows == laptop.run("act", command, "--json", env=embedded).rows
        )
    assert {row["status"] for row in repo.run("act", "--apply", "--json", expect=15).rows} == {"deferred"}


def test_namespaces_share_nothing(fleet):
    for namespace in ("shop", "blog"):
        fleet.policy(f"store: {{namespace: {namespace}}}\nact: {{max_actions_per_hour: 1}}")
        assert fleet.states() == {}
        costly(fleet, 2)
        assert fleet.cycle(15) == ["done stop_task t-0", "deferred stop_task t-1"]


def test_a_reader_makes_no_tables(repo, database):
    import psycopg

    assert repo.run("ledger", "export", expect=0).out == ""
    repo.doctor(expect=0)
    with psycopg.connect(database) as connection:
        assert not connection.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'").fetchall()


def test_no_message_shows_a_password_and_watch_needs_no_database(repo, server):
    place = f"127.0.0.1:{server.port}"
    for url in (
        server.url(password=f"wrong-{PASSWORD}"),
        server.url("missing"),
        f"postgresql://fleet@{place}/missing?password={PASSWORD}",
        f"postgresql://fleet:%zz{PASSWORD}@{place}/postgres",
        f"postgresql://fleet:a@{PASSWORD}@{place}/postgres",
        f"postgresql://fleet:{PASSWORD}/a@{place}/postgres",
        f"postgresql://fleet:{PASSWORD}@{place}/postgres?colour=red",
        f"host=127.0.0.1 password={PASSWORD}",
    ):
        for command in (["doctor"], ["act", "--apply"], ["ledger", "export"], ["sources", "--json"]):
            run = repo.run(*command, env={"TIPSTAFF_STORE": url})
            assert run.code in (2, 12), (url, command)
            assert PASSWORD not in run.out + run.err
        repo.run("watch", env={"TIPSTAFF_STORE": url}, expect=0)
    assert PASSWORD not in json.dumps(repo.run("sources", "--json", expect=0).rows)
