"""Finds the known tasks that a title, a branch or a field declares. Ids match whole, in any case."""

import os
import re
from collections.abc import Sequence
from functools import cache, cached_property

from msgspec import Struct

from tipstaff.adapters.source import Spelling, TextKind
from tipstaff.git.reverts import read_revert
from tipstaff.model.work import Task

_SHORTEST_PREFIX = 8
_LONGEST_TEXT = 1000
# Compiled when first used: `watch` imports this module, and never matches a text.
_compiled = cache(re.compile)
_BETWEEN = r"(?:[ ,&+/()\[\]]|and)+"
_WORD = r"[^\W_]+"
_PREFIX = r"[A-Za-z]+"
_HEX = rf"[0-9a-f]{{{_SHORTEST_PREFIX},}}"
_HEX_TAIL = rf"(?<![^\W_])[0-9a-f]{{{_SHORTEST_PREFIX},}}(?:-[0-9a-f]{{4,}})*$"


class Mention(Struct, frozen=True):
    text: str
    tasks: tuple[str, ...]
    """Several for an ambiguous prefix, and none for what has the form of an id but is not known."""
    full: bool = True


class TaskIndex:
    def __init__(
        self,
        tasks: dict[str, Task],
        spellings: Sequence[Spelling] = (),
        without_plain_ids: Sequence[str] = (),
        without_statuses: Sequence[str] = (),
    ) -> None:
        """Indexes the tasks.

        The bare ids of the sources `without_plain_ids` declare nothing outside a `Task:` field. The tasks of
        those `without_statuses` are specs, which count only where no other task is named.
        """
        self.tasks = tasks
        self._spellings = spellings
        self._without_plain_ids = without_plain_ids
        self._without_statuses = without_statuses

    @cached_property
    def _all_names(self) -> str:
        """Joins the ids, each after a NUL. One text is searched far more quickly than 100,000."""
        return "\0" + "\0".join(self.tasks)

    @cached_property
    def _other_names(self) -> dict[str, str]:
        if self._all_names == self._all_names.lower():
            return {}
        return {task_id.lower(): task_id for task_id in self.tasks if not task_id.islower()}

    def _look_up(self, lower_case: str) -> str | None:
        return lower_case if lower_case in self.tasks else self._other_names.get(lower_case)

    @cached_property
    def _name_lengths(self) -> list[int]:
        """Lists the ids' lengths, longest first, so that `bd-7vk.1` is never taken for `bd-7vk`."""
        return sorted({*map(len, self.tasks), *map(len, self._other_names)}, reverse=True)

    @cached_property
    def _id_starts(self) -> re.Pattern[str]:
        """Gives the pattern of where an id may begin. Most trackers give all their ids one prefix."""
        first, names = _compiled(_PREFIX).match(next(iter(self.tasks))), self._all_names
        if not first or names.count(f"\0{first[0]}") < names.count("\0"):
            return _compiled(_WORD)
        prefix = first[0].lower()
        # A pattern that begins with a plain letter is searched for several times as quickly.
        return re.compile(rf"{prefix[0]}(?<![^\W_].)(?={prefix[1:]})")

    @cached_property
    def _hex_ids(self) -> dict[str, list[tuple[str, str, str]]]:
        """Groups the ids by their first hex digits, each as its lead, its digits and the whole."""
        found: dict[str, list[tuple[str, str, str]]] = {}
        search = re.compile(_HEX_TAIL).search
        for task_id in self.tasks:
            if len(task_id) >= _SHORTEST_PREFIX and (tail := search(name := task_id.lower())):
                found.setdefault(tail[0][:_SHORTEST_PREFIX], []).append(
                    (name[: tail.start()], tail[0], task_id)
                )
        return found

    @cached_property
    def _hex_leads(self) -> tuple[str, ...]:
        return tuple({lead for entries in self._hex_ids.values() for lead, _, _ in entries if lead})

    def of_title(self, title: str) -> str | None:
        return _sole_task(self.mentions(title, "title"))

    def all_of_title(self, title: str) -> list[str]:
        """Gives a title's one task, or those of a list such as `(w-1, w-2)`. Scattered ids declare none."""
        named = {mention.tasks: mention.text for mention in self.mentions(title, "title")}
        if any(len(tasks) != 1 for tasks in named):
            return []
        if len(named) > 1 and not re.search(_BETWEEN.join(map(re.escape, named.values())), title.lower()):
            return []
        return [tasks[0] for tasks in named]

    def of_branch(self, branch: str) -> str | None:
        return _sole_task(self.mentions(branch, "branch"))

    def of_checkout(self, folder: str, branch: str | None) -> str | None:
        """Gives the task of a work tree: its branch's, else the one that its folder is named after."""
        return (self.of_branch(branch) if branch else None) or self.of_branch(os.path.basename(folder))

    def named(self, word: str) -> Mention | None:
        """Finds the task that one word names outright, as in a `Task:` field or on the command line."""
        if task_id := word if word in self.tasks else self._look_up(word.lower()):
            return Mention(word, (task_id,))
        name = word.lower()
        digits = re.search(_HEX_TAIL, name)
        return self._by_prefix(name[: digits.start()], digits[0]) if digits else None

    def id_named(self, word: str) -> str | None:
        """Gives the id of the task that a tracker's own file means by this word."""
        mention = self.named(word)
        return mention.tasks[0] if mention and mention.tasks else None

    def mentions(self, text: str, place: TextKind) -> list[Mention]:
        if not self.tasks:
            return []
        found = [] if place == "body" else self._scan(text[:_LONGEST_TEXT].lower(), place)
        if not (found or self._spellings) or (place != "body" and _is_revert(text)):
            return []
        if not self._spellings:
            return found
        spelt = (word for spelling in self._spellings for word in spelling(text, place))
        return self.strongest(
            [Mention(word, (task,)) for word in spelt if (task := self._look_up(word.lower()))] + found
        )

    def strongest(self, mentions: list[Mention]) -> list[Mention]:
        """Drops the mentions of specs, if a task is named beside them."""
        if not self._without_statuses:
            return mentions
        others = [
            m for m in mentions if not m.tasks or self.tasks[m.tasks[0]].source not in self._without_statuses
        ]
        return others if any(mention.tasks for mention in others) else mentions

    def _scan(self, text: str, place: TextKind) -> list[Mention]:
        found = []
        taken = 0
        for beginning in self._id_starts.finditer(text):
            if (start := beginning.start()) >= taken and (whole := self._whole_id(text, start, place)):
                if start - taken >= _SHORTEST_PREFIX:
                    found += self._short_ids(text, taken, start, place)
                found.append(whole)
                taken = start + len(whole.text)
        if len(text) - taken >= _SHORTEST_PREFIX:
            found += self._short_ids(text, taken, len(text), place)
        return found

    def _whole_id(self, text: str, start: int, place: TextKind) -> Mention | None:
        for length in self._name_lengths:
            stop = start + length
            if text[stop - 1 : stop].isalnum() and not text[stop : stop + 1].isalnum():
                task_id = self._look_up(name := text[start:stop])
                if task_id and self._declares(text, start, stop, task_id, place):
                    return Mention(name, (task_id,))
        return None

    def _short_ids(self, text: str, start: int, stop: int, place: TextKind) -> list[Mention]:
        """Finds the words in this part of the text that are all hex digits, and may begin an id's."""
        found: list[Mention] = []
        for digits in _compiled(_HEX).finditer(text, start, stop):
            before, after = text[: digits.start()], text[digits.end() :]
            is_word = not (before[-1:].isalnum() or after[:1].isalnum())
            if is_word and not (place == "title" and _is_part_of_a_name("", after)):
                found += filter(None, [self._by_prefix(before, digits[0])])
        return found

    def _declares(self, text: str, start: int, stop: int, task_id: str, place: TextKind) -> bool:
        before, name, after = text[:start], text[start:stop], text[stop:]
        if place == "title" and _is_part_of_a_name(before, after):
            return False
        if after[:1] == "." and after[1:2].isdigit():
            return False
        if self._without_plain_ids and self.tasks[task_id].source in self._without_plain_ids:
            return False
        if not (name.isalpha() or name.replace(".", "").isdigit()):
            return True
        # An id that is an ordinary word or number must be set apart to be meant as one.
        if place == "branch":
            return before[-1:] in ("", "/") and after[:1] in ("", "/", "@")
        return (before[-1:], after[:1]) in (("(", ")"), ("[", "]"), ("", ":"), ("", ""))

    def _by_prefix(self, before: str, digits: str) -> Mention | None:
        matches = [
            (whole, task_id)
            for lead, whole, task_id in self._hex_ids.get(digits[:_SHORTEST_PREFIX], ())
            # Digits alone are more often a date.
            if whole.startswith(digits) and (before.endswith(lead) or not digits.isdigit())
        ]
        if matches:
            return Mention(digits, tuple(task_id for _, task_id in matches), matches[0][0] == digits)
        lead = next((lead for lead in self._hex_leads if before.endswith(lead)), None)
        return Mention(lead + digits, ()) if lead else None


def _is_part_of_a_name(before: str, after: str) -> bool:
    """Tells whether an id stands in a longer name, as in `T_followup`. `_T_` is only emphasis."""
    return (after[:1] == "_" and after[1:2].isalnum()) or (before[-1:] == "_" and before[-2:-1].isalnum())


def _sole_task(mentions: list[Mention]) -> str | None:
    named = {mention.tasks for mention in mentions}
    return tasks[0] if len(named) == 1 and len(tasks := named.pop()) == 1 else None


def _is_revert(text: str) -> bool:
    """Tells whether a title or a branch names a task only because it takes that task's work back."""
    revert = read_revert(text[:_LONGEST_TEXT])
    return revert is not None and revert.repeats
