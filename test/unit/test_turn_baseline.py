"""`verify.on_stop` blames an agent for what it broke, and not for what was red before."""

import pytest

from support.tested_turns import CHECK, Turns, runs, set_up
from tipstaff.guard.turns.decision import Baseline, Facts, Failures, Move, next_move
from tipstaff.verify.results import read_results

HARMLESS, BREAK = "echo x >>notes", "echo bad >>src/a"
SILENT = 'echo "$PWD" >>{runs}; ! grep -q bad src/*'
NEEDS_MODULES = "test -e node_modules/lib/index.js || exit 1\n"


def verdict(agent):
    sent, told = agent.end()
    assert bool(sent) != ("as they did before" in told), told
    return "blamed" if sent else "excused"


@pytest.mark.parametrize("check", [CHECK, SILENT])
@pytest.mark.parametrize("red", ["committed", "edited", "untracked"])
def test_what_was_red_before_is_excused_in_this_turn_and_the_next(repo, home, check, red):
    set_up(repo, check)
    repo.write("src/new" if red == "untracked" else "src/b", "bad")
    if red == "committed":
        repo.commit()
    agent = Turns(repo.root, home)
    for _ in range(2):
        agent.run(HARMLESS)
        assert verdict(agent) == "excused"
        agent.prompt()

    assert len({*runs(repo)} - {str(repo.root)}) == 1
    assert len(read_results(repo.context())) == 2


def test_the_earlier_files_are_tested_as_they_were_and_not_as_committed(repo, home):
    set_up(repo, "test -x tool && test -L link && ! test -e gone || exit 1\n" + SILENT)
    repo.write("src/a", "bad")
    repo.write("gone", "")
    repo.commit()
    repo.write("src/a", "mended")
    repo.write("tool", "").chmod(0o755)
    (repo.root / "link").symlink_to("src")
    (repo.root / "gone").unlink()
    agent = Turns(repo.root, home)
    agent.run(BREAK)

    assert "They passed before" in agent.end()[0]


@pytest.mark.parametrize("before, expected", [("good", "blamed"), ("bad", "excused")])
def test_a_recorded_result_spares_the_throwaway_checkout(repo, home, before, expected):
    set_up(repo, SILENT)
    repo.write("src/b", before)
    repo.run("verify")
    agent = Turns(repo.root, home)
    agent.run(BREAK)

    assert (verdict(agent), {*runs(repo)}) == (expected, {str(repo.root)})


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_turn_that_breaks_more_hears_of_it_until_only_the_old_failures_are_left(repo, home, is_recorded):
    set_up(repo)
    repo.write("src/b", "bad")
    if is_recorded:
        repo.run("verify")
    agent = Turns(repo.root, home)
    agent.run(BREAK)

    assert "Some failed before your changes too" in agent.end()[0]
    agent.run("echo mended >src/a")
    assert verdict(agent) == "excused"


@pytest.mark.parametrize(
    "before, change, expected", [("good", BREAK, "blamed"), ("bad", HARMLESS, "excused")]
)
def test_a_checkout_that_is_red_for_lack_of_ignored_files_proves_nothing(
    repo, home, before, change, expected
):
    repo.write(".gitignore", "node_modules/\n")
    module = repo.write("node_modules/lib/index.js", "")
    set_up(repo, NEEDS_MODULES + "echo used >>node_modules/lib/index.js\n" + SILENT)
    repo.write("src/b", before)
    agent = Turns(repo.root, home)
    agent.run(change)

    assert verdict(agent) == expected
    assert len(module.read_text().split()) == runs(repo).count(str(repo.root))


def test_ignored_files_that_are_too_large_to_copy_excuse_nothing(repo, home):
    repo.write(".gitignore", "node_modules/\n")
    with repo.write("node_modules/lib/index.js", "").open("wb") as sparse:
        sparse.truncate(3 * 2**30)
    set_up(repo, NEEDS_MODULES + SILENT)
    agent = Turns(repo.root, home)
    agent.run(BREAK)

    assert "is not known" in agent.end()[0]


def test_a_branch_that_was_red_when_the_agent_switched_to_it_is_excused(repo, home):
    set_up(repo)
    repo.git("switch", "-qc", "red")
    repo.write("src/b", "bad")
    repo.commit()
    repo.git("switch", "-q", "main")
    agent = Turns(repo.root, home)
    agent.run(f"git switch -q red; {HARMLESS}")

    assert verdict(agent) == "excused"


def test_a_red_that_the_agent_left_stays_its_own_but_not_another_sessions(repo, home):
    set_up(repo)
    agent = Turns(repo.root, home)
    agent.run(BREAK)
    agent.end()
    agent.end()
    repo.write("notes", "the person's")
    repo.git("switch", "-qc", "topic")
    agent.prompt()
    agent.run(HARMLESS)
    assert verdict(agent) == "blamed"

    other = Turns(repo.root, home)
    other.run(HARMLESS)
    assert verdict(other) == "excused"


@pytest.mark.parametrize(
    "before, now, move",
    [
        ("", "", Move.EXCUSE),
        ("FAILED t.py::a\nFAILED t.py::b", "FAILED t.py::b", Move.EXCUSE),
        ("FAILED t.py::a", "FAILED t.py::b", Move.SEND_BACK),
        ("FAILED t.py::a\n= 1 failed in 1s =", "= 1 error in 1s =", Move.SEND_BACK),
        ("= 2 failed, 9 passed in 1s =", "= 2 failed, 10 passed in 3s =", Move.EXCUSE),
        ("= 2 failed, 9 passed in 1s =", "= 2 failed, 8 passed, 1 error in 1s =", Move.SEND_BACK),
        ("add: FAIL", "add: FAIL\nsub: FAIL", Move.SEND_BACK),
    ],
)
def test_two_red_outputs_are_compared_by_names_and_counts(before, now, move):
    baseline = Baseline(True, Failures.in_output(before))

    assert next_move(Facts(outcome="failed", failures=Failures.in_output(now), baseline=baseline)) == move
