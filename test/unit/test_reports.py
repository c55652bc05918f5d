import gzip
import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings, strategies as st
from markdown_it import MarkdownIt

from support.sandbox import NOW, Sandbox
from support.troubles import HOSTILE, ODD_PATH, add_troubles, feed
from tipstaff.engine.check import Result, merge_and_sort
from tipstaff.model.finding import Finding
from tipstaff.model.wording import printable
from tipstaff.report import github, html, junit, sarif


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def finding(level, subject="t1", code=0, **fields):
    defaults = {"kind": "a_kind", "message": "is wrong", "category": "tasks", "rule": "own.rule@2"}
    return Finding(level=level, subject=subject, exit_code=code, **defaults | fields)


def result(context, *findings):
    return Result(context, merge_and_sort(list(findings)))


@pytest.fixture
def of_each_level(repo):
    return result(
        repo.context(),
        finding("ERROR", "error", 12),
        finding("FAIL", "fail", 10, paths=(ODD_PATH, "b.md"), line=3, fix="mend it"),
        finding("WARN", "strict", 10, paths=("whole.md",)),
        finding("WARN", "warn", paths=("/outside/policy.yaml", "../beside.md"), line=2),
        finding("INFO", "waived", waiver={"reason": "later", "until": "2027-01-01", "level": "FAIL"}),
        finding("SKIP", "skip"),
        finding("OK", "ok"),
    )


def test_sarif_has_a_level_and_a_file_for_every_result(of_each_level):
    (run,) = json.loads(sarif.render(of_each_level))["runs"]
    places = [row["locations"][0]["physicalLocation"] for row in run["results"]]
    assert [
        (
            row["properties"]["subject"],
            row["level"],
            unquote(place["artifactLocation"]["uri"]),
            place.get("region"),
        )
        for row, place in zip(run["results"], places, strict=True)
    ] == [
        ("error", "error", ".", None),
        ("fail", "error", ODD_PATH, {"startLine": 3}),
        ("strict", "error", "whole.md", None),
        ("warn", "warning", ".", None),
        ("waived", "note", ".", None),
    ]
    assert run["results"][-1]["suppressions"][0]["justification"] == "later"
    assert {run["tool"]["driver"]["rules"][row["ruleIndex"]]["id"] for row in run["results"]} == {"own.rule"}
    (invocation,) = run["invocations"]
    assert (invocation["executionSuccessful"], invocation["exitCode"]) == (False, 12)
    assert [note["level"] for note in invocation["toolExecutionNotifications"]] == ["error", "note"]


def test_sarif_text_holds_no_link_and_no_placeholder(repo):
    report = sarif.render(result(repo.context(), finding("WARN", message=r"\[a](b) {0}")))
    assert json.loads(report)["runs"][0]["results"][0]["message"]["text"] == r"t1: \\\[a\](b) {{0}}"


def test_junit_fails_exactly_what_blocks(of_each_level):
    root = ElementTree.fromstring(junit.render(of_each_level))
    cases = {case.get("name").split()[1]: case for case in root.iter("testcase")}
    assert {name: [child.tag for child in case] for name, case in cases.items()} == {
        "error": ["error"],
        "fail": ["failure"],
        "strict": ["failure"],
        "warn": ["system-out"],
        "waived": ["system-out"],
        "skip": ["skipped"],
        "ok": [],
    }
    assert [root.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["7", "2", "1", "1"]
    assert (cases["fail"].get("file"), cases["fail"].get("line")) == (ODD_PATH, "3")


def test_github_annotates_what_is_wrong(of_each_level):
    assert github.render(of_each_level).splitlines() == [
        "::error title=ERROR a_kind::error: is wrong",
        "::error file=backlog/tasks/task-1 - 50%25%2C a%3A%3Ab #é.md,line=3,title=FAIL a_kind"
        "::fail: is wrong%0Afix: mend it",
        "::error file=whole.md,title=WARN a_kind::strict: is wrong",
        "::warning title=WARN a_kind::warn: is wrong",
        "SKIP skip: is wrong",
        "doctor: 1 ERROR, 1 FAIL, 2 WARN, 1 SKIP, 1 OK, 1 waived (exit 12)",
    ]


def test_a_long_job_summary_stays_under_githubs_limit_and_keeps_every_kind(repo):
    many = [finding("FAIL", f"t{n}", message="é" * 500) for n in range(2000)]
    text = github.job_summary(result(repo.context(), *many, finding("WARN", "last", kind="other")))
    assert len(text.encode()) < 1 << 20
    assert text.count("<code>t") + int(re.search(r"([\d,]+) more findings", text)[1].replace(",", "")) == 2000
    assert "<code>last</code>" in text


_PIECES = [
    "::",
    "##[",
    "##",
    "[",
    "]",
    "(",
    ")",
    "<b>",
    "&amp;",
    "%0A",
    "\n",
    "*",
    "_",
    "`",
    "\\",
    "~~",
    " ",
    "a",
]
_TEXT = st.lists(
    st.sampled_from([*_PIECES, "\ud800", "\ufffe"]) | st.characters(), min_size=1, max_size=8
).map("".join)


@settings(max_examples=150)
@given(text=_TEXT)
@example(text=HOSTILE)
def test_any_text_stays_text_in_every_format(repo, text):
    context = repo.context("watch")

    def reports(value):
        fields = dict.fromkeys(("message", "title", "fix", "reproduce", "kind", "category"), value)
        found = result(
            context, finding("FAIL", value, 10, paths=(f"a{value}",), evidence={value: value}, **fields)
        )
        texts = {module: module.render(found) for module in (sarif, junit, github, html)}
        return texts, Page(MarkdownIt().enable(["strikethrough", "table"]).render(github.job_summary(found)))

    (plain, plain_summary), (texts, job_summary) = reports("plain"), reports(text)
    for module, report in texts.items():
        commands = [line for line in report.splitlines() if line.lstrip().startswith("::")]
        assert len(commands) == (module is github)
        assert "##[" not in report
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e]", report)
    assert json.loads(texts[sarif])["runs"][0]["results"][0]["properties"]["subject"] == text
    assert ElementTree.fromstring(texts[junit]).find(".//failure").get("message") == printable(text)
    assert texts[github].split("::")[1].count(",") == 1
    assert f"fix: {printable(text)}" in unquote(texts[github]).split("\n")
    page, plain_page = Page(texts[html]), Page(plain[html])
    assert (page.tags, page.attributes) == (plain_page.tags, plain_page.attributes)
    assert printable(text) in page.text
    assert job_summary.tags == plain_summary.tags
    assert f"{printable(text)}: {printable(text)}fix:" in job_summary.text


