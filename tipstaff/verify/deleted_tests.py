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
    "rs": rf"#\[(?:\w+::)*(?:rs)?test\b.*?\]\s*{_ANNOTATED}",
    "js jsx ts tsx mjs cjs mts cts dart": (
        rf"(?:x?it|x?test|testWidgets|Deno\.test){_MODIFIERS}\((?:\{{\s*name:)?{_TITLE}"
    ),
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
_LOOSE_TEST = r"(?:^|/)tests?/(?![^/]*(?:help|lib|util|common|setup))[^/]+$"
_SCRIPT_ENDINGS = ("sh", "py", "js", "mjs", "cjs", "ts", "rb", "php")
_ALWAYS_A_TEST = r"\.(?:feature|robot)$|(?:^|/)t/.*\.t$|(?:^|/)tests?/(?:.*/)?test[_-][^/]*\.txt$"
"""Cucumber's, Robot's and Perl's files, and doctests."""
_OTHER_LANGUAGES = "bash zsh ps1 lua pl r jl hs ml erl clj cljs elm nim cr fs m sql tcl el"
"""Their cases are not read. A file that is named as a test counts as one."""
_HELPER = r"(?i)(?:help|util|common|setup|support|fixture|main|runner)[^/]*$"
_NOT_THE_PROJECTS = r"(?:^|/)(?:node_modules|vendor|third_party|testdata|_*fixtures_*|\.?venv)/"
_IN_EVERY_TEST = {"test", "testing", "self", "assert", "expect", "should"}
_ALIKE = 0.5
"""The share of their words that a test and its renamed self have in common."""
_ALIKE_IN_ITS_PLACE = 0.36
"""Enough in a file that has as many tests as before."""
_IN_ONE_FILE = 0.12
"""Added to that share, since a new test beside one that went is more likely to be its rewrite."""
_OF_A_NAME = 0.65
"""What a shared name is worth beside a shared body. Names in one file are much alike anyway."""
_MOST_COMPARISONS = 40_000


class Deletions(Struct):
    files: list[str]
    cases: list[tuple[str, str]]
    """The file and the name of each test that is gone, but for those of `files`."""
    may_be_rewritten: bool
    """Whether as many tests came as went. One of them may do the same job in other words."""


class _Case(Struct):
    path: str
    name: str
    name_words: frozenset[str]
    words: frozenset[str]


def may_hold_tests(path: str) -> bool:
    ending = path.rpartition(".")[2]
    if re.search(_NOT_THE_PROJECTS, path):
        return False
    if ending not in _CASE_BY_ENDING:
        is_code = ending.lower() in _OTHER_LANGUAGES.split()
        return bool(re.search(_ALWAYS_A_TEST, path) or (is_code and re.search(_NAMED_AS_A_TEST, path)))
    # Go's and Python's runners take only files that are so named. Rust's and Zig's tests may be anywhere.
    if ending in ("go", "py"):
        return bool(re.search(rf"{_NAMED_AS_A_TEST}|(?:^|/)tests?\.py$", path))
    return ending in ("rs", "zig") or is_test_file(path)


def is_test_file(path: str) -> bool:
    return bool(re.search(f"{_NAMED_AS_A_TEST}|{_AMONG_TESTS}|{_ALWAYS_A_TEST}", path))


def deleted_tests(before: dict[str, str], after: dict[str, str]) -> Deletions:
    """Gives the tests that are gone.

    Both versions map a path to its text. `after` lacks the files that were deleted.
    """
    before, after = ({path: _uncommented(path, it[path]) for path in it} for it in (before, after))
    every_old = [case for path, text in before.items() for case in _cases(path, text)]
    new = [case for path, text in after.items() for case in _cases(path, text)]
    new = [it for it in new if it.name or it.words or it.path not in before]  # An emptied file is no test.
    old, new = _without_same_names(every_old, new, by_file=True)
    old, new = _without_same_names(old, new, by_file=False)
    gone = [it for it in _without_renamed(old, new) if not _keeps_its_title(it, before, after)]
    had, lost = Counter(it.path for it in every_old), Counter(it.path for it in gone)
    # A file most of whose tests live on was moved.
    files = [it for it in lost if it not in after and is_test_file(it) and 2 * lost[it] > had[it]]
    cases = [(it.path, it.name) for it in gone if it.name and it.path not in files]
    return Deletions(files, cases, may_be_rewritten=len(new) >= len(old))


