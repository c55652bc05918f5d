"""What the tracker rules find, and what they keep quiet about."""

import os

import pytest

from support.trackers import BEADS, TASKMASTER, ago, alarms, bead, card, code, write_tags
from tipstaff.engine.check import check
from tipstaff.model.commit_subjects import SubjectSearch, delivers, without_mere_mentions
from tipstaff.model.times import parse_time
from tipstaff.records.work import load_work

MERGED = "merged-task-not-reconciled"


@pytest.mark.parametrize(
    ("subject", "names_it"),
    [
        ("chore: format README and add task-1", False),
        ("chore: tidy, and create follow-up issues task-2, task-1", False),
        ("File task-1: Search page", False),
        ("chore: start work on task-1", False),
        ("fix: crash (see task-1)", False),
        ("feat: add task-1", False),
        ("feat: add task-1 search page", True),
        ("feat: add rate-limit (task-1)", True),
        ("Add tests for the parser, task-1", True),
        ("Add tests (task-1)", True),
        ("task-1: add v2 of the page", True),
        ("Merge branch 'add-search/task-1'", True),
    ],
)
def test_filing_a_task_is_not_publishing_it(subject, names_it):
    assert ("task-1" in without_mere_mentions(subject)) == names_it


@pytest.mark.parametrize(
    ("subject", "title", "expected"),
    [
        ("feat: searching by name (w-1)", "Search page", True),
        ("feat: 検索画面を追加 (w-1)", "検索ページ", True),
        ("fix: add a login form (w-1)", "Add the search fix", False),
        ("feat: login (web-1)", "About web-1", False),
        ("Fix bug (w-1)", "Fix bug", True),
        ("fix: login (w-1)", "Fix bug", False),
        ("WIP search page (w-1)", "Search page", False),
        ("search page, phase 1 (w-1)", "Search page", False),
        ("search page, phase 1 (w-1)", "Search page: phase 1", True),
    ],
)
def test_a_subject_delivers_a_title(subject, title, expected):
    assert delivers(subject, "web-1", title) == expected


def test_a_subject_is_about_a_title_with_half_of_its_words():
    search = SubjectSearch(["dark mode colours", "dark magic", "toggle the dark modes", "fix: mode"])
    assert search.about("Implement dark mode toggle") == [0, 2]
    assert search.about("Dark") == search.about("Dark mode for settings, charts, tables and menus") == []


def test_a_commit_lands_a_task_only_if_it_passes_every_test(repo):
    rows = [bead(f"w-{name}") for name in ("done", "epic", "epic.1", "other", "reopened")]
    repo.write(BEADS, "".join([*rows, bead("w-young", created_at=ago(1))]))
    for name in ("task-1", "task-2"):
        repo.write(f"backlog/tasks/{name}.md", card(name, "To Do", f"created_date: {ago(100)}"))
    repo.commit(at=ago(9))
    for name in ("w-done", "w-epic", "w-young", "w-reopened", "task-1"):
        code(repo, f"feat: search page ({name})", 8)
    code(repo, "feat: login (w-other)", 8)
    repo.write("backlog/tasks/task-2.md", card("task-2", "To Do", f"created_date: {ago(100)}", "labels: []"))
    code(repo, "feat: search page (task-2)", 8)
    for status, days in (("closed", 7), ("open", 6)):
        rows[-1] = bead("w-reopened", status, days)
        repo.write(BEADS, "".join([*rows, bead("w-young", created_at=ago(1))]))
        repo.commit(at=ago(days))
    found = alarms(repo, MERGED)
    assert sorted(found) == ["task-1", "w-done"]
    assert found["w-done"].fix.startswith("bd close w-done") and not found["w-done"].licenses
    assert found["task-1"].fix.startswith("backlog task edit task-1 -s Done")


