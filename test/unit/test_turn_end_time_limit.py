"""The time that an agent allows the hook at the end of a turn covers the tests that run there."""

import json

import pytest

from support.agent_programs import AGENTS
from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.hooks.agents import open_settings, wired_in

ON_STOP = "verify: {command: [make, test], setup: [make], on_stop: true, timeout_minutes: %s}"


def set_limit(repo, agent, seconds):
    hooks = hooks_of(agent)
    file = open_settings(hooks, str(repo.root / hooks.shared_name))
    for it in wired_in(hooks, file):
        it.hook[hooks.timeout_key] = hooks.timeout(it.event, seconds)
    file.save()


def too_short(repo):
    found = repo.doctor("--rule", "agent-hook-wiring").of("agent_hook_wiring")
    return [it for it in found if "kills the hook" in it["message"]]


@pytest.fixture(autouse=True)
def agents_trust_the_folder(monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")


@pytest.mark.parametrize("agent", AGENTS)
def test_an_install_covers_any_time_limit_that_the_policy_sets_later(repo, agent):
    repo.run("hooks", "install", f"--{agent}", expect=0)
    hooks = hooks_of(agent)

    for it in wired_in(hooks, open_settings(hooks, str(repo.root / hooks.shared_name))):
        written = it.hook[hooks.timeout_key]
        seconds = written / (1000 if agent == "gemini" else 1)
        assert written < 2**31
        assert seconds > 12 * 1440 * 60 if hooks.events[it.event] == "turn_end" else seconds <= 30


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_doctor_names_an_earlier_releases_limit_once_it_matters_and_its_fix_works(repo, agent):
    repo.run("hooks", "install", f"--{agent}", expect=0)
    set_limit(repo, agent, 30)
    repo.commit()
    assert too_short(repo) == []

    repo.policy(ON_STOP % 1)
    (finding,) = too_short(repo)

    assert "after 30 s" in finding["message"]
    assert "updated" in repo.run(*finding["fix"].split()[1:], expect=0).out
    assert too_short(repo) == []


def test_a_persons_own_limit_stays_until_the_tests_need_more(repo):
    def limit_after_install():
        repo.run("hooks", "install", "--claude", expect=0)
        settings = json.loads((repo.root / ".claude/settings.json").read_text())
        return settings["hooks"]["Stop"][0]["hooks"][0]["timeout"]

    limit_after_install()
    set_limit(repo, "claude", 1800)
    repo.policy(ON_STOP % 1)
    assert (limit_after_install(), too_short(repo)) == (1800, [])

    repo.policy(ON_STOP % 2)
    assert too_short(repo)
    assert limit_after_install() > 12 * 2 * 60
