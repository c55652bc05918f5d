"""What a terminal shows. After a change that is meant, UPDATE_SCREENS=1 writes the snapshots again."""

import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings, strategies as st
from rich.cells import cell_len

from support.pack import add_rule
from support.sandbox import NOW, PROJECT, isolate
from support.screen import on_screen
from tipstaff.cli.commands import NAMES
from tipstaff.demo import building
from tipstaff.model.times import parse_time
from tipstaff.model.wording import command
from tipstaff.report.screens.blocks import markdown
from tipstaff.report.screens.drawing import styled
from tipstaff.report.screens.names import as_many_as_fit, short_ids
from tipstaff.report.screens.tables import table
from tipstaff.report.screens.wrapping import advice, wrapped

SNAPSHOTS = Path(__file__).with_name("screens")
SCREENS = ("doctor", "status", "act", "usage", "tasks", "sessions", "branches", "rules list")
HOSTILE = (
    "[bold red]x[/] :smile: \x1b[2J\x9b\u202e ::error::a " + "word " * 30 + "::stop-commands::x ##[error]"
)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screens")
    with patch.dict(os.environ), patch.object(building, "datetime") as clock:
        isolate(folder)
        clock.now.return_value = parse_time(NOW)
        building.build_demo(str(folder / "shop"))
    return folder / "shop"


def assert_as_before(name, lines):
    snapshot, text = SNAPSHOTS / f"{name.replace(' ', '-')}.txt", "\n".join(lines) + "\n"
    # A new rule should not need new snapshots.
    text = re.sub(r"\d(?=\d* (?:rules passed|skipped))", "N", text)
    if os.environ.get("UPDATE_SCREENS"):
        snapshot.write_text(text)
    before = snapshot.read_text()
    assert set(before.splitlines()) <= set(lines) if name.startswith("rules") else text == before


def plain(lines):
    return [line.plain.rstrip() for line in lines]


@pytest.mark.parametrize("columns", [100, 60])
@pytest.mark.parametrize("name", SCREENS)
def test_a_screen_of_the_demo_fits_and_looks_as_it_did(shop, name, columns):
    lines = on_screen(shop, *name.split(), "--now", NOW, columns=columns)
    lines = [line.replace(str(shop), "/shop") for line in lines]
    # A row's command is never wrapped, so that it can be copied whole.
    commands = ("  git ", "  cd ", "  tipstaff ") if name == "branches" else ()
    assert max(cell_len(line) for line in lines if not line.startswith(commands)) <= columns
    assert len(lines) <= 50 or columns < 100 or name == "rules list"  # That one has a line for each rule.
    assert_as_before(f"{name} {columns}", lines)


def test_applied_actions_fit_too_and_say_how_to_reverse_them(tmp_path):
    building.build_demo(str(tmp_path))
    lines = on_screen(tmp_path, "act", "--apply")
    assert len(lines) <= 50 and lines[0].startswith("done      Hold agent")
    assert re.search(r"tipstaff act undo --cycle \S+$", lines[-1])


def test_the_colours_are_as_they_were(shop):
    lines = on_screen(shop, "doctor", "--now", NOW, "--rule", "stranded-work", colour=True)
    assert_as_before("colours", [line.replace("\x1b", "␛") for line in lines])


def test_verbose_has_all_that_the_screen_leaves_out(shop, repo):
    text = " ".join(" ".join(on_screen(shop, "doctor", "--verbose", "--now", NOW)).split())
    for finding in repo.run("-C", shop, "doctor", "--json", "--now", NOW).rows:
        assert finding["subject"] in text and finding["message"] in text and finding["fix"] in text
        if finding["level"] in ("FAIL", "WARN"):
            assert finding["fingerprint"][:8] in text and finding["reproduce"] in text


@pytest.mark.parametrize("columns", [100, 60])
def test_a_repository_with_nothing_wrong_takes_six_lines_at_most(repo, columns):
    repo.write(".beads/issues.jsonl", json.dumps({"id": "bd-1", "status": "open", "updated_at": NOW}) + "\n")
    repo.commit(at=NOW)
    lines = on_screen(repo.root, "doctor", "--now", NOW, columns=columns)
    assert len(lines) <= 6
    assert_as_before(f"well {columns}", lines)


def test_what_was_not_checked_is_not_called_well(repo, monkeypatch):
    assert "no git hook" in "".join(on_screen(repo.root, "doctor", "--rule", "hook-wiring"))
    assert "Nothing was checked" in "".join(on_screen(repo.root, "watch"))
    repo.git("remote", "add", "origin", "https://github.com/example/shop.git")
    assert re.match("read .*, but not ", on_screen(repo.root, "doctor", "--offline")[0])
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    add_rule(repo, "mine", "raise KeyError('gone')")
    first, second, *_ = on_screen(repo.root, "doctor", "--offline")
    assert first.startswith("ERROR Could not run") and "crashed" in second