def test_one_commit_lands_each_task_that_it_names_and_is_about(repo):
    titles = {"w-1": "Cart totals", "w-2": "Invoice mail", "w-3": "Search page"}
    repo.write(BEADS, "".join(bead(name, title=title) for name, title in titles.items()))
    repo.commit(at=ago(9))
    code(repo, "feat: cart totals and invoice mail (w-1, w-2, w-3)", 8)
    code(repo, "chore: unclaim w-1, flag a search risk on w-3", 7)
    assert sorted(alarms(repo, MERGED)) == ["w-1", "w-2"]


def test_a_landed_branch_lands_its_task_unless_it_only_claimed_it_or_more_is_coming(repo):
    rows = [bead("w-1"), bead("w-2"), bead("w-3")]
    repo.write(BEADS, "".join(rows))
    repo.commit(at=ago(9))
    for branch in ("w-1", "w-2", "w-3", "w-3-more"):
        repo.git("switch", "--create", branch)
        if branch == "w-2":
            repo.write(BEADS, "".join([rows[0], bead("w-2", "in_progress", 8), rows[2]]))
            repo.commit(at=ago(8))
        else:
            code(repo, "Work", 8, f"{branch}.txt")
        repo.git("switch", "main")
        if branch != "w-3-more":
            repo.git("merge", "--no-ff", "--message", "Take it", branch)
    found = alarms(repo, MERGED)
    assert {name: finding.evidence["branches"] for name, finding in found.items()} == {"w-1": ["w-1"]}


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("feat: resolver (task 34.2)", "master/34.2"),
        ("Merge pull request #9 from acme/feature/task-34-2-x", "master/34.2"),
        ("Merge feat/task-34.2-x into develop", "master/34.2"),
        ("Merge branch 'task-34-3d-view'", "master/34"),
        ("Task #34: resolver", "master/34"),
        ("feat: the login form (task 1)", "web/1"),
        ("feat: web (task 1)", "web/1"),
        ("feat: something (task 1)", None),
        ("feat: task 34.7", None),
        ("feat: tasks 34-36", None),
        ("multitask 34", None),
    ],
)
def test_task_masters_tasks_are_named_by_number(repo, text, task):
    first = [{"id": 1, "title": "Schema"}, {"id": 34, "subtasks": [{"id": 2}]}]
    write_tags(repo, master=first, web=[{"id": 1, "title": "Login form"}])
    code(repo, text, 1)
    assert [t.id for t in load_work(repo.context()).tasks.values() if t.published_at] == [task] * bool(task)


def test_a_claim_lives_on_commits_about_its_title_and_closing_comes_first_once_they_stop(repo):
    titles = {"w-1": "Dark mode toggle", "w-2": "Export to CSV", "w-3": "Rate limits", "w-4": "Audit log"}
    repo.write(BEADS, "".join(bead(name, "in_progress", title=title) for name, title in titles.items()))
    repo.commit(at=ago(10))
    code(repo, "feat: CSV export", 9)
    repo.write(".beads/notes", "")
    repo.commit("Plan the rate limits", at=ago(1))
    code(repo, "Audit the login", 1)
    repo.git("switch", "--create", "theme")
    code(repo, "feat: colours for dark mode", 1)
    repo.git("switch", "main")
    assert {name: finding.fix.split()[1] for name, finding in alarms(repo, "abandoned-claim").items()} == {
        "w-2": "close",
        "w-3": "update",
        "w-4": "update",
    }


def test_neither_a_parent_nor_a_copy_repeats_a_finding(repo):
    stale = {"title": "Queue", "status": "in-progress", "updatedAt": ago(9), "dependencies": [9]}
    tasks = [{"id": 1, **stale, "dependencies": [], "subtasks": [{"id": 1, **stale}]}]
    write_tags(repo, master=tasks, copy=tasks, other=[{"id": 1, **stale, "title": "Login"}])
    for rule in ("abandoned-claim", "missing-dependency"):
        found = alarms(repo, rule)
        assert sorted(found) == ["master/1.1", "other/1"]
        assert found["master/1.1"].evidence["copies"] == ["copy/1.1"]