def section(markup, name):
    return Page(re.search(f'<section id="{name}">.*?</section>', markup, re.DOTALL)[0]).text


def test_the_page_tells_each_part_of_the_story(repo):
    add_troubles(repo, "A title")
    markup = repo.run("doctor", "--format", "html", "--now", NOW, expect=10).out
    assert "Incomplete" not in markup
    assert "Failed dependency deadlock" in section(markup, "wrong")
    assert "900,001" in section(markup, "tokens")
    assert re.search(r"2 tasks wait.*build.*failed.*ship.*announce", section(markup, "deadlocks"), re.DOTALL)
    assert re.search(
        r"burner.*10:30.*10:40Running.*900,001 tokens.*Did not pass.*not pushed",
        section(markup, "timelines"),
        re.DOTALL,
    )
    assert "1 action in the last 24 hours, of which 1 failed" in section(markup, "act")


def test_a_long_chain_is_counted_in_full_and_drawn_in_part(repo):
    chain = [(9, "task.created", {"task": f"t{n}", "depends_on": [f"t{n - 1}"]}) for n in range(1, 3001)]
    feed(
        repo,
        [(9, "task.created", {"task": "t0"}), (8, "task.state", {"task": "t0", "state": "failed"}), *chain],
    )
    text = section(repo.run("doctor", "--format", "html", "--now", NOW, expect=10).out, "deadlocks")
    assert "3,000 tasks wait behind a failed one" in text
    assert "2,980 more tasks" in text


def test_the_demos_page_shows_dollars_branches_and_a_marked_loop(repo, tmp_path):
    repo.run("demo", tmp_path / "shop", expect=0)
    shop = Sandbox(tmp_path / "shop")
    markup = shop.run("doctor", "--format", "html", expect=10).out
    assert "Incomplete" not in markup
    for row in shop.run("usage", "--by", "outcome", "--json").rows:
        assert not row["usd"] or f"${row['usd']:,.2f}" in section(markup, "dollars")
    today = shop.run("usage", "--by", "day", "--json").rows[-1]
    assert f'title="{today["day"]}: ${today["usd"]:,.2f}"' in markup
    assert re.search(r"claude/gift-cards.*not pushed\s+stranded", section(markup, "branches"), re.DOTALL)
    (loop,) = shop.doctor(now=None).of("session_loop")
    (case,) = loop["evidence"]["cases"]
    marked = markup.count('<span class="badge warn">session loop</span>')
    assert marked == case["last_call"] - case["first_call"] + 1


@pytest.mark.parametrize(("limit", "value"), [("_MOST_RESULTS", 300), ("_MOST_BYTES", 8000)])
def test_sarif_keeps_the_worst_within_githubs_limits_and_says_what_it_left_out(
    repo, monkeypatch, limit, value
):
    monkeypatch.setattr(sarif, limit, value)
    many = [finding("WARN", f"t{n}") for n in range(400)]
    log = sarif.render(result(repo.context(), *many, finding("FAIL", "worst", 10)))
    (run,) = json.loads(log)["runs"]
    assert {"_MOST_RESULTS": len(run["results"]), "_MOST_BYTES": len(gzip.compress(log.encode()))}[
        limit
    ] <= value
    assert run["results"][0]["properties"]["subject"] == "worst"
    (note,) = run["invocations"][0]["toolExecutionNotifications"]
    assert note["message"]["text"].startswith(f"{401 - len(run['results'])} findings")


def test_an_error_is_the_pages_headline(repo):
    page = html.render(result(repo.context(), finding("ERROR", code=12), finding("OK", "other")))
    assert '<h1 class="bad">Not everything could be checked</h1>' in page


def test_a_trackers_timeline_and_cycle_are_told_without_a_ledger(repo):
    link = [{"depends_on_id": "bd-1", "type": "blocks"}]
    row = {"id": "bd-1", "title": "t", "status": "in_progress", "updated_at": "2026-01-02T03:04:00Z"}
    repo.write(".beads/issues.jsonl", json.dumps(row | {"dependencies": link}))
    markup = repo.run("doctor", "--format", "html", "--now", NOW, expect=0).out
    assert "A cycle of 1 task" in section(markup, "deadlocks")
    assert "2026-01-02 03:04Running" in section(markup, "timelines")


def test_after_act_the_page_still_shows_the_deadlock_and_an_undo_that_works(repo):
    add_troubles(repo, "A title")
    repo.run("act", "--apply", expect=0)
    markup = repo.run("doctor", "--format", "html", expect=0).out
    assert re.search(r"build.*failed.*ship.*stopped.*announce", section(markup, "deadlocks"), re.DOTALL)
    undo = re.search(r"Stop task ship Ship it\s+tipstaff act undo (\w+)", section(markup, "act"))
    repo.run("act", "undo", undo[1], expect=0)
    assert "undone" in section(repo.run("doctor", "--format", "html").out, "act")
