"""The records that a hook usually needs. `watch` imports all of them."""

from typing import Any

from tipstaff.records.files import load_files
from tipstaff.records.judge_problems import load_judge_problems
from tipstaff.records.knowledge import load_knowledge
from tipstaff.records.outdated_trackers import load_overwrites
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Record

TREE_RECORDS: dict[str, Record[Any]] = {
    "now": Record(lambda context: context.now),
    "policy": Record(lambda context: context.policy),
    "files": load_files,
    "judge_problems": load_judge_problems,
    "knowledge": load_knowledge,
    "overwrites": load_overwrites,
    "work": load_work,
}
