"""Which of two conflicting changes redoes the other."""

import pytest
from msgspec.structs import replace

from support.branches import branch, commit, numbered, start
from support.pulls import PAGE, RETRY, TRY
from tipstaff.git.landing.base import BaseBranch
from tipstaff.git.landing.rivals import relation
from tipstaff.git.reflogs import Tip


def kind(repo, ours, theirs, **our_landing):
    git_dir, tips = str(repo.root / ".git"), [Tip(ours), Tip(theirs)]
    base = BaseBranch(git_dir, repo.git("rev-parse", "main"))
    landings = base.landings(tips)
    first = replace(landings[tips[0]], **our_landing)
    return relation(git_dir, base, first, landings[tips[1]], ("backlog/",)).kind


def between(repo, ours, theirs):
    return kind(repo, branch(repo, "ours", ours), branch(repo, "theirs", theirs))


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("a b c", "a b", "rival"),
        ("a b", "a", "other"),
        ("a", "a b", "rival"),
        ("a b", "a b c d e", "other"),
        ("a CHANGELOG.md uv.lock backlog/task.md", "a", "rival"),
        ("a", "a CHANGELOG.md uv.lock backlog/task.md backlog/other.md", "rival"),
        ("a CHANGELOG.md NEWS", "b CHANGELOG.md NEWS", "other"),
        ("a uv.lock go.sum", "b uv.lock go.sum", "other"),
        ("backlog/task.md", "backlog/task.md", "other"),
    ],
)
def test_rivals_share_over_half_of_the_older_ones_files_and_half_of_the_newer(repo, ours, theirs, expected):
    changes = dict.fromkeys(ours.split(), "ours\n"), dict.fromkeys(theirs.split(), "theirs\n")
    assert between(start(repo), *changes) == expected


def test_one_that_is_built_on_a_commit_of_the_other_is_no_rival(repo):
    branch(start(repo), "lower", {"app.py": numbered(l5="lower")})
    ours = branch(repo, "ours", {"app.py": numbered(l5="ours")}, base="lower")
    theirs = branch(repo, "theirs", {"app.py": numbered(l5="theirs")}, base="lower")
    assert kind(repo, ours, theirs) == "other"


def test_one_that_took_the_others_commits_back_does_not_contain_it(repo):
    ours = branch(start(repo), "ours", TRY)
    assert kind(repo, ours, branch(repo, "theirs", {"app.py": numbered()} | PAGE, base="ours")) == "other"


def test_only_the_remainder_is_compared(repo):
    ours, theirs = branch(start(repo), "ours", PAGE, TRY), branch(repo, "theirs", RETRY)
    assert kind(repo, ours, theirs) == "other"
    assert kind(repo, ours, theirs, start=repo.git("rev-parse", "ours~")) == "rival"


def test_a_conflict_with_what_the_trunk_did_between_them_makes_no_rivals(repo):
    ours = branch(start(repo), "ours", TRY)
    commit(repo, RETRY)
    theirs = branch(repo, "theirs", {"app.py": numbered(l5="second try", l25="other work")})
    assert kind(repo, ours, theirs) == "other"


PYTHON = "import sys\n\nFORMATS = [text]\n\n\ndef text(rows):\n    return str(rows)\n"
APPENDED = {
    "function": "\n\n@exporter\ndef NAME(rows):\n    check(rows)\n    return BODY\n",
    "with a helper": "\n\ndef _a(): pass\ndef _b(): pass\n\ndef NAME(rows):\n    return BODY\n",
    "method": "    def NAME(self, BODY):\n        pass\n",
    "go": "\n// Writes BODY.\nfunc (w *Writer) NAME(rows []Row) error {\n\treturn BODY\n}\n",
    "typescript": "\nexport async function NAME(BODY) {\n  return 1;\n}\n",
    "rust": "\n#[inline]\npub(crate) fn NAME(rows: BODY) -> u8 {\n    1\n}\n",
    "c": "\nstatic int *NAME(int BODY) {\n  return 0;\n}\n",
    "test": "\ntest('NAME', () => {\n  expect(BODY);\n});\n",
    "setting": "NAME: BODY\n",
    "section": "\n## NAME\n\n### Usage\n\n### Limits\n\nBODY\n",
}


@pytest.mark.parametrize("form", APPENDED)
def test_appended_things_are_rivals_only_if_they_have_one_name(repo, form):
    def appending(name, body):
        text = PYTHON + APPENDED[form].replace("NAME", name).replace("BODY", body)
        return branch(repo, name + body, {path: text})

    path = "export.md" if form == "section" else "export"
    commit(repo, {path: PYTHON})
    ours = appending("csv", "first")
    assert kind(repo, ours, appending("json", "first")) == "other"
    assert kind(repo, ours, appending("csv", "second")) == "rival"


