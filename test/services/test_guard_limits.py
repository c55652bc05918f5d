"""Budgets and refusals inside the real programs: what the agent can still do, and what the person is told."""

import pytest

from support.agent_programs import MODELS, run_agent
from support.scripted_model import ScriptedModel, shell
from tipstaff.store.guard_records import recorded_spend
from tipstaff.store.opening import open_store

# Claude Code prints a hook's message only in its stream. The others would not let git write.
OPTIONS = {
    "claude": ["--output-format", "stream-json", "--verbose"],
    "codex": ["--add-dir", ".git"],
    "gemini": ["--approval-mode", "yolo"],
}


def guarded(repo, agent, **budgets):
    """A reply of 1,000 tokens of input costs 10 cents."""
    repo.policy(f"prices: {{{MODELS[agent]}: {{input: 100, output: 0}}}}\nbudgets: {budgets}\n")
    repo.run("hooks", "install", f"--{agent}", expect=0)
    repo.commit()


def play(agent, repo, home, script, *options):
    with ScriptedModel(script) as model:
        done = run_agent(agent, model, repo.root, home, *OPTIONS[agent], *options)
    assert done.returncode == 0, done.stderr
    return model, done.stdout + done.stderr


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_after_two_replies_of_refused_calls_the_agent_can_still_save(repo, home, agent):
    guarded(repo, agent, session_usd=1)
    repo.write("work", "done")
    three_calls = ("touch a", "touch b", "touch c")
    script = [
        *(shell("ls", input=8500), shell("ls .", input=10), shell("ls ..", input=2000), shell("pwd")),
        *(shell(*three_calls), shell(*three_calls)),
        shell("git add work && git -c user.name=A -c user.email=a@example.com commit -m saved"),
        "Saved.",
    ]

    model, shown = play(agent, repo, home, script)

    assert "saved" in repo.git("log", "-1", "--format=%s") and not (repo.root / "a").exists()
    assert "For more, raise budgets.session_usd" in shown and "To go on, raise budgets.session_usd" in shown
    assert "session_usd" not in model.heard


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_the_third_refused_reply_ends_the_session_and_says_how_to_go_on(repo, home, agent):
    guarded(repo, agent, session_usd=1)
    script = [
        shell("ls", input=20_000),
        shell("pwd"),
        *(shell(f"touch a{it}", f"touch b{it}") for it in range(5)),
    ]

    model, shown = play(agent, repo, home, script)

    assert ["touch a2" in model.heard, "touch a1" in model.heard] == [False, True]
    assert "To go on, raise budgets.session_usd" in shown and "session_usd" not in model.heard
    again = ["--continue"] if agent == "claude" else ["--resume", "latest"]
    play(agent, repo, home, [shell("touch c"), shell("git branch saved"), "Done."], *again)
    assert repo.git("branch", "--list", "saved") and not (repo.root / "c").exists()


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_each_branch_pays_for_the_replies_that_were_made_on_it(repo, home, agent):
    guarded(repo, agent, task_usd=1)
    script = [
        shell("sleep 1.1", input=50_000),
        # Claude Code takes a moment to notice the new branch.
        shell("git switch --create work && sleep 3", input=0),
        *(shell(f"touch work-{it}", input=3000) for it in range(5)),
    ]

    play(agent, repo, home, script)

    assert len(list(repo.root.glob("work-*"))) in (3, 4)
    with open_store(repo.context()) as store:
        assert sum(it.usd for it in recorded_spend(store) if it.branch == "main") == pytest.approx(
            5, abs=0.01
        )