def test_a_kind_shares_a_fix_unless_the_fixes_differ_and_the_costliest_kind_is_first(repo, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    findings = [
        ("dear", "d", "look", 5),
        ("many", "a", "close a", 3),
        ("many", "b", "ask its author", 2),
        ("many", "c", "close c", 1),
    ]
    add_rule(
        repo,
        "mine",
        f"return [Finding(kind=k, subject=s, message='m', fix=f, cost=c) for k, s, f, c in {findings}]",
    )
    assert [line[6:] for line in on_screen(repo.root, "doctor")[:8]] == [
        "Many (3)",
        "a  m",
        "c  m",
        "fix the first: close a",
        "b  m",
        "fix: ask its author",
        "",
        "Dear  d",
    ]


@pytest.mark.parametrize("name", ["doctor", "doctor --verbose", "status", "tasks", "tasks show bd-1"])
def test_a_users_text_is_neither_markup_nor_control_characters(repo, name):
    task = {"id": "bd-1", "status": "in_progress", "updated_at": "2026-01-01T00:00:00Z", "title": HOSTILE}
    repo.write(".beads/issues.jsonl", json.dumps(task | {"assignee": HOSTILE}) + "\n")
    lines = on_screen(repo.root, *name.split(), "--now", NOW, columns=80, colour=True)
    lines = [re.sub(r"\x1b\[[\d;]*m", "", line) for line in lines]
    assert r"[bold red]x[/] :smile: \x1b[2J\x9b\u202e" in " ".join(" ".join(lines).split())
    for line in lines:
        assert line.isprintable() and not line.lstrip().startswith("::") and "##[" not in line
        assert cell_len(line) <= 80


@pytest.mark.parametrize("columns", [100, 60, 30])
def test_a_command_that_is_copied_from_the_screen_runs_whole(columns):
    operands = [
        "two  spaces; and, more",
        "it's",
        "$(x)",
        "a  # b",
        "a\tb",
        *(f"src/file-{n}.py" for n in range(9)),
    ]
    fix = f"save these first: {command('git add', *operands)}  # or, if they are not wanted: git clean -f"
    lines = plain(advice("fix: ", fix, columns, 2))
    copied = "\n".join(lines).partition("first:")[2]
    script = 'git() { printf "%s\\0" "$@"; }\n' + copied
    assert subprocess.check_output(["bash", "-c", script]).decode().split("\0")[1:-1] == operands
    assert max(map(len, lines)) <= columns


WORDS = st.lists(st.text("ab`(;,.9", min_size=1, max_size=14), min_size=1, max_size=25)


@given(WORDS, st.integers(30, 100))
def test_wrapping_loses_no_word_and_breaks_none(words, columns):
    lines = plain(wrapped(styled(" ".join(words)), columns, 6, 8))
    assert " ".join(lines).split() == words
    assert max(map(len, lines)) <= columns


@settings(max_examples=50)
@given(st.lists(st.tuples(WORDS, st.integers(0, 10**9), WORDS, WORDS), max_size=3), st.integers(30, 100))
def test_a_table_with_nothing_to_spare_loses_no_word_and_breaks_none(rows, columns):
    cells = [(first[0], number, " ".join(middle), " ".join(last)) for first, number, middle, last in rows]
    lines = plain(table(("K", "N", "M", "L"), cells, columns))
    shown = [word for line in lines[1:] for word in line.split() if word not in ("n:", "m:")]
    assert shown == [word for a, n, m, z in cells for word in f"{a} {n:,} {m} {z}".split()]
    assert max(map(len, lines)) <= columns


def test_wide_characters_are_aligned_and_wrapped():
    rows = [("担当者", "完了", "請求書のページ分けを追加する" * 2), ("bo", "open", "x")]
    assert plain(table(("OWNER", "STATE", "TITLE"), rows, 44)) == [
        "OWNER   STATE  TITLE",
        "担当者  完了   請求書のページ分けを追加する",
        "               請求書のページ分けを追加する",
        "bo      open   x",
    ]


def test_one_long_name_does_not_widen_its_column():
    long = "claude/" + "very-long-" * 5
    assert plain(table(("BRANCH", "STATE"), [(long, "active"), ("fix", "landed")], 60)) == [
        "BRANCH  STATE",
        long,
        "        active",
        "fix     landed",
    ]


def test_a_rules_page_is_wrapped_again_and_its_code_is_not():
    code = ["    git commit --no-verify --message x", "", "```", "one", "two", "```"]
    source = [
        "class:      advisory",
        "runs under: doctor",
        "",
        "Some words that run",
        "on: and on for a while.",
    ]
    source += ["- an item that is too long for", "  one line", "", *code]
    assert plain(markdown("\n".join(source), 30)) == [
        *source[:3],
        "Some words that run on: and on",
        "for a while.",
        "- an item that is too long for",
        "  one line",
        "",
        *code,
    ]


def test_a_short_id_still_names_one_session():
    ids = [f"{start}-7000-8000-000000000000" for start in ("0199a000-1111", "0199a000-2222", "0199b000-1111")]
    assert list(short_ids([*ids, "ses_1"]).values()) == ["0199a000-1111", "0199a000-2222", "0199b000"]


@pytest.mark.parametrize(("room", "text"), [(1, "a and 2 more"), (10, "a, b and c")])
def test_a_list_is_whole_where_that_is_no_longer(room, text):
    assert as_many_as_fit(["a", "b", "c"], room) == text


def test_help_groups_every_command_with_the_everyday_ones_first(repo):
    text = "\n".join(on_screen(repo.root, "--help"))
    names = re.findall(r"(?m)^  ([a-z]+)  ", text)
    assert names[:2] == ["doctor", "status"] and text.index("Everyday:") < text.index("Options:")
    assert sorted(names) == sorted(NAMES)
    assert "...\n" not in text.partition("Everyday:")[2]


def test_the_readmes_picture_shows_todays_screen(tmp_path):
    """`make picture` draws it again."""

    def words(picture):
        shown = html.unescape(" ".join(re.findall(r">([^<]*)</text>", picture.read_text())))
        # A commit's id, and the count of rules, change without the screen looking any different.
        return re.sub(r"[0-9a-f]{12}\.\.|\d+\s(?:rules|skipped|days)", "", shown).split()

    subprocess.run([sys.executable, PROJECT / "scripts/picture.py", tmp_path / "now.svg"], check=True)
    assert "Stranded" in words(tmp_path / "now.svg")
    assert words(PROJECT / "docs/screen.svg") == words(tmp_path / "now.svg")
