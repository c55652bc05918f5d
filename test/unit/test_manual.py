"""The manual's commands work, its output is real, and its links lead somewhere."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.sandbox import PROJECT, SHELL_FUNCTION, TIPSTAFF
from tipstaff import __version__
from tipstaff.model.events import FIELDS

PAGES = [PROJECT / "README.md", PROJECT / "CHANGELOG.md", *sorted(PROJECT.glob("docs/**/*.md"))]
FINDINGS_OR_REFUSALS = (10, 11, 15)


def name(page):
    return str(page.relative_to(PROJECT))


def examples(page):
    """Each command, with the lines of output that the page shows."""
    blocks = re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL)
    return [example.splitlines() for example in re.split(r"(?m)^\$ ", "".join(blocks))[1:]]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_the_commands_run_and_print_what_is_shown(page, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(TIPSTAFF).parent}:{os.environ['PATH']}")
    repo.run("demo", tmp_path / "shop", expect=0)
    for command, *shown in examples(page):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", SHELL_FUNCTION + command],
            cwd=tmp_path / "shop",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        may_report = re.search(r"tipstaff (-C \S+ )?(doctor|watch|guard|act --apply)", command)
        assert done.returncode in (0, *(FINDINGS_OR_REFUSALS if may_report else ())), (command, done.stdout)
        rest = done.stdout
        for line in shown:
            pattern = ".*".join(re.escape(part) for part in re.split(" ?… ?", line))
            found = re.search(f"(?m)^{pattern}$", rest)
            assert found, (line, done.stdout)
            rest = rest[found.end() + 1 :]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (PROJECT / "README.md").read_text()
    assert [name(page) for page in PROJECT.glob("docs/*.md") if f"({name(page)})" not in readme] == []


def test_the_version_is_the_changelogs_first_heading_and_no_other_release_has_it():
    headings = re.findall(r"(?m)^## (.*)", (PROJECT / "CHANGELOG.md").read_text())
    assert headings[0] == __version__
    numbers = [tuple(map(int, heading.split("."))) for heading in headings]
    assert numbers == sorted(set(numbers), reverse=True)


def test_every_rule_is_listed():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name(rule) for rule in PROJECT.glob("rules/*/*.md") if f"{name(rule)})" not in manual] == []


def test_every_event_is_listed_with_its_fields():
    rows = (PROJECT / "docs/ledger.md").read_text().splitlines()
    for event, fields in FIELDS.items():
        (row,) = [row for row in rows if row.startswith("| ") and f"`{event}`" in row]
        assert [field for field in fields if f"`{field}`" not in row] == []
