"""A stand-in for GitHub's API, with the paging, ETags, limits and fields that its reference describes.

It leaves out the fields that tipstaff does not read. `github_description.py` checks the others.
"""

import base64
import hashlib
import json
import re
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from urllib.parse import urlencode

from support.github_graphql import answer_query
from support.loopback import Loopback, Reply
from support.sandbox import NOW, Sandbox
from tipstaff.model.times import format_time, parse_time

TOKEN = "token-for-the-stand-in"
_HOME = {"id": 1, "full_name": "acme/widgets"}
JOB_LOGIN = "github-actions[bot]"
_INVALID = Reply({"message": "Validation Failed"}, 422)
_NOT_FOUND = Reply({"message": "Not Found"}, 404)


def ago(**span):
    return format_time(parse_time(NOW) - timedelta(**span))


def account(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _as_issue(pull):
    shared = ("id", "number", "title", "body", "state", "user", "created_at", "updated_at")
    return {key: pull[key] for key in shared} | {
        "assignee": None,
        "closed_at": None,
        "pull_request": {"url": None},
    }


@contextmanager
def hosting(project, folder, monkeypatch):
    """Makes a stand-in the project's `origin`. It serves a clone of the project, which is put in `folder`."""
    project.git("clone", "-q", ".", folder)
    with GitHub() as server:
        server.repository = Sandbox(folder)
        project.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


class GitHub(Loopback):
    """It serves `acme/widgets` under /api/v3, as GitHub Enterprise Server does."""

    def __init__(self):
        super().__init__()
        self.remote = f"{self.url}/acme/widgets.git"
        self.environment = {"GH_HOST": self.authority, "GH_ENTERPRISE_TOKEN": TOKEN}
        self.issues, self.pulls, self.blockers = {}, {}, {}
        self.statuses = defaultdict(list)
        """By commit, oldest first."""
        self.login = "poster"
        """Whose the token is. A job's may not ask."""
        self.settings = {"archived": False, "permissions": {"admin": False, "push": True, "pull": True}}
        self._ids = count(1)
        self.timelines, self.reviews, self.comments = defaultdict(list), defaultdict(list), defaultdict(list)
        self.check_runs, self.activity = defaultdict(list), defaultdict(list)
        self.workflow_runs = defaultdict(list)
        self.deleted_commits = set()
        self.mergeable = {}
        """By number, and unknown for any other. As on GitHub, the listing does not give it."""
        self.has_graphql = True
        self.repository = None
        """A `Sandbox` whose branches git may fetch from here, with the token."""
        self.limit = None
        """Of REST requests, and of GraphQL's points. As on GitHub, a 304 costs nothing."""
        self.spent = Counter()

    def _numbered(self, title, at, fields):
        number = len(self.issues) + len(self.pulls) + 1
        at = at or ago(days=1)
        return {
            "id": 1000 + number,
            "number": number,
            "title": title,
            "state": "open",
            "created_at": at,
            "updated_at": at,
        } | fields

    def issue(self, title="A task", at=None, **fields):
        usual = {"user": account("ann"), "assignee": None, "state_reason": None, "closed_at": None}
        issue = self._numbered(title, at, usual | fields)
        self.issues[issue["number"]] = issue
        return issue["number"]

    def pull(self, title="Work", body=None, branch=None, at=None, author="bot", repo=_HOME, **fields):
        usual = {"body": body, "user": account(author), "draft": False, "merged_at": None}
        usual |= {"auto_merge": None, "labels": []}
        pull = self._numbered(title, at, usual | {"requested_reviewers": [], "requested_teams": []} | fields)
        number = pull["number"]
        branch = branch or f"work/{number}x"
        pull["head"] = {"ref": branch, "label": f"acme:{branch}", "repo": repo}
        pull["base"] = {"ref": "main", "label": "acme:main", "sha": "", "repo": _HOME}
        pull["html_url"] = f"{self.url}/acme/widgets/pull/{number}"
        pull["node_id"] = f"PR_{number}"
        self.pulls[number] = pull
        self.push(number, pull["created_at"])
        return number

    def push(self, number, at, check=None, made_at=None):
        head = self.pulls[number]["head"]
        head["sha"] = hashlib.sha1(f"{number} {len(self.timelines[number])}".encode()).hexdigest()
        self.timelines[number].append(
            {"event": "committed", "sha": head["sha"], "committer": {"date": made_at or at}}
        )
        self.activity[f"refs/heads/{head['ref']}"].insert(0, {"timestamp": at, "activity_type": "push"})
        self._touch(number, at)
        if check:
            self.check(number, check)

    def check(self, number, conclusion, name="test", app=1, suite=1, workflow=None, event="pull_request"):
        head = self.pulls[number]["head"]["sha"]
        runs, origin = self.check_runs[head], {"app": {"id": app}, "check_suite": {"id": suite}}
        runs.insert(
            0, {"id": len(runs) + 1, "name": name, "started_at": None, "conclusion": conclusion} | origin
        )
        if workflow:
            self.workflow_runs[head].append(
                {"check_suite_id": suite, "workflow_id": workflow, "event": event}
            )

    def status(self, commit, state, context="ci", description=None):
        status = {"id": next(self._ids), "state": state, "context": context, "description": description}
        self.statuses[commit].append(status)
        return status

    def newest_statuses(self, commit):
        return [*{status["context"].lower(): status for status in self.statuses[commit]}.values()]

    def comment(self, number, body, login, at=None, edited_at=None):
        """Only a comment with a time is on the timeline."""
        if at:
            self.event(number, "commented", at, actor=account(login), body=body, updated_at=edited_at or at)
            self._touch(number, edited_at or at)
        comment = {"id": next(self._ids), "body": body, "user": account(login)}
        self.comments[number].append(comment)
        return comment

    def event(self, number, event, at, **fields):
        self.timelines[number].append({"event": event, "created_at": at, **fields})
        self._touch(number, at)

    def _touch(self, number, at):
        row = self.pulls.get(number) or self.issues[number]
        row["updated_at"] = max(row["updated_at"], at)

    def request_review(self, number, login, at):
        self.pulls[number]["requested_reviewers"].append(account(login))
        self.event(number, "review_requested", at, requested_reviewer=account(login))

    def request_team(self, number, slug, at):
        self.pulls[number]["requested_teams"].append({"slug": slug, "name": slug})
        self.event(number, "review_requested", at, requested_team={"slug": slug, "name": slug})

    def review(self, number, login, state, at):
        pull = self.pulls[number]
        pull["requested_reviewers"] = [user for user in pull["requested_reviewers"] if user["login"] != login]
        review = {"id": len(self.reviews[number]) + 1, "user": account(login), "state": state}
        self.reviews[number].append(review | {"submitted_at": at, "commit_id": pull["head"]["sha"]})
        self._touch(number, at)

    def merge(self, number, at):
        self.pulls[number] |= {"state": "closed", "merged_at": at, "updated_at": at}

    def answer(self, request):
        if self.repository and (file := re.fullmatch(r"/acme/widgets(?:\.git)?/(.*)", request.path)):
            return self._to_git(request, file[1])
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return Reply({"message": "Bad credentials"}, 401)
        is_query = self.has_graphql and (request.method, request.path) == ("POST", "/api/graphql")
        resource = "graphql" if is_query else "core"
        if self.limit is not None and self.spent[resource] >= self.limit:
            spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3600}
            return Reply({"message": "API rate limit exceeded"}, 403, spent)
        reply = (
            Reply(answer_query(self, request.body["variables"]["ids"])) if is_query else self._rest(request)
        )
        with self._lock:
            self.spent[resource] += reply.status != 304
        return reply

    def _to_git(self, request, path):
        """Speaks git's dumb protocol, which only asks for files."""
        credentials = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {credentials}":
            return Reply(b"", 401, {"WWW-Authenticate": 'Basic realm="GitHub"'})
        if path == "info/refs":
            rows = self.repository.git(
                "for-each-ref", "--format=%(objectname)%09%(refname)", "refs/heads", "refs/pull"
            )
            return Reply(f"{rows}\n".encode())
        file = self.repository.root / ".git" / path
        return Reply(file.read_bytes()) if file.is_file() else _NOT_FOUND

    def _rest(self, request):
        if (request.method, request.path) == ("GET", "/api/v3/user"):
            refusal = Reply({"message": "Resource not accessible by integration"}, 403)
            return refusal if self.login.endswith("[bot]") else Reply(account(self.login))
        route = re.fullmatch(r"/api/v3/(?:repos/acme/widgets|repositories/1)(/.*|)", request.path)
        reply = self._route(request, route[1].split("/")[1:]) if route else _NOT_FOUND
        if request.method != "GET" or reply.status != 200:
            return reply
        etag = f'W/"{hashlib.sha1(json.dumps(reply.body).encode()).hexdigest()}"'
        if request.headers.get("if-none-match") == etag:
            return Reply(b"", 304, {"ETag": etag})
        return Reply(reply.body, 200, reply.headers | {"ETag": etag})

    def _route(self, request, parts):
        match request.method, *parts:
            case ("GET",):
                return Reply(_HOME | self.settings)
            case "GET", "pulls":
                return self._listing(request, self.pulls.values())
            case "GET", "issues":
                return self._listing(request, [*self.issues.values(), *map(_as_issue, self.pulls.values())])
            case "GET", "issues", number, "dependencies", "blocked_by" if int(number) in self.blockers:
                return self._page(request, self.blockers[int(number)])
            case "GET", "issues", number if int(number) in self.issues:
                return Reply(self.issues[int(number)])
            case (("GET" | "PATCH"), "pulls", number) if int(number) in self.pulls:
                self.pulls[int(number)] |= request.body or {}
                merges = self.mergeable.get(int(number))
                state = {True: "clean", False: "dirty", None: "unknown"}[merges]
                return Reply(self.pulls[int(number)] | {"mergeable": merges, "mergeable_state": state})
            case "GET", "pulls", number, "reviews":
                return self._page(request, self.reviews[int(number)])
            case "GET", "issues", number, "timeline":
                return self._page(request, self.timelines[int(number)])
            case "GET", "issues", number, "comments":
                return self._page(request, self.comments[int(number)])
            case "POST", "issues", number, "comments":
                if len(request.body["body"]) > 65_536:
                    return _INVALID
                return Reply(self.comment(int(number), request.body["body"], self.login), 201)
            case (("PATCH" | "DELETE"), "issues", "comments", comment_id):
                return self._change_comment(request, int(comment_id))
            case "POST", "statuses", commit:
                if not self._has_commit(commit) or len(request.body["description"]) > 140:
                    return _INVALID
                return Reply(self.status(commit, **request.body) | {"creator": {"login": self.login}}, 201)
            case "GET", "git", "commits", commit if self._has_commit(commit):
                return Reply({"sha": commit})
            case "GET", "commits", commit, "check-runs":
                runs = self.check_runs[commit]
                if request.query.get("filter") != "all":
                    runs = [*{(run["check_suite"]["id"], run["name"]): run for run in runs[::-1]}.values()]
                page = self._page(request, runs)
                return Reply({"total_count": len(runs), "check_runs": page.body}, 200, page.headers)
            case "GET", "actions", "runs":
                return Reply({"workflow_runs": self.workflow_runs[request.query["head_sha"]]})
            case "GET", "commits", commit, "status":
                return self._combined_status(request, self.newest_statuses(commit))
            case "GET", "activity":
                return self._page(request, self.activity[request.query["ref"]])
        return _NOT_FOUND

    def _has_commit(self, commit):
        if any(event.get("sha") == commit for events in self.timelines.values() for event in events):
            return True
        return bool(self.repository) and commit in self.repository.git("rev-list", "--all").split()

    def _change_comment(self, request, comment_id):
        """As on GitHub, whoever may write to the repository may change anyone's comment."""
        for comments in self.comments.values():
            for comment in [it for it in comments if it["id"] == comment_id]:
                if request.method == "DELETE":
                    comments.remove(comment)
                    return Reply(b"", 204)
                comment["body"] = request.body["body"]
                return Reply(comment)
        return _NOT_FOUND

    def _combined_status(self, request, statuses):
        states = {status["state"] for status in statuses}
        state = (
            "success" if states == {"success"} else "failure" if states & {"failure", "error"} else "pending"
        )
        page = self._page(request, statuses)
        return Reply({"state": state, "total_count": len(statuses), "statuses": page.body}, 200, page.headers)

    def _listing(self, request, rows):
        query = {"state": "open", "sort": "created", "direction": "desc", "since": ""} | request.query
        rows = [
            row
            for row in rows
            if query["state"] in ("all", row["state"]) and row["updated_at"] >= query["since"]
        ]
        rows.sort(
            key=lambda row: (row[f"{query['sort']}_at"], row["number"]), reverse=query["direction"] == "desc"
        )
        return self._page(request, rows)

    def _page(self, request, rows):
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        path = request.path.replace("repos/acme/widgets", "repositories/1")
        link = f'<{self.url}{path}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
        return Reply(
            rows[(page - 1) * size : page * size], 200, {"Link": link} if page * size < len(rows) else {}
        )
