from datetime import UTC, datetime

import pytest
from hypothesis import given, strategies as st

from tipstaff.model.work import PullRequest, Task
from tipstaff.records.pull_ownership import assign_owner
from tipstaff.records.task_index import TaskIndex

ONE, TWIN, OTHER = (f"task_{digits.ljust(32, '0')}" for digits in ("3b44296daa", "3b44296dbb", "77aa0102"))
IDS = [ONE, TWIN, OTHER, "bd-7v", "bd-7vk", "bd-7vk.1", "BACK-22", "BACK-222.1", "docs", "12"]
INDEX = TaskIndex({name: Task(name, "ledger", "open") for name in IDS})


def owned(title="Work", branch="work", body="", fork=False):
    opened = datetime(2026, 1, 1, tzinfo=UTC)
    pull = PullRequest(
        number=1, source="ledger", title=title, branch=branch, body=body, fork=fork, opened_at=opened
    )
    assign_owner(pull, INDEX)
    return pull


@pytest.mark.parametrize(
    ("fields", "owner"),
    [
        ({"title": f"Fix it ({ONE})"}, ONE),
        ({"title": "fix(bd-7vk): it"}, "bd-7vk"),
        ({"title": "back-222.1 - Title"}, "BACK-222.1"),
        ({"title": "Finish bd-7v."}, "bd-7v"),
        ({"title": "[docs] Say more"}, "docs"),
        ({"branch": "x/bd-7vk@abc"}, "bd-7vk"),
        ({"branch": "x/bd-7vk.1"}, "bd-7vk.1"),
        ({"branch": "tasks/back-22-slug"}, "BACK-22"),
        ({"branch": "agent/task_77aa0102-retry"}, OTHER),
        ({"branch": "agent/77AA0102"}, OTHER),
        ({"title": ONE, "branch": "task_3b44296daa", "body": f"Task: {ONE}"}, ONE),
        ({"title": "bd-7vkx, BACK-222, bd-7vk.2"}, None),
        ({"title": "bd-7vk_followup"}, None),
        ({"title": "bd-7vk-followup"}, None),
        ({"title": "after_bd-7vk"}, None),
        ({"title": "task_77aa0102_followup"}, None),
        ({"title": "bd-7vk_followup", "branch": "agent/bd-7vk_followup"}, None),
        ({"title": "_bd-7vk_: it"}, "bd-7vk"),
        ({"title": "bd-7vk-login", "branch": "bd-7vk-login"}, "bd-7vk"),
        ({"branch": "agent/bd-7vk_login"}, "bd-7vk"),
        ({"title": "Update docs for 12 pages"}, None),
        ({"branch": "agent/task_77aa010"}, None),
        ({"title": f'Revert "Fix it ({ONE})"'}, None),
        ({"title": ONE, "fork": True}, None),
    ],
)
def test_titles_and_branches(fields, owner):
    pull = owned(**fields)
    assert (pull.task, pull.conflict) == (owner, ())


@pytest.mark.parametrize(
    "body",
    [
        "Task: {}",
        "\ufefftask id:{}\r\nMore",
        "Intro\n\n- **Task:** `{}`",
        "**Task ID**: [{}](https://example.com/1)",
        "1. _Task_: {}.",
        "## Task:\n\n{}",
        "| Task | {} |",
        "<b>Task:</b> <code>{}</code>",
        "Task: {} (needs bd-7v)\nDepends on bd-7vk",
        "```\nTask: bd-7v\n```\nTask: {}",
    ],
)
def test_a_field_declares_however_it_is_dressed(body):
    assert owned(body=body.format(OTHER)).task == OTHER


@pytest.mark.parametrize(
    "body",
    [
        "Found while investigating {}",
        "Depends on task: {}",
        "Parent task: {}",
        "Subtask: {}",
        "> Task: {}",
        "> Quoted\nTask: {}",
        "```\nTask: {}\n```",
        "~~~text\nTask: {}",
        "Log:\n\n    Task: {}",
        "<!--\nTask: {}\n-->",
        "Task: look into why {} fails",
    ],
)
def test_any_other_mention_is_context(body):
    assert owned(body=body.format(OTHER)).task is None
    assert owned(branch="bd-7v", body=body.format(OTHER)).task == "bd-7v"


@pytest.mark.parametrize(
    "fields",
    [
        {"title": "bd-7v", "branch": "bd-7vk"},
        {"title": "bd-7v and bd-7vk"},
        {"branch": "bd-7v", "body": "Task: bd-7vk"},
        {"body": "Task: bd-7v\nTask ID: bd-7vk"},
        {"branch": "agent/task_3b44296d"},
        {"branch": "bd-7v", "body": "Task: task_deadbeef"},
    ],
)
def test_a_conflict_gives_no_owner(fields):
    pull = owned(**fields)
    assert pull.task is None
    assert len(pull.conflict) == 2


def test_only_a_whole_id_is_full():
    assert (owned(title=OTHER).full_id, owned(title=OTHER[:13]).full_id) == (True, False)


PIECES = st.sampled_from(
    [*IDS, "Task:", "Task ID", "\n", "\r", "```", "> ", "**", "[", "](", "<!--", " ", "İ", "|"]
)
TEXT = st.lists(PIECES | st.text(max_size=4), max_size=14).map("".join)


@given(TEXT, TEXT, TEXT)
def test_any_text_gives_a_known_owner_or_none(title, branch, body):
    pull = owned(title, branch, body)
    assert pull.task in (None, *IDS)
    assert not (pull.task and pull.conflict)


@given(TEXT)
def test_nothing_in_a_code_block_or_a_quotation_declares(text):
    lines = text.replace("\r", "\n").split("\n")
    for body in ("\n".join(["~" * 20, *lines, "~" * 20]), "\n".join(f"> {line}" for line in lines)):
        pull = owned(branch="bd-7v", body=body)
        assert (pull.task, pull.conflict) == ("bd-7v", ())


@pytest.mark.parametrize("piece", ["[", "<b ", "*", "> ", "<!--", "<pre", "task ", "a-", "0", "[a](", "- "])
def test_a_huge_text_is_got_through(piece):
    huge = "task #1 >\n" + piece * 100_000
    assert owned(huge, huge, huge).task is None
