"""Finds the tests that one version of some files has and another lacks, under any name and in any file."""

import re
from collections import Counter
from itertools import pairwise

from msgspec import Struct

_TITLE = r"""\s*(?:"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|`([^`]*)`)"""
_ANNOTATED = r"(?:\s*(?:@|#?\[).*\n)*[^(\n]*?(\w+|`[^`]+`)\s*\("
_MODIFIERS = r"(?:\.(?!describe|step|before|after)\w+)*(?:\((?:[^()]|\([^()]*\))*\))??"
"""As in `test.skip` and `it.each([1, 2])`."""
_CASES = {
    "py": r"(?:async )?def (test\w*)\(",
    "go": r"func (?:\(.*?\) )?((?:Test(?!Main\b)|Fuzz)\w*)\(",
    "rs": rf"#\[(?:\w+::)*(?:rs)?test\b.*?\]{_ANNOTATED}",
    "js jsx ts tsx mjs cjs mts cts dart": rf"(?:x?it|x?test|testWidgets|Deno\.test){_MODIFIERS}\({_TITLE}",
    "rb ex exs zig": rf"(?:x?it|test|specify|scenario)[ (]{_TITLE}|def (test_\w+)",
    "java kt scala groovy": rf"@(?:Parameterized)?Test\b(?:\(.*\))?\s*{_ANNOTATED}",
    "cs": rf"\[(?:Fact|Theory|Test|TestMethod)\b.*\]\s*{_ANNOTATED}",
    "swift": rf"func (test\w*)\(|@Test\b(?:\(.*\))?\s*{_ANNOTATED}",
    "php": rf"(?:public )?function (test\w*)\(|(?:it|test)\({_TITLE}|#\[Test\]\s*{_ANNOTATED}",
    "c cc cpp": r"TEST(?:_[FP]|_CASE)?\(([^)\n]+)\)",
    "bats": rf"@test{_TITLE}",
    "sh": r"(?:function )?(test_\w+) ?\(\)",
    "gleam": r"pub fn (\w+_test)\(",
}
"""How a test begins its line, by the endings of the files."""
_CASE_BY_ENDING = {ending: case for endings, case in _CASES.items() for ending in endings.split()}
_NAMED_AS_A_TEST = r"(?:^|/)(?:test[_-][^/]*|[^/]*(?:[._-](?:test|spec)|_tests|[a-z]Tests?))\.\w+$|\.bats$"
_AMONG_TESTS = r"(?i:(?:^|[/._])(?:tests?|specs?|e2e)(?:__)?[/.])"
_NOT_THE_PROJECTS = r"(?:^|/)(?:node_modules|vendor|third_party|testdata|_*fixtures_*|\.?venv)/"
_ALIKE = 0.5
"""The share of their words that a test and its renamed self have in common."""
_MOST_COMPARISONS = 250_000


class _Case(Struct):
    path: str
    name: str
    words: frozenset[str]


def may_hold_tests(path: str) -> bool:
    ending = path.rpartition(".")[2]
    if ending not in _CASE_BY_ENDING or re.search(_NOT_THE_PROJECTS, path):
        return False
    # Go's and Python's runners take only files that are so named. Rust's and Zig's tests may be anywhere.
    if ending in ("go", "py"):
        return bool(re.search(rf"{_NAMED_AS_A_TEST}|(?:^|/)tests?\.py$", path))
    return ending in ("rs", "zig") or bool(re.search(f"{_NAMED_AS_A_TEST}|{_AMONG_TESTS}", path))


def deleted_tests(before: dict[str, str], after: dict[str, str]) -> dict[str, list[str]]:
    """Gives by their file the tests that are gone. A file that is itself one test has no names.

    Both versions map a path to its text. `after` lacks the files that were deleted.
    """
    old = [case for path, text in before.items() for case in _cases(path, text)]
    new = [case for path, text in after.items() for case in _cases(path, text)]
    old, new = _without_same_names(old, new, by_file=True)
    old, new = _without_same_names(old, new, by_file=False)
    gone: dict[str, list[str]] = {}
    for case in _without_renamed(old, new):
        if case.name or case.path not in after:
            gone.setdefault(case.path, []).extend(filter(None, [case.name]))
    return gone


def _cases(path: str, text: str) -> list[_Case]:
    starts = list(re.finditer(rf"(?m)^[ \t]*(?:{_CASE_BY_ENDING[path.rpartition('.')[2]]})", text))
    if not starts:
        is_a_test = re.search(_NAMED_AS_A_TEST, path) and re.search(r"(?i)assert|expect|fail|exit 1", text)
        return [_Case(path, "", _words(text))] if is_a_test else []
    ends = [*(it.start() for it in starts[1:]), len(text)]
    return [
        _Case(path, next(filter(None, start.groups()), "?"), _words(_body(text[start.start() : end])))
        for start, end in zip(starts, ends, strict=True)
    ]


def _body(text: str) -> str:
    """Cuts a test off where its indentation ends, so that helpers below it are left out."""
    indent = len(text) - len(text.lstrip(" \t"))
    end = re.search(rf"\n\n[ \t]{{0,{indent}}}\S", text)
    return text[: end.start()] if end else text


def _words(text: str) -> frozenset[str]:
    """Gives the words and their pairs. The pairs tell apart tests that only share a vocabulary."""
    words = [it.lower() for it in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\x00-\x7f]", text)]
    return frozenset([*words, *map(" ".join, pairwise(words))])


def _without_same_names(old: list[_Case], new: list[_Case], by_file: bool) -> tuple[list[_Case], list[_Case]]:
    def key(case: _Case) -> tuple[str, str]:
        return case.path if by_file or not case.name else "", case.name

    def unmatched(cases: list[_Case], others: list[_Case]) -> list[_Case]:
        left, found = Counter(map(key, others)), []
        for case in cases:
            left[key(case)] -= 1
            if left[key(case)] < 0:
                found.append(case)
        return found

    return unmatched(old, new), unmatched(new, old)


def _without_renamed(old: list[_Case], new: list[_Case]) -> list[_Case]:
    """Pairs each old test with the new one that is most like it, and gives those left over."""
    if len(old) * len(new) > _MOST_COMPARISONS:
        return old[len(new) :]
    pairs = sorted(
        ((_likeness(a, b), i, j) for i, a in enumerate(old) for j, b in enumerate(new)), reverse=True
    )
    renamed: dict[int, int] = {}
    for likeness, i, j in pairs:
        if likeness >= _ALIKE and i not in renamed and j not in renamed.values():
            renamed[i] = j
    return [case for i, case in enumerate(old) if i not in renamed]


def _likeness(old: _Case, new: _Case) -> float:
    return 2 * len(old.words & new.words) / (len(old.words) + len(new.words) or 1)
