"""One reading of a revert's words, and what each of its users makes of it."""

import pytest

from support.trackers import BEADS, bead
from tipstaff.git.reverts import read_revert
from tipstaff.records.history import trunk_subjects
from tipstaff.records.tasks import task_index


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ('Revert "Add a cache (#3)" (#4)', (True, True, True, "Add a cache")),
        ("revert(cache)!: Add a cache", (True, True, True, "Add a cache")),
        ("revert-3-cache", (True, True, True, "")),
        ("Revert the tracker", (False, True, False, "")),
        ("bd-7: revert abc1234", (True, False, False, "")),
        ("Add an undo button", (False, False, False, "")),
        ("Roll back the cache", (False, False, False, "")),
        ("Add a backlog", None),
    ],
)
def test_what_a_subject_says(subject, expected):
    it = read_revert(subject)
    assert (it and (it.is_sure, it.leads, it.repeats, it.subject)) == expected


@pytest.mark.parametrize(
    ("subjects", "standing"),
    [
        (["Add (#3)", 'Revert "Add" (#4)'], []),
        (["Add (#3)", 'Revert "Add (#3)" (#4)', 'Revert "Revert "Add (#3)"" (#5)'], ["Add (#3)"]),
        (["Add", 'Revert "Add"', "Add"], ["Add"]),
        (["bd-7: revert abc1234", "Add an undo button"], ["Add an undo button", "bd-7: revert abc1234"]),
    ],
)
def test_a_revert_and_what_it_quotes_do_not_stand_on_the_trunk(repo, subjects, standing):
    for subject in subjects:
        repo.commit(subject)
    assert [subject for _, _, subject in trunk_subjects(repo.context())] == standing


def test_a_task_whose_work_is_a_revert_is_still_named(repo):
    repo.write(BEADS, bead("bd-7"))
    index = task_index(repo.context())
    assert index.of_title("bd-7: revert abc1234") == "bd-7"
    assert index.of_title("revert!: Add a cache (bd-7)") is None
