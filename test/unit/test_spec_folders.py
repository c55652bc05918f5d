import pytest

from support.github import GitHub
from support.trackers import BEADS, ago, alarms, bead, code
from tipstaff.adapters.trackers.specs import parse_boxes
from tipstaff.model.times import format_time
from tipstaff.records.tasks import task_index
from tipstaff.records.work import load_work, work_or_empty

LIST = """\
# Tasks
- [x] T001 [P] [US1] Set up
- [X] **T002**: Schema
  - [-] 2.1 Begun
\t- [~] No id
* [ ] T001 Repeats an id
1. [ ]* 3. Optional
   - [ ] Below it
- [x](https://example.com) is a link
```md
- [ ] T009 An example
```
<!--
- [ ] T010 Left out
-->
"""


@pytest.mark.parametrize(
    "saved", [LIST.encode(), LIST.replace("\n", "\r\n").encode("utf-8-sig"), LIST.encode("utf-16")], ids=len
)
def test_boxes(saved):
    assert [(b.name, b.title, b.ticked, b.optional, b.line, b.within) for b in parse_boxes(saved)] == [
        ("T001", "Set up", True, False, 2, None),
        ("T002", "Schema", True, False, 3, None),
        ("2.1", "Begun", False, False, 4, "T002"),
        ("box-4", "No id", False, False, 5, "2.1"),
        ("box-5", "Repeats an id", False, False, 6, None),
        ("3", "Optional", False, True, 7, None),
        ("box-7", "Below it", False, True, 8, "3"),
    ]


def test_a_spec_is_a_task_and_its_boxes_are_subtasks(repo):
    repo.write("specs/001-search/tasks.md", "- [x] T001 A\n- [-] T002 B\n")
    repo.write("specs/api/tasks.md", "- [ ] not spec-kit's\n")
    repo.write(".specify/specs/002-login/spec.md", "No list yet.")
    repo.write(".kiro/specs/export/tasks.md", "- [x] 1. A\n- [ ]* 2. B\n")
    repo.write("openspec/changes/add-cache/tasks.md", "- [ ] 1.1 A\n")
    repo.write("openspec/changes/archive/2026-01-01-add-cache/tasks.md", "")
    repo.write("openspec/changes/archive/2026-01-02-add-logs/tasks.md", "- [ ] 1.1 A\n")
    repo.commit(at=ago(40))
    tasks = load_work(repo.context()).tasks
    assert {task.id: task.state for task in tasks.values()} == {
        "001-search": "open", "001-search/T001": "completed", "001-search/T002": "open", "002-login": "open",
        "export": "completed", "export/1": "completed", "export/2": "cancelled",
        "add-cache": "open", "add-cache/1.1": "open", "2026-01-01-add-cache": "completed",
        "add-logs": "completed", "add-logs/1.1": "cancelled",
    }  # fmt: skip
    assert {(format_time(task.updated_at), task.time_source) for task in tasks.values()} == {(ago(40), "git")}
    assert tasks["001-search/T002"].parent == "001-search"
    assert not work_or_empty(repo.context("watch")).tasks


def test_a_list_that_cannot_be_read_is_reported(repo):
    repo.write("specs/001-search/tasks.md", b"# Tasks\n- [x] T001 Caf\xe9\n")
    assert "tasks.md:2: byte 0xe9" in alarms(repo, "unreadable-task")["specs/001-search/tasks.md"].message


def test_a_spec_is_named_by_its_folder_unless_a_task_is_named_too(repo):
    for name in ("add-cache", "add-cache-limits", "auth"):
        repo.write(f"openspec/changes/{name}/tasks.md", "- [ ] 1 A\n")
    repo.write(BEADS, bead("w-1"))
    index = task_index(repo.context())
    branches = {
        "feat/add-cache": "add-cache", "me-add-cache-limits-v2": "add-cache-limits", "add-caches": None,
        "feat/auth": "auth", "auth-fix": None, "w-1-add-cache": "w-1",
    }  # fmt: skip
    assert {name: index.of_branch(name) for name in branches} == branches
    assert (index.of_title("feat(auth): tokens"), index.of_title("Mend auth")) == ("auth", None)


def test_a_later_edit_does_not_hide_that_a_change_was_finished(repo):
    path = "openspec/changes/add-cache/tasks.md"
    for content, days in (("- [ ] A", 30), ("- [x] A", 20), ("- [x] A, reworded", 1)):
        repo.write(path, content)
        code(repo, "feat: add-cache", days)
    assert alarms(repo, "finished-spec-not-archived")["add-cache"].evidence["since"] == ago(20)


def test_specs_leave_a_forges_issues_and_their_pull_requests_alone(repo, monkeypatch):
    repo.write("specs/001-search/tasks.md", "- [ ] T001 A\n")
    with GitHub() as github:
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        repo.git("remote", "add", "origin", github.remote)
        github.issue()
        github.pull(body="Fixes #1", branch="001-search")
        github.merge(github.pull(branch="001-search"), ago(1))
        work = load_work(repo.context())
        assert [pull.task for pull in work.pull_requests] == ["#1", "001-search"]
        assert not alarms(repo, "merged-task-not-reconciled")
