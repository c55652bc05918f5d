"""A stand-in for GitHub's API, with the paging, ETags, limits and fields that its reference describes."""

import base64
import hashlib
import json
import re
import time
from collections import Counter, defaultdict
from datetime import timedelta
from urllib.parse import urlencode

from support.github_graphql import answer_query
from support.loopback import Loopback, Reply
from support.sandbox import NOW
from tipstaff.model.times import format_time, parse_time

TOKEN = "token-for-the-stand-in"
_HOME = {"id": 1, "full_name": "acme/widgets"}
_NOT_FOUND = Reply({"message": "Not Found"}, 404)


def ago(**span):
    return format_time(parse_time(NOW) - timedelta(**span))


class GitHub(Loopback):
    """It serves `acme/widgets` under /api/v3, as GitHub Enterprise Server does."""

    def __init__(self):
        super().__init__()
        self.remote = f"{self.url}/acme/widgets.git"
        self.environment = {"GH_HOST": self.authority, "GH_ENTERPRISE_TOKEN": TOKEN}
        self.issues, self.pulls, self.statuses = {}, {}, {}
        self.timelines, self.reviews, self.comments = defaultdict(list), defaultdict(list), defaultdict(list)
        self.check_runs, self.activity = defaultdict(list), defaultdict(list)
        self.workflow_runs = defaultdict(list)
        self.deleted_commits = set()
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
            "number": number,
            "title": title,
            "state": "open",
            "created_at": at,
            "updated_at": at,
        } | fields

    def issue(self, title="A task", at=None, **fields):
        issue = self._numbered(title, at, {"assignee": None, "state_reason": None} | fields)
        self.issues[issue["number"]] = issue
        return issue["number"]

    def pull(self, title="Work", body=None, branch=None, at=None, author="bot", repo=_HOME, **fields):
        usual = {"body": body, "user": {"login": author}, "draft": False, "merged_at": None}
        pull = self._numbered(title, at, usual | {"requested_reviewers": [], "requested_teams": []} | fields)
        number = pull["number"]
        pull["head"] = {"ref": branch or f"work/{number}x", "repo": repo}
        pull["base"] = {"ref": "main", "repo": _HOME}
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
        runs.insert(0, {"id": len(runs) + 1, "name": name, "conclusion": conclusion} | origin)
        if workflow:
            self.workflow_runs[head].append(
                {"check_suite_id": suite, "workflow_id": workflow, "event": event}
            )

    def event(self, number, event, at, **fields):
        self.timelines[number].append({"event": event, "created_at": at, **fields})
        self._touch(number, at)

    def _touch(self, number, at):
        self.pulls[number]["updated_at"] = max(self.pulls[number]["updated_at"], at)

    def request_review(self, number, login, at):
        self.pulls[number]["requested_reviewers"].append({"login": login})
        self.event(number, "review_requested", at, requested_reviewer={"login": login})

    def request_team(self, number, slug, at):
        self.pulls[number]["requested_teams"].append({"slug": slug})
        self.event(number, "review_requested", at, requested_team={"slug": slug})

    def review(self, number, login, state, at):
        pull = self.pulls[number]
        pull["requested_reviewers"] = [user for user in pull["requested_reviewers"] if user["login"] != login]
        review = {"id": len(self.reviews[number]) + 1, "user": {"login": login}, "state": state}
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
        route = re.fullmatch(r"/api/v3/(?:repos/acme/widgets|repositories/1)/(.*)", request.path)
        reply = self._route(request, route[1].split("/")) if route else _NOT_FOUND
        if request.method != "GET" or reply.status != 200:
            return reply
        etag = f'W/"{hashlib.sha1(json.dumps(reply.body).encode()).hexdigest()}"'
        if request.headers.get("if-none-match") == etag:
            return Reply(b"", 304, {"ETag": etag})
        return Reply(reply.body, 200, reply.headers | {"ETag": etag})

    def _route(self, request, parts):
        match request.method, *parts:
            case "GET", "pulls":
                return self._listing(request, self.pulls.values())
            case "GET", "issues":
                pulls = [pull | {"pull_request": {"url": ""}} for pull in self.pulls.values()]
                return self._listing(request, [*self.issues.values(), *pulls])
            case "GET", "issues", number if int(number) in self.issues:
                return Reply(self.issues[int(number)])
            case _, "pulls", number if int(number) in self.pulls:
                self.pulls[int(number)] |= request.body or {}
                return Reply(self.pulls[int(number)])
            case "GET", "pulls", number, "reviews":
                return self._page(request, self.reviews[int(number)])
            case "GET", "issues", number, "timeline":
                return self._page(request, self.timelines[int(number)])
            case "GET", "issues", number, "comments":
                return self._page(request, self.comments[int(number)])
            case "POST", "issues", number, "comments":
                self.comments[int(number)].append(request.body)
                return Reply(request.body, 201)
            case "GET", "commits", commit, "check-runs":
                runs = self.check_runs[commit]
                if request.query.get("filter") != "all":
                    runs = [*{(run["check_suite"]["id"], run["name"]): run for run in runs[::-1]}.values()]
                page = self._page(request, runs)
                return Reply({"total_count": len(runs), "check_runs": page.body}, 200, page.headers)
            case "GET", "actions", "runs":
                return Reply({"workflow_runs": self.workflow_runs[request.query["head_sha"]]})
            case "GET", "commits", commit, "status":
                state = self.statuses.get(commit)
                return Reply({"state": state or "pending", "statuses": [{"state": state}] if state else []})
            case "GET", "activity":
                return self._page(request, self.activity[request.query["ref"]])
        return _NOT_FOUND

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
