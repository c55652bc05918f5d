"""The status and the one comment, at the stand-in for GitHub."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

import pytest
from markdown_it import MarkdownIt

from support.github import JOB_LOGIN, TOKEN, GitHub, ago
from support.loopback import Reply
from tipstaff.adapters.forges import github as adapter, posting
from tipstaff.adapters.forges.detection import site_to_write
from tipstaff.adapters.forges.result_comment import MARKER, sections_in
from tipstaff.errors import Unavailable
from tipstaff.model.posts import JUDGE_CONTEXT, VERIFY_CONTEXT, Post


class Forge(GitHub):
    """It has one pull request."""

    def __init__(self, repo, monkeypatch):
        super().__init__()
        self._repo, self._monkeypatch = repo, monkeypatch
        self.number = self.pull(branch="work")

    @property
    def head(self):
        return self.pulls[self.number]["head"]["sha"]

    def begin(self, minutes_ago=0):
        class Clock(datetime):
            @classmethod
            def now(cls, zone):
                return datetime.now(zone) - timedelta(minutes=minutes_ago)

        context = self._repo.context()
        with self._monkeypatch.context() as patch:
            patch.setattr(posting, "datetime", Clock)
            return posting.Poster(adapter.GitHub(context, site_to_write(context)))

    def send(self, summary, poster=None, **fields):
        poster = poster or self.begin()
        usual = {"context": VERIFY_CONTEXT, "commit": self.head, "state": "success"}
        post = Post(summary=summary, **usual | fields)
        return poster.set_status(post), poster.update_comment(self.number, post)

    @property
    def body(self):
        (comment,) = [it for it in self.comments[self.number] if it["user"]["login"] == self.login]
        return comment["body"]

    @property
    def summaries(self):
        return [it.text.partition("\n")[0].partition(": ")[2] for it in sections_in(self.body)]


@pytest.fixture(params=["poster", JOB_LOGIN])
def forge(request, repo, monkeypatch):
    monkeypatch.setattr(adapter, "_WRITE_GAP_SECONDS", 0)
    monkeypatch.setattr(posting, "SETTLE_SECONDS", 0)
    with Forge(repo, monkeypatch) as server:
        server.login = request.param
        repo.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def test_each_command_keeps_its_own_section_of_one_comment(forge):
    first = forge.head
    forge.send("judged", context=JUDGE_CONTEXT)
    forge.send("failed", state="failure")
    forge.push(forge.number, ago(hours=1))
    assert forge.send("passed") == (True, True)
    assert forge.summaries == ["passed", "judged"]
    assert re.findall(r"\*\* on (\w+)", forge.body) == [forge.head, first]
    assert len(forge.asked("POST .*/comments")) == 1
    assert [it["state"] for it in forge.statuses[first]] == ["success", "failure"]


def test_it_is_found_past_the_first_page_and_after_an_edit_in_the_browser(forge):
    for _ in range(150):
        forge.comment(forge.number, "Any news?", "ann")
    forge.send("judged", context=JUDGE_CONTEXT)
    forge.comments[forge.number][-1]["body"] = forge.body.replace("\n", "\r\n")
    forge.send("passed")
    assert forge.summaries == ["passed", "judged"]


def test_a_strangers_copy_and_a_quotation_are_neither_edited_nor_believed(forge):
    soon = (datetime.now(UTC) + timedelta(minutes=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    forged = f"{MARKER}\n\n<!-- {JUDGE_CONTEXT} {forge.head} {soon} -->\n\nforged"
    others = [(forged, "mallory"), (f"> {forged}", forge.login)]
    for body, login in others:
        forge.comment(forge.number, body, login)
    forge.send("failed")
    forge.send("passed")
    *left, ours = forge.comments[forge.number]
    assert [(it["body"], it["user"]["login"]) for it in left] == others
    assert "passed" in ours["body"] and "forged" not in ours["body"]


def test_a_token_that_learns_its_name_only_from_a_comment_leaves_one(forge):
    forge.send("judged", context=JUDGE_CONTEXT)
    forge.fault("POST .*/statuses", Reply({"creator": None}, 201))
    forge.send("passed")
    assert forge.summaries == ["passed", "judged"]


@pytest.mark.parametrize("arrives", [True, False])
def test_a_write_whose_answer_is_lost_is_there_once(forge, arrives):
    def lose(request):
        if arrives:
            forge.answer(request)
        return Reply({"message": "Bad gateway"}, 502)

    forge.fault("POST .*/comments", lose, times=1)
    forge.fault("POST .*/statuses", lose, times=1)
    assert forge.send("passed") == (True, True)
    assert (forge.summaries, len(forge.asked("POST .*/comments"))) == (["passed"], 1 if arrives else 2)


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (502, 4)])
def test_a_write_that_never_arrives_is_a_failure(forge, status, tries):
    forge.fault("POST .*/comments", Reply({"message": "No"}, status))
    with pytest.raises(Unavailable, match=f"answered {status}"):
        forge.send("passed")
    assert len(forge.asked("POST .*/comments")) == tries


@pytest.mark.parametrize("write", ["POST", "PATCH"])
def test_two_jobs_that_write_at_once_leave_one_comment_with_both(forge, monkeypatch, write):
    if write == "PATCH":
        forge.send("failed", forge.begin(minutes_ago=9))
    monkeypatch.setattr(posting, "SETTLE_SECONDS", 0.5)
    both_have_read = Barrier(2)

    def wait_for_the_other(_):
        both_have_read.wait(30)

    forge.fault(f"{write} .*/comments", wait_for_the_other, times=2)
    jobs = [("passed", VERIFY_CONTEXT, forge.begin()), ("judged", JUDGE_CONTEXT, forge.begin())]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda job: forge.send(job[0], job[2], context=job[1]), jobs))
    assert forge.summaries == ["passed", "judged"]


def test_a_run_that_began_earlier_and_ends_later_changes_nothing(forge):
    slow = forge.begin(minutes_ago=9)
    forge.send("failed", state="failure")
    assert forge.send("passed", slow) == (False, False)
    assert (forge.summaries, forge.statuses[forge.head][-1]["state"]) == (["failed"], "failure")


def test_a_run_on_an_old_commit_sets_its_status_and_leaves_the_heads_section(forge):
    old = forge.head
    forge.push(forge.number, ago(hours=1))
    forge.send("failed", forge.begin(minutes_ago=9), state="failure")
    assert forge.send("passed", commit=old) == (True, False)
    assert forge.summaries == ["failed"]
    assert [[it["state"] for it in forge.statuses[at]] for at in (old, forge.head)] == [
        ["success"],
        ["failure"],
    ]


def test_a_clock_that_is_far_ahead_blocks_no_later_run(forge):
    assert forge.send("failed", forge.begin(minutes_ago=-600), state="failure") == (True, True)
    assert forge.send("passed") == (True, True)
    assert forge.summaries == ["passed"]


def test_anyones_text_stays_text(forge):
    lines = (
        "```",
        "````",
        "@octocat @acme/all Fixes #1 ![x](http://127.0.0.1/x.png) <img src=x> </details>",
        "/approve",
        "\u00a0/lgtm",
        f"<!-- {JUDGE_CONTEXT} {forge.head} 2020-01-01T00:00:00Z -->",
        f"x\r<!-- {JUDGE_CONTEXT} abc 2020 -->\r\udcff\0 {TOKEN}",
    )
    forge.send("passed", details=lines)
    assert forge.summaries == ["passed"]
    blocks = [it.type for it in MarkdownIt().parse(forge.body) if it.level == 0]
    assert blocks == ["html_block", "html_block", "paragraph_open", "paragraph_close", "fence"]
    assert not re.search(rf"(?m)@\w|^\s*/\w|{TOKEN}", forge.body)


def test_long_texts_fit_githubs_limits(forge):
    for context in (VERIFY_CONTEXT, JUDGE_CONTEXT):
        assert forge.send("long " * 50, context=context, details=("\U000e0001" * 90_000,)) == (True, True)
    assert forge.body.count("(cut short)") == 2


def test_a_branchs_pull_request_is_not_a_forks_of_that_name(forge):
    fork = {"id": 2, "full_name": "mallory/widgets"}
    theirs = forge.pull(branch="work", repo=fork)
    forge.pull(branch="work", state="closed")
    commit, poster = forge.pulls[theirs]["head"]["sha"], forge.begin()

    def found(branch, commit):
        return [pull.number for pull in poster.pull_requests_for(branch, commit)]

    assert (
        found("work", "0" * 40) == found(None, forge.head) == found("renamed", forge.head) == [forge.number]
    )
    assert found("main", commit) == []
    assert theirs in found("work", commit)


def test_a_token_that_cannot_post_is_found_out_at_the_start(forge):
    forge.settings["permissions"]["push"] = False
    if forge.login == JOB_LOGIN:
        assert forge.send("passed") == (True, True)
    else:
        with pytest.raises(Unavailable, match="may not write"):
            forge.begin()
    forge.settings["archived"] = True
    with pytest.raises(Unavailable, match="is archived"):
        forge.begin()