def test_a_claim_on_a_branch_counts_and_lives_as_long_as_the_branch_does(repo):
    for number in range(1, 5):
        repo.write(f"backlog/tasks/task-{number}.md", card(f"task-{number}"))
    repo.commit(at=ago(20))
    for number in range(1, 5):
        repo.git("switch", "--create", f"agent-{number}", "main")
        repo.write(f"backlog/tasks/task-{number}.md", card(f"task-{number}", "In Progress"))
        repo.commit("Begin", at=ago(10))
        if number == 2:
            code(repo, "More", 1)
        if number == 3:
            repo.write("backlog/tasks/task-3.md", card("task-3", "Done"))
            repo.commit("Finish", at=ago(9))
    repo.git("switch", "main")
    repo.write("backlog/tasks/task-4.md", card("task-4", "To Do", "labels: [again]"))
    repo.commit("Hand it back", at=ago(5))
    for _ in ("cold", "warm"):
        (finding,) = alarms(repo, "abandoned-claim").values()
        assert (finding.subject, finding.evidence["made_on"]) == ("task-1", "agent-1")


def test_a_claim_in_a_worktree_counts_until_a_file_there_is_edited(repo, tmp_path):
    repo.write(BEADS, bead("w-1", days=20))
    repo.commit(at=ago(20))
    repo.git("worktree", "add", "--detach", tmp_path / "desk")
    (tmp_path / "desk" / BEADS).write_text(bead("w-1", "in_progress", assignee="agent-3"))
    assert "desk, held by agent-3" in alarms(repo, "abandoned-claim")["w-1"].message
    (tmp_path / "desk/new.txt").touch()
    os.utime(tmp_path / "desk/new.txt", (parse_time(ago(1)).timestamp(),) * 2)
    assert not alarms(repo, "abandoned-claim")


def test_reviews_with_nobody_behind_them_make_one_warning(repo):
    tasks = [{"id": n, "title": f"T{n}", "status": "review", "updatedAt": ago(n)} for n in range(1, 6)]
    write_tags(repo, master=tasks, copy=tasks)
    (finding,) = alarms(repo, "stuck-reviewing").values()
    assert (finding.level, finding.subject, finding.licenses) == ("WARN", TASKMASTER, ())
    assert finding.evidence["tasks"] == ["master/5", "master/4"]


def test_an_epic_that_waits_for_its_own_child_is_a_cycle_where_children_wait_for_parents(repo):
    rows = [
        bead("w-1", links=["blocks:w-2"]), bead("w-2", links=["parent-child:w-1"]),
        bead("w-3", links=["waits-for:w-3.1.1"]), bead("w-3.1"), bead("w-3.1.1"),
        bead("w-4", links=["blocks:w-4.1"]), bead("w-4.1", "closed"),
        bead("w-5"), bead("w-5.1", links=["blocks:w-5.2"]), bead("w-5.2"),
    ]  # fmt: skip
    repo.write(BEADS, "".join(rows))
    repo.write("backlog/tasks/task-1.md", card("task-1", "To Do", "dependencies: [task-1.1]"))
    repo.write("backlog/tasks/task-1.1.md", card("task-1.1"))
    found = alarms(repo, "dependency-cycle")
    assert sorted(found) == ["w-1", "w-3"]
    assert "w-2 cannot start while its parent w-1 is blocked" in found["w-1"].message


def test_a_tracker_is_not_left_behind_while_a_branch_or_an_edit_keeps_it(repo):
    repo.policy("judgement: {left_behind_commits: 2}")
    repo.write(BEADS, bead("w-1", "in_progress", 50))
    repo.commit(at=ago(50))
    code(repo, "One", 2)
    code(repo, "Two", 1)
    assert (list(alarms(repo, "tracker-left-behind")), alarms(repo, "abandoned-claim")) == ([BEADS], {})
    repo.write(BEADS, bead("w-1", "in_progress", 50) + bead("w-2", days=50))
    assert (alarms(repo, "tracker-left-behind"), list(alarms(repo, "abandoned-claim"))) == ({}, ["w-1"])
    repo.git("switch", "--create", "side")
    repo.commit(at=ago(1))
    repo.git("switch", "main")
    assert not alarms(repo, "tracker-left-behind")


