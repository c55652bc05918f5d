"""The next step of a branch on which an agent works, or has worked."""

import shutil

import pytest

from support.agent_logs import codex_header, codex_record, time, write
from support.following import SHELLS, Follower
from support.tested import Workshop
from tipstaff.adapters.agents.registry import AGENT_NAMES
from tipstaff.adapters.agents.resuming import resume_command

SOON, LATER = ("--now", time(600)), ("--now", time(3600))


@pytest.fixture
def shop(repo, home):
    return Workshop(repo, home)


@pytest.fixture
def user(repo, monkeypatch):
    follower = Follower(repo)
    follower.stand_in(monkeypatch, *AGENT_NAMES)
    return follower


def resumed(folder, session="s1"):
    return f"claude\n{folder}\n--resume\n{session}\n"


def test_uncommitted_work_waits_for_its_session_and_then_goes_back_to_it(shop, user):
    folder = shop.worktree("it's")
    agent = shop.agent(folder=folder).edits()
    assert "Write" in user.take("it's", "wait", *SOON)
    assert user.take("it's", "commit", *LATER) == resumed(folder)
    agent.says()
    assert user.take("it's", "commit", *SOON) == resumed(folder)


def test_the_session_that_edited_is_resumed_and_a_subagents_parent(shop, user):
    parent = shop.agent("parent")
    parent.subagent().edits()
    parent.says()
    shop.agent("onlooker").says()
    assert user.take("work", "commit", *LATER) == resumed(shop.root, "parent")


def test_a_session_whose_worktree_is_gone_is_resumed_where_its_branch_is_put(shop, user):
    folder = shop.root / ".claude/worktrees/red"
    shop.git("worktree", "add", "-b", "red", folder, "main")
    shop.agent(folder=folder).edits().commits().fails().says()
    shutil.rmtree(folder)
    assert user.take("red", "mend", *LATER) == resumed(shop.root)
    assert shop.repo.git("branch", "--show-current") == "red"


def test_codex_is_resumed_only_in_the_folder_to_which_it_returns(shop, user, home):
    (began := shop.root / "src").mkdir()
    header = codex_header(began, "thread-1", branch="work")
    write(home / ".codex/sessions/rollout-1.jsonl", header, codex_record(100))
    shop.save()
    assert user.take("work", "commit", *LATER) == f"codex\n{began}\nresume\nthread-1\n"
    began.rmdir()
    assert "codex" not in user.rows(*LATER)["work"]["command"].split()


def test_landed_work_is_pruned_only_once_its_session_has_left(shop, user):
    shop.agent(folder=shop.worktree("done")).edits().commits().passes().says()
    user.take("done", "land", *LATER)
    assert (dict(user.steps(*SOON))["done"], dict(user.steps(*LATER))["done"]) == ("wait", "prune")


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("agent", AGENT_NAMES)
def test_every_agent_gets_the_whole_id_as_text(repo, user, agent, shell):
    user.shell, session = shell, "a b'$(id)"
    program, folder, *words = user.paste(resume_command(agent, session, str(repo.root / ".git"))).splitlines()
    assert (program, folder) == (agent, str(repo.root / ".git")) and words[-1].endswith(session)
    assert resume_command(agent, "--dangerous", "/") is None