@pytest.mark.parametrize(
    ("before", "change", "expected"),
    [
        (PYTHON, ("import sys", "import NAME\nimport sys"), "other"),
        (PYTHON, ("[text]", "[text, NAME]"), "other"),
        (PYTHON.rstrip(), ("", ""), "other"),
        (PYTHON, ("str(rows)", "NAME(rows)"), "rival"),
        (None, ("", ""), "rival"),
    ],
    ids=["an import", "an item", "no last newline", "a rewritten line", "a new file"],
)
def test_a_change_that_does_more_than_add_to_a_file_can_have_a_rival(repo, before, change, expected):
    commit(repo, {"export.py": before} if before else {})
    text = PYTHON.replace(*change) + APPENDED["function"]
    assert between(repo, *({"export.py": text.replace("NAME", it)} for it in ("csv", "json"))) == expected


def test_tries_at_one_line_are_rivals_though_each_appends_a_test_of_its_own(repo):
    commit(start(repo), {"test_app.py": PYTHON})
    tries = ({"app.py": numbered(l5=it), "test_app.py": f"{PYTHON}def test_{it}(): pass\n"} for it in "ab")
    assert between(repo, *tries) == "rival"


REFUND = "\n\ndef refund(order):\n    order.refund()\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (numbered(l5="ours"), numbered(l6="theirs"), "other"),
        (numbered(l5="ours", l6="ours too"), numbered(l6="theirs"), "rival"),
        (numbered(l5="ours") + REFUND, numbered(l5="theirs"), "other"),
        (numbered(l5="refund(it)") + REFUND, numbered(l5="theirs"), "rival"),
        (numbered(l5="ours") + REFUND, numbered(l5="theirs") + REFUND, "rival"),
    ],
    ids=["the next line", "a line in common", "a feature of its own", "a helper", "a feature of both"],
)
def test_rivals_change_a_line_in_common_and_the_older_adds_no_feature(repo, ours, theirs, expected):
    assert between(start(repo), {"app.py": ours}, {"app.py": theirs}) == expected


@pytest.mark.parametrize("line", ["import {}", "from a import {}", '__version__ = "{}"', '"version": "{}",'])
@pytest.mark.parametrize(("has_more", "expected"), [(True, "other"), (False, "rival")])
def test_a_clash_over_an_import_or_a_version_counts_only_if_that_is_all(repo, line, has_more, expected):
    commit(repo, {"app.py": numbered(l1=line.format("old"))})
    ours = numbered(l1=line.format("ours"), **({"l9": "ours"} if has_more else {}))
    theirs = numbered(l1=line.format("theirs"), l20="theirs")
    assert between(repo, {"app.py": ours}, {"app.py": theirs}) == expected


def test_tries_at_one_line_are_rivals_though_the_trunk_moved_it_between_them(repo):
    ours = branch(start(repo), "ours", TRY)
    commit(repo, {"app.py": "a\nb\nc\n" + numbered()})
    assert kind(repo, ours, branch(repo, "theirs", {"app.py": "a\nb\nc\n" + RETRY["app.py"]})) == "rival"


@pytest.mark.parametrize(("later", "expected"), [({"l5": "again"}, "contained"), ({"l6": "next"}, "other")])
def test_one_that_is_built_on_it_contains_it_unless_it_took_it_back(repo, later, expected):
    ours = branch(start(repo), "ours", TRY)
    assert kind(repo, ours, branch(repo, "theirs", {"app.py": numbered(**later)}, base="ours")) == expected


def test_one_that_lost_it_in_a_merge_of_the_trunk_does_not_contain_it(repo):
    ours = branch(start(repo), "ours", TRY)
    branch(repo, "theirs", PAGE, base="ours")
    commit(repo, RETRY)
    repo.git("switch", "--quiet", "theirs")
    repo.git("merge", "--quiet", "--no-edit", "--strategy-option=theirs", "main")
    assert kind(repo, ours, repo.git("rev-parse", "theirs")) == "other"


@pytest.mark.parametrize("path", ["tests/test_app.py", "app.spec.ts", "dist/app.js", "README.md"])
@pytest.mark.parametrize(("their_line", "expected"), [("l20", "other"), ("l5", "rival")])
def test_a_clash_in_a_test_or_a_built_file_alone_makes_no_rivals(repo, path, their_line, expected):
    ours = {"app.py": numbered(l5="ours"), path: "ours\n"}
    theirs = {"app.py": numbered(**{their_line: "theirs"}), path: "theirs\n"}
    assert between(start(repo), ours, theirs) == expected


@pytest.mark.parametrize(("redone", "expected"), [(["l5"], "other"), (["l5", "l10"], "rival")])
def test_the_newer_one_redoes_most_hunks_of_the_older(repo, redone, expected):
    ours, theirs = numbered(l5="ours", l10="too", l20="more"), numbered(**dict.fromkeys(redone, "theirs"))
    assert between(start(repo), {"app.py": ours}, {"app.py": theirs}) == expected