def test_turning_that_rule_off_brings_the_claims_back(repo):
    repo.policy(
        "{judgement: {left_behind_commits: 0}, rules: {tipstaff.tracker-left-behind: {enabled: false}}}"
    )
    repo.write(BEADS, bead("w-1", "in_progress", 50))
    repo.commit(at=ago(50))
    assert list(alarms(repo, "abandoned-claim")) == ["w-1"]


_VERSIONS = {
    BEADS: (bead("w-1"), bead("w-1", "closed", 5)),
    "backlog/tasks/task-1.md": tuple(
        card("task-1", status, f"updated_date: {ago(days)}") for status, days in (("To Do", 10), ("Done", 5))
    ),
    TASKMASTER: tuple(
        f'{{"tasks": [{{"id": 1, "title": "T", {fields}}}]}}'
        for fields in ('"status": "pending"', f'"status": "done", "updatedAt": "{ago(5)}"')
    ),
}


def test_an_older_copy_is_found_in_every_tracker_committed_or_not(repo):
    for version in (0, 1, 0):
        repo.commit()
        for path, versions in _VERSIONS.items():
            repo.write(path, versions[version])
    assert [f.message[:11] for f in alarms(repo, "task-overwritten").values()] == ["this change"] * 3
    culprit = repo.commit()
    for _ in ("cold", "warm"):
        found = alarms(repo, "task-overwritten")
        assert {path: finding.evidence["reopened"] for path, finding in found.items()} == {
            BEADS: ["w-1"],
            "backlog": ["task-1"],
            TASKMASTER: ["master/1"],
        }
        assert all(finding.message.startswith(culprit[:8]) for finding in found.values())


@pytest.mark.parametrize(
    ("subject", "before", "after"),
    [
        ("Reopen it", bead("w-1", "closed", 5), bead("w-1", "open", 4)),
        ('Revert "Close it"', bead("w-1", "closed", 5), bead("w-1")),
        ("Revert the tracker", bead("w-1", "closed", 5), bead("w-1")),
        ("Tracker: revert abc1234", bead("w-1", "closed", 5), bead("w-1")),
        ("Migrate", bead("w-1", "open", 5), bead("w-1")),
        ("Renumber", bead("w-1", "closed", 5), bead("w-1", title="Login", created_at=ago(50))),
    ],
    ids=["reopened", "reverted", "in its own words", "by id", "time alone", "another task"],
)
def test_what_is_no_overwrite(repo, subject, before, after):
    for content, message in ((before, "Before"), (after, subject)):
        repo.write(BEADS, content)
        repo.commit(message)
    assert not alarms(repo, "task-overwritten")


@pytest.mark.parametrize(
    ("option", "skipped"),
    [
        ("--depth=1", {"task_overwritten", "tracker_left_behind"}),
        ("--filter=blob:none", {"task_overwritten", "branch_claims_unseen"}),
    ],
)
def test_a_clone_without_the_history_says_what_it_could_not_check(repo, tmp_path, option, skipped):
    for branch, status, days in (("main", "blocked", 60), ("main", "open", 50), ("side", "in_progress", 40)):
        repo.git("checkout", "-B", branch)
        repo.write(BEADS, bead("w-1", status, days))
        repo.commit(at=ago(days))
    repo.git("switch", "main")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", option, f"file://{repo.root}", tmp_path / "clone")
    rules = ["task-overwritten", "tracker-left-behind", "abandoned-claim"]
    findings = check(type(repo)(tmp_path / "clone").context(), rules).findings
    assert {finding.kind for finding in findings if finding.level not in ("OK", "INFO")} == skipped


def test_act_runs_the_rule_that_licenses_completing_a_task(repo):
    assert "tipstaff.merged-task-not-reconciled@1" in {
        finding.rule for finding in check(repo.context(), to_act=True).findings
    }
