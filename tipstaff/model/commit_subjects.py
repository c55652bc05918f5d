"""What a commit's subject says about a task."""

import re
from collections.abc import Sequence
from functools import cache

# Left uncompiled: `watch` never reads a subject.
_ID = r"#?[\w./-]*[\d-][\w./-]*"
_FILLER = r"(?:a|an|the|new|to|on|for|work|follow-?ups?|backlog|beads?|issues?|tickets?|(?:sub)?tasks?)"
_ONLY_MENTIONS = (
    r"(?i)(?<![\w-])(?P<verb>add(?:s|ed)?|creat(?:e[sd]?)|fil(?:e[sd]?)|(?:re)?open(?:s|ed)?|plan(?:s|ned)?"
    r"|draft(?:s|ed)?|track(?:s|ed)?|claim(?:s|ed)?|start(?:s|ed)?|defer(?:s|red)?|(?:un)?block(?:s|ed by)?"
    rf"|see|prepare for|found in)(?: +{_FILLER})* +{_ID}(?:(?:, *| +and +| *[&+] *)(?:task +)?{_ID})*"
)
_DELIVERS = r"(?i)(?:feat|fix|perf)\b"
_PART = r"(?i)\b(?:wip|partial(?:ly)?|groundwork|(?:phase|stage|part|step) +(?:\d+|one|i)\b)(?![^\W_])"
_TYPE = r"(?i)^\W*(?:feat|fix|chore|docs?|tests?|refactor|style|perf|build|ci)(?=[(:!])"
_UNSPACED = r"[\u3040-\u30ff\u3400-\u9fff]+"
"""Chinese and Japanese put no space between words."""
_COMMON = """
    a about add added adds after all an and are as at be before branch bug but by can change create do does
    epic feat feature fix fixed fixes for from has if implement implemented improve in into is issue it its
    make merge more new no not of on or pull remove request should so support task that the this to up
    update updated use via when with
"""
_MOST_WORDS_NEEDED = 4


def without_mere_mentions(subject: str) -> str:
    """Removes from a subject each phrase that only files or points to a task, as `add task-1` does."""

    def kept(phrase: re.Match[str]) -> str:
        # `feat: add task-1 search page` adds the page, and not the task.
        adds_work = phrase["verb"].lower().startswith("add") and subject[phrase.end() :].strip(" .")
        return phrase[0] if adds_work and re.match(_DELIVERS, subject) else " "

    return _mentions().sub(kept, subject[:1000])


@cache
def _mentions() -> re.Pattern[str]:
    return re.compile(_ONLY_MENTIONS)


def delivers(subject: str, task_id: str, title: str) -> bool:
    """Tells whether a subject that names the task is about its title, and does not call itself a part."""
    if re.search(_PART, subject) and not re.search(_PART, title):
        return False
    if not (wanted := key_words(title)):
        # "Fix bug" has only common words, so it takes all of them.
        words = set(re.findall(r"\w+", title.casefold()))
        return bool(words) and words <= set(re.findall(r"\w+", subject.casefold()))
    return bool(key_words(re.sub(_TYPE, "", subject)) & wanted - key_words(task_id))


def key_words(text: str) -> set[str]:
    """Gives the words that tell one piece of work from another, without their endings."""
    text = text[:1000].casefold()
    pairs = set()
    if not text.isascii():
        pairs = {run[at : at + 2] for run in re.findall(_UNSPACED, text) for at in range(len(run) - 1)}
        text = re.sub(_UNSPACED, " ", text)
    return pairs.union(filter(None, map(_stem, re.findall(r"[^\W_]{2,}", text))))


@cache
def _stem(word: str) -> str:
    if word.isdigit() or word in _common_words():
        return ""
    for ending in ("ing", "ed", "es", "e", "s"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending)
    return word


@cache
def _common_words() -> frozenset[str]:
    return frozenset(_COMMON.split())


class SubjectSearch:
    """Finds the subjects that are plainly about a title: with half of its key words, and two at least."""

    def __init__(self, subjects: Sequence[str]) -> None:
        self._holders: dict[str, int] = {}
        """By word, a bit for each subject that has it."""
        self.has_candidates = False
        for place, subject in enumerate(subjects):
            if len(words := key_words(re.sub(_TYPE, "", subject))) > 1:
                self.has_candidates = True
                for word in words:
                    self._holders[word] = self._holders.get(word, 0) | 1 << place

    def about(self, title: str) -> list[int]:
        """Gives the places of the subjects that are about this title, in order."""
        words = key_words(title)
        needed = min(max(2, (len(words) + 1) // 2), _MOST_WORDS_NEEDED)
        with_at_least = [-1] + [0] * needed
        for holders in filter(None, map(self._holders.get, words)):
            for count in range(needed, 0, -1):
                with_at_least[count] |= with_at_least[count - 1] & holders
        bits = f"{with_at_least[needed]:b}"[::-1]
        return [found.start() for found in re.finditer("1", bits)]
