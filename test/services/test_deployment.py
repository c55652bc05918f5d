"""The files under deploy/, checked by their own linters, and run as systemd and a runner would run them."""

import re
import subprocess

import pytest
import yaml

from support.branches import branch, numbered, start
from support.github import TOKEN, GitHub
from support.postgres import postgres_server
from support.sandbox import PROJECT, TIPSTAFF, Sandbox, tool

DEPLOY = PROJECT / "deploy"
ONE_AN_HOUR = "act: {max_actions_per_hour: 1}\n"


@pytest.mark.parametrize(("typo", "is_clean"), [("Type=", True), ("Tpye=", False)])
def test_the_systemd_units(tmp_path, typo, is_clean):
    for unit in DEPLOY.glob("tipstaff-act@.*"):
        (tmp_path / unit.name.replace("@", "@srv-shop")).write_text(unit.read_text().replace("Type=", typo))
    verify = [tool("systemd-analyze"), "verify", "--user", "--man=no", *tmp_path.iterdir()]
    done = subprocess.run(
        verify, env={"XDG_RUNTIME_DIR": tmp_path, "HOME": tmp_path}, capture_output=True, text=True
    )
    assert (done.returncode == 0 and "tipstaff-act" not in done.stderr) == is_clean, done.stderr


def test_the_workflow():
    subprocess.run([tool("actionlint"), DEPLOY / "tipstaff-act.yml"], check=True)


@pytest.fixture
def installed(home):
    """The folder in which pipx puts tipstaff."""
    (folder := home / ".local/bin").mkdir(parents=True)
    (folder / "tipstaff").symlink_to(TIPSTAFF)
    return folder


@pytest.fixture
def run_unit(fleet, home, installed):
    """Runs the service's command with only its own variables, on two tasks that should be stopped."""
    fleet.burning("t-1")
    fleet.burning("t-2")
    fleet.save()
    unit = (DEPLOY / "tipstaff-act@.service").read_text().replace("%h", str(home))
    assert "SuccessExitStatus" not in unit

    def run(policy, **environment_file):
        fleet.policy(policy)
        fleet.commit()
        variables = (
            {"HOME": str(home)} | dict(re.findall(r"(?m)^Environment=(\w+)=(.*)", unit)) | environment_file
        )
        command = re.sub(
            r"\$\{(\w+)\}", lambda it: variables[it[1]], re.search(r"(?m)^ExecStart=(.*)", unit)[1]
        )
        return subprocess.run(command.split(), cwd=fleet.root, env=variables).returncode

    return run


@pytest.mark.parametrize(
    ("policy", "code", "stopped"),
    [
        (ONE_AN_HOUR, 0, 1),
        ("act: {enabled: false}", 15, 0),
        (ONE_AN_HOUR + "agents: {fleet: [untrusted]}", 15, 1),
    ],
)
def test_the_service_fails_unless_only_the_budget_held_it_back(run_unit, fleet, policy, code, stopped):
    assert run_unit(policy) == code
    assert list(fleet.states().values()).count("stopped") == stopped


def test_one_variable_makes_the_service_rehearse(run_unit, fleet):
    assert run_unit(ONE_AN_HOUR, TIPSTAFF_ACT_MODE="rehearse") == 0
    assert "stopped" not in fleet.states().values()
    assert "stop_task" in fleet.run("act", "log", expect=0).out


@pytest.fixture(scope="module")
def postgres():
    with postgres_server("fsync=off") as server:
        yield server


@pytest.fixture
def github(repo):
    """A private repository whose default branch is `develop`, with two duplicates to close."""
    start(repo)
    with GitHub() as server:
        server.repository = repo
        heads = [branch(repo, name, {"app.py": numbered(l5=name)}) for name in ("first", "second")]
        for task in (server.issue(), server.issue()):
            for head in heads:
                pull = server.pulls[server.pull(body=f"Fixes #{task}")]
                pull["head"]["sha"], pull["base"]["ref"] = head, "develop"
        repo.policy("act: {enabled: false}")
        repo.commit("A policy that is not the trunk's")
        repo.git("switch", "--quiet", "--create", "develop", "main~")
        repo.policy(ONE_AN_HOUR + "agents: {fleet: [bot]}")
        repo.commit()
        yield server


@pytest.fixture
def run_job(repo, github, postgres, home, installed, tmp_path):
    """Runs the workflow's shell steps, but for the installation, in what actions/checkout leaves."""
    steps = yaml.safe_load((DEPLOY / "tipstaff-act.yml").read_text())["jobs"]["act"]["steps"]
    usual = {"github.token": TOKEN, "secrets.TIPSTAFF_STORE": postgres.new_database()}
    runner = {
        "HOME": str(home),
        "PATH": f"{installed}:/usr/local/bin:/usr/bin:/bin",
        "GITHUB_ACTIONS": "true",
    }
    runner |= {"GITHUB_SERVER_URL": github.url, "GITHUB_API_URL": f"{github.url}/api/v3"}

    def run(given):
        checkout = Sandbox(tmp_path / "checkout")
        checkout.git("remote", "add", "origin", github.remote.removesuffix(".git"))
        checkout.git("fetch", "--quiet", repo.root, "+refs/heads/*:refs/remotes/origin/*")
        checkout.git("checkout", "--quiet", "-B", "develop", "refs/remotes/origin/develop")
        for step in steps:
            if "run" in step and "pipx" not in step["run"]:
                variables = {
                    name: re.sub(r"\$\{\{ (\S+) }}", lambda it: (usual | given).get(it[1], ""), value)
                    for name, value in step.get("env", {}).items()
                }
                done = subprocess.run(["bash", "-ec", step["run"]], cwd=checkout.root, env=runner | variables)
                if done.returncode:
                    return done.returncode
        return 0

    return run


@pytest.mark.parametrize(
    ("given", "code", "closed"),
    [
        ({}, 0, 1),
        ({"vars.TIPSTAFF_ACT_MODE": "rehearse"}, 0, 0),
        ({"vars.TIPSTAFF_ACT_MODE": "help"}, 2, 0),
        ({"vars.TIPSTAFF_ACT_MODE": "rehearse", "secrets.TIPSTAFF_STORE": ""}, 2, 0),
        ({"github.token": "expired"}, 12, 0),
    ],
)
def test_a_job_of_the_workflow(run_job, github, given, code, closed):
    assert run_job(given) == code
    assert [pull["state"] for pull in github.pulls.values()].count("closed") == closed


def test_a_job_that_is_switched_off_does_not_pass_for_a_cycle(run_job, repo):
    repo.policy("act: {enabled: false}")
    repo.commit()
    assert run_job({}) == 15
