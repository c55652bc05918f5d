"""Real output of test runners and task runners is read as red or green, with and without its exit code."""

import tomllib
from pathlib import Path

import pytest

from support.steps import run
from tipstaff.sessions import marks

RUNS = tomllib.loads(Path(__file__).with_name("runner_output.toml").read_text(encoding="utf-8"))["run"]
for_each_run = pytest.mark.parametrize("sample", RUNS, ids=[f"{it['command']}: {it['case']}" for it in RUNS])


def colour_of(step):
    return {marks.RED, marks.GREEN} & {*step.marks}


@for_each_run
def test_it_agrees_with_the_exit_code(sample):
    step = run(sample["command"], "\n".join(sample["lines"]), sample["fails"])
    assert colour_of(step) == {marks.RED if sample["fails"] else marks.GREEN}


@for_each_run
def test_a_pipe_hides_no_failed_test(sample):
    step = run(f"{sample['command']} 2>&1 | tail -50", "\r\n".join(sample["lines"]))
    is_red = sample["fails"] and not sample.get("pipe_hides_it")
    assert colour_of(step) == {marks.RED if is_red else marks.GREEN}


@pytest.mark.parametrize(
    "output",
    [
        "FAIL\texample.com/a [build failed]",
        "FAIL ./b.test.js",
        " FAIL  b.test.js [ b.test.js ]",
        "(fail) (unnamed)",
    ],
)
def test_what_did_not_load_is_red_and_names_no_test(output):
    step = run("make test | tail", output)
    assert marks.RED in step.marks and not step.failing_tests
