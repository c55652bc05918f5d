"""Our requests, our reading of answers and the stand-in's answers, against GitHub's own description."""

import copy
from urllib.parse import urlsplit

import msgspec
import pytest

from support.github import JOB_LOGIN, GitHub, account, ago
from support.github_description import Operation, fields_read, lacks
from support.loopback import Reply, Request
from tipstaff.adapters.forges import github as adapter, posting
from tipstaff.adapters.forges.detection import detect, site_to_write
from tipstaff.adapters.forges.result_comment import MARKER
from tipstaff.model.posts import VERIFY_CONTEXT, Post
from tipstaff.system.http.client import Client

OPERATIONS = """\
GET /user, GET /, GET /pulls, GET /pulls/{pull_number}, PATCH /pulls/{pull_number}, GET /issues, \
GET /pulls/{pull_number}/reviews, GET /issues/{issue_number}, GET /issues/{issue_number}/timeline, \
GET /issues/{issue_number}/dependencies/blocked_by, GET /issues/{issue_number}/comments, \
POST /issues/{issue_number}/comments, PATCH /issues/comments/{comment_id}, \
DELETE /issues/comments/{comment_id}, GET /commits/{ref}, GET /commits/{ref}/check-runs, \
GET /commits/{ref}/status, POST /statuses/{sha}, GET /git/commits/{commit_sha}, GET /actions/runs, \
GET /activity"""
ONLY_ON_GITEA = {
    "head.repo.default_merge_style",
    "base.repo.default_merge_style",
    "has_pull_requests",
    "mirror",
    "empty",
    "dismissed",
    "team",
    "team.name",
    "team.slug",
}
ONLY_FOR_ONE_PULL_REQUEST = {("GET /pulls", "mergeable"), ("GET /pulls", "mergeable_state")}
"""The listing is read with the same shape."""


class Recording(GitHub):
    def __init__(self):
        super().__init__()
        self.exchanges, self.shapes = [], {}

    def answer(self, request):
        reply = super().answer(request)
        self.exchanges.append((Operation(request.method, request.path), request, copy.deepcopy(reply)))
        return reply


def fill(github):
    task = github.issue(assignee=account("ann"), body="Do it.")
    blocked = github.issue(issue_dependencies_summary={"blocked_by": 1, "total_blocked_by": 1})
    github.blockers[blocked] = [github.issues[task] | {"repository_url": f"{github.url}/repos/acme/widgets"}]
    github.issue(state="closed", state_reason="not_planned", closed_at=ago(hours=1))
    number = github.pull(body=f"Fixes #{task}")
    github.review(number, "ann", "CHANGES_REQUESTED", ago(hours=9))
    github.push(number, ago(hours=8))
    github.check(number, "failure", workflow=1)
    github.check(number, "success", suite=2, workflow=1)
    github.check(number, None, name="lint")
    github.request_review(number, "bob", ago(hours=7))
    github.request_team(number, "core", ago(hours=7))
    for event in ("reopened", "ready_for_review", "added_to_merge_queue", "head_ref_force_pushed"):
        github.event(number, event, ago(hours=6), commit_id=None)
    github.comment(number, "Stale.", "stale[bot]", ago(hours=5))
    github.timelines[github.pull()].clear()
    github.merge(github.pull(), ago(hours=1))
    for _ in range(2):
        github.comment(number, MARKER, JOB_LOGIN)
    return number


@pytest.fixture
def github(repo, monkeypatch):
    """The stand-in, after tipstaff has sent it every kind of request."""
    decode = Client._decode

    def noting_the_shape(client, body, shape, url):
        if shape is not object:
            server.shapes[Operation("GET", urlsplit(url).path).name] = shape
        return decode(client, body, shape, url)

    monkeypatch.setattr(Client, "_decode", noting_the_shape)
    monkeypatch.setattr(adapter, "_WRITE_GAP_SECONDS", 0)
    monkeypatch.setattr(adapter, "_PAGE_SIZE", 2)
    monkeypatch.setattr(posting, "SETTLE_SECONDS", 0)
    with Recording() as server:
        repo.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        number, context = fill(server), repo.context()
        source = detect(context)
        reading = source.read()
        reading.add_details(reading.pull_requests[:2])
        source.text_of(reading.tasks[0])
        head = source.fetch_pull_request(number).head
        assert source.close_pr(number, "Why.") and source.reopen_pr(number, "Why.")
        for server.login in ("poster", JOB_LOGIN):
            poster = posting.Poster(adapter.GitHub(context, site_to_write(context)))
            post = Post(context=VERIFY_CONTEXT, commit=head, state="error", summary="could not run")
            assert poster.has_commit(head) and not poster.has_commit("0" * 40)
            assert poster.pull_requests_for(None, head)
            assert poster.set_status(post) and poster.update_comment(number, post)
        assert reading.complete
        yield server


def test_every_request_and_every_answer_is_as_described(github):
    assert {operation.name for operation, _, _ in github.exchanges} == set(OPERATIONS.split(", "))
    faults = {
        f"{operation.name}: {fault}"
        for operation, request, reply in github.exchanges
        for fault in (*operation.request_faults(request), *operation.answer_faults(reply))
    }
    assert sorted(faults) == []
    versions = {request.headers["x-github-api-version"] for _, request, _ in github.exchanges}
    assert versions == {"2022-11-28"}


def test_each_field_that_is_read_is_described_and_the_stand_in_gives_those_that_github_must(github):
    unknown, missing = set(), set()
    for operation, _, reply in github.exchanges:
        if operation.name in github.shapes and reply.status == 200:
            read, described = fields_read(github.shapes[operation.name]), operation.fields()
            unknown |= {(operation.name, it) for it in read - described.keys() - ONLY_ON_GITEA}
            missing |= {(operation.name, it) for it in read if described.get(it) and lacks(reply.body, it)}
    assert (unknown, missing) == (ONLY_FOR_ONE_PULL_REQUEST, set())


def test_githubs_examples_and_its_barest_answers_can_be_read(github):
    operations = {operation.name: operation for operation, _, _ in github.exchanges}
    faults = set()
    for name, shape in github.shapes.items():
        # This example has `pushed_at`, where its own schema requires `timestamp`.
        examples = [] if name == "GET /activity" else operations[name].examples()
        for answer in (*examples, *operations[name].barest_answers()):
            try:
                msgspec.json.decode(msgspec.json.encode(answer), type=shape, strict=False)
            except msgspec.ValidationError as error:
                faults.add(f"{name}: {error}")
    assert sorted(faults) == []


@pytest.mark.parametrize(
    ("query", "sent", "reply"),
    [
        ({"limit": "50"}, {"state": "error"}, Reply({}, 201)),
        ({}, {"state": "flaky"}, Reply({}, 201)),
        ({}, {"context": "ci"}, Reply({}, 201)),
        ({}, {"state": "error", "url": ""}, Reply({}, 201)),
        ({}, {"state": "error"}, Reply({}, 200)),
        ({}, {"state": "error"}, Reply({"id": "1"}, 201)),
        ({}, {"state": "error"}, Reply({"creator": {"username": "ann"}}, 201)),
    ],
)
def test_a_departure_from_the_description_is_seen(query, sent, reply):
    operation = Operation("POST", "/repos/acme/widgets/statuses/abc")
    request = Request("POST", "", query, {}, sent)
    assert len([*operation.request_faults(request), *operation.answer_faults(reply)]) == 1
