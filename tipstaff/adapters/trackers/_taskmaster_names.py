"""How commits and branches name Task Master's tasks."""

import re
from collections.abc import Iterator
from functools import cached_property

from tipstaff.adapters.source import TextKind
from tipstaff.model.work import Task

_WITH_TAG = r"(?:^|[/\s'])tm/(\S+)/task-(\d+)(?:[-.](\d+))?(?![A-Za-z0-9])"
_WITHOUT_TAG = r"(?i)(?<![^\W_])(?:sub)?task([-_/]| +#?|#)?(\d++)(?:([-._])(\d++))?(?![^\W_]|\.\d)"


class TaskNames:
    def __init__(self, tasks: list[Task]) -> None:
        self._tasks = tasks

    @cached_property
    def _by_number(self) -> dict[str, list[Task]]:
        """One number may stand in several tags."""
        found: dict[str, list[Task]] = {}
        for task in self._tasks:
            found.setdefault(task.id.rpartition("/")[2], []).append(task)
        return found

    def declared(self, text: str, place: TextKind) -> Iterator[str]:
        text = text[:1000]
        if place == "body" or "task" not in text.lower():
            return
        if tagged := re.findall(_WITH_TAG, text):
            # `tm/api/task-1-2-slug` is api/1.2, unless there is none and the 2 begins the slug.
            for tag, task, subtask in tagged:
                ids = (
                    t.id for number in (f"{task}.{subtask}", task) for t in self._by_number.get(number, ())
                )
                yield from [task_id for task_id in ids if task_id.rpartition("/")[0] == tag][:1]
            return
        for gap, task, joint, subtask in re.findall(_WITHOUT_TAG, text):
            if joint == "-" and gap.startswith(" "):
                continue  # `task 1-5` is a range
            task = task.lstrip("0")
            candidates = self._by_number.get(f"{task}.{subtask}", [])
            if not candidates and joint != ".":
                candidates = self._by_number.get(task, [])
            if meant := _meant(candidates, text):
                yield meant.id


def _meant(candidates: list[Task], text: str) -> Task | None:
    """Among tags: the one that the text names, else the one whose title fits it best. A tie names none."""
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    # Imported here, since no hook reads a subject.
    from tipstaff.model.commit_subjects import key_words

    words, names = key_words(text), set(re.findall(r"[\w.-]+", text))

    def fit(task: Task) -> tuple[bool, int]:
        return task.id.rpartition("/")[0] in names, len(words & key_words(task.title))

    best = max(map(fit, candidates))
    fitting = [task for task in candidates if fit(task) == best]
    are_copies = bool(fitting[0].title) and len({task.title for task in fitting}) == 1
    return fitting[0] if len(fitting) == 1 or are_copies else None