def _uncommented(path: str, text: str) -> str:
    if path.endswith((".py", ".sh", ".bats", ".rb", ".ex", ".exs")):
        return re.sub(r"(?m)^[ \t]*#.*", "", text)
    return re.sub(r"(?m)^[ \t]*(?://.*|/\*(?s:.*?)(?:\*/|\Z))", "", text)


def _keeps_its_title(case: _Case, before: dict[str, str], after: dict[str, str]) -> bool:
    """Tells whether the file still quotes a test's title, as when a helper or a table now declares it."""
    quoted = rf"""["'`]{re.escape(case.name)}["'`]"""
    return " " in case.name and len(re.findall(quoted, after.get(case.path, ""))) >= max(
        1, len(re.findall(quoted, before[case.path]))
    )


def _cases(path: str, text: str) -> list[_Case]:
    case = _CASE_BY_ENDING.get(path.rpartition(".")[2])
    starts = list(re.finditer(rf"(?m)^[ \t]*(?:{case})", text)) if case else []
    if not starts:
        return [_Case(path, "", frozenset(), _words(text))] if _is_one_test(path, text) else []
    cases = []
    for start, end in zip(starts, [*(it.start() for it in starts[1:]), len(text)], strict=True):
        name, indent = next(filter(None, start.groups()), "?"), len(start[0]) - len(start[0].lstrip())
        # The helpers below a test are no part of it.
        body = re.split(rf"\n\n[ \t]{{0,{indent}}}\S", text[start.end() : end], maxsplit=1)[0]
        cases.append(_Case(path, name, _words(name), _words(body)))
    return cases


def _is_one_test(path: str, text: str) -> bool:
    """Tells whether a file in which no case was found is a test as a whole, and not a helper."""
    ending = path.rpartition(".")[2]
    if re.search(_ALWAYS_A_TEST, path):
        return True
    if ending in _CASE_BY_ENDING and ending not in _SCRIPT_ENDINGS:
        return False  # In a compiled language, a file without cases is a helper.
    if re.search(_NAMED_AS_A_TEST, path):
        return not re.search(_HELPER, path)
    return bool(re.search(_LOOSE_TEST, path) and (ending == "sh" or re.search(r"assert|expect\(", text)))


def _words(text: str) -> frozenset[str]:
    """Gives the words and their pairs. The pairs tell apart tests that only share a vocabulary."""
    words = [it.lower() for it in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\x00-\x7f]", text)]
    words = [it for it in words if it not in _IN_EVERY_TEST] or words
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
    shrunk = Counter(it.path for it in old) - Counter(it.path for it in new)
    renamed, taken = set(), set()
    for likeness, i, j in pairs:
        # Which test became which is a guess, that matters only in a file with fewer tests than before.
        is_rewritten = (
            old[i].path == new[j].path and old[i].path not in shrunk and likeness >= _ALIKE_IN_ITS_PLACE
        )
        if i not in renamed and (is_rewritten or (likeness >= _ALIKE and j not in taken)):
            renamed.add(i)
            taken.add(j)
    return [case for i, case in enumerate(old) if i not in renamed]


def _likeness(old: _Case, new: _Case) -> float:
    if not (old.name or new.name) and old.words == new.words:
        return 1
    shared = max(_shared(old.words, new.words), _OF_A_NAME * _shared(old.name_words, new.name_words))
    return shared + _IN_ONE_FILE * (old.path == new.path)


def _shared(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other)) if one or other else 0
