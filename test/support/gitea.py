"""A real Gitea on loopback, and the calls that fill it."""

import base64
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from support.sandbox import tool
from support.waiting import wait_for

USERS = ("owner", "bot", "reviewer", "alice")
_SETTINGS = """\
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
REQUIRE_SIGNIN_VIEW = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[git.config]
core.hooksPath = {home}
[log]
LEVEL = Warn
"""
# Each hook starts Gitea again. Only these matter here, and not for Gitea's own pushes.
_HOOKS = {
    "post-receive": '[ "$GITEA_INTERNAL_PUSH" = true ] || exec hooks/post-receive',
    "proc-receive": "exec hooks/proc-receive",
}


class Gitea:
    def __init__(self, url, tokens):
        self.url, self.tokens = url, tokens
        self.narrow_token = ""
        """The owner's, with only the scopes that the manual asks for. It cannot ask whose it is."""
        self.environment = {"GITEA_URL": url, "GITEA_TOKEN": tokens["owner"]}
        self.http = httpx.Client(base_url=f"{url}/api/v1", timeout=120, trust_env=False)

    def call(self, method, path, user="owner", **body):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        answer = self.http.request(method, path, json=body or None, headers=headers)
        assert answer.is_success, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    def render(self, markdown, hosted):
        body = {"Text": markdown, "Mode": "comment", "Context": hosted.remote.removesuffix(".git")}
        answer = self.http.post(
            "/markdown", json=body, headers={"Authorization": f"token {self.tokens['owner']}"}
        )
        return answer.raise_for_status().text


class Hosted:
    """One repository on it, to which every user may write."""

    def __init__(self, gitea, name):
        self.gitea, self.path = gitea, f"/repos/owner/{name}"
        self.remote = f"{gitea.url}/owner/{name}.git"
        self.files = 0
        gitea.call("POST", "/user/repos", name=name, auto_init=True, default_branch="main", private=True)
        for user in USERS[1:]:
            self.call("PUT", f"/collaborators/{user}", permission="write")

    def call(self, method, path, user="owner", **body):
        return self.gitea.call(method, self.path + path, user, **body)

    def push(self, branch, new=False, file=None):
        """Each commit has content of its own, so that two branches that add one `file` are rivals."""
        self.files += 1
        where = {"branch": "main", "new_branch": branch} if new else {"branch": branch}
        # With one subject, two commits of the same second would pass for one that was amended.
        subject = f"work {self.files}"
        what = {"content": base64.b64encode(f"{subject}\n".encode()).decode(), "message": subject}
        made = self.call("POST", f"/contents/{file or self.files}.txt", "bot", **what, **where)
        return made["commit"]["sha"]

    def issue(self):
        return self.call("POST", "/issues", title="A task")["number"]

    def open(self, title, branch, body="", user="bot", base="main", file=None):
        self.push(branch, new=True, file=file)
        return self.call("POST", "/pulls", user, title=title, head=branch, base=base, body=body)["number"]

    def open_many(self, bodies):
        """Their branches share one commit and one push, which is much faster."""
        self.push("many", new=True)
        branches = [f"many-{n}" for n in range(len(bodies))]
        with tempfile.TemporaryDirectory() as clone:
            self.git(clone, "clone", "--branch", "many", self.remote, ".")
            self.git(clone, "push", "origin", *(f"HEAD:refs/heads/{name}" for name in branches))
        return [
            self.call("POST", "/pulls", "bot", title="Work", head=branch, base="main", body=body)["number"]
            for branch, body in zip(branches, bodies, strict=True)
        ]

    def git(self, folder, *arguments):
        """Runs git in a clone, as the agent."""
        token = f"http.extraHeader=Authorization: token {self.gitea.tokens['bot']}"
        options = {"check": True, "capture_output": True, "env": os.environ | {"no_proxy": "*"}}
        subprocess.run(["git", "-C", folder, "-c", token, *arguments], **options)

    def push_to(self, number, push=None):
        """Push a commit, and wait until Gitea has noted it on the pull request."""

        def pushes():
            events = self.call("GET", f"/issues/{number}/timeline")
            return sum(event["type"] == "pull_push" for event in events)

        before = pushes()
        push() if push else self.push(self.pull(number)["head"]["ref"])
        wait_for(lambda: pushes() > before)

    def pull(self, number):
        return self.call("GET", f"/pulls/{number}")

    def check(self, number, state, user="owner"):
        self.call("POST", f"/statuses/{self.pull(number)['head']['sha']}", user, state=state, context="ci")

    def request_review(self, number, reviewer):
        self.call("POST", f"/pulls/{number}/requested_reviewers", reviewers=[reviewer])

    def review(self, number, event, user="reviewer"):
        head = self.pull(number)["head"]["sha"]
        return self.call("POST", f"/pulls/{number}/reviews", user, event=event, body="seen", commit_id=head)[
            "id"
        ]

    def merge(self, number, how="merge", **options):
        def merged():
            try:
                self.call("POST", f"/pulls/{number}/merge", Do=how, **options)
            except AssertionError:
                return False
            return True

        wait_for(merged)

    def comments(self, number):
        return [comment["body"] for comment in self.call("GET", f"/issues/{number}/comments")]


@contextmanager
def running_gitea():
    # Gitea refuses to run as root, and another user may not reach the checkout: it gets a copy.
    home = Path(tempfile.mkdtemp(prefix="tipstaff-gitea-", dir="/tmp"))
    try:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        shutil.copy(tool("gitea"), home / "gitea")
        (home / "app.ini").write_text(_SETTINGS.format(home=home, port=port))
        for name, script in _HOOKS.items():
            (home / name).write_text(f"#!/bin/sh\n{script}\n")
            (home / name).chmod(0o755)
        options = {"cwd": home, "env": {"HOME": str(home), "PATH": os.defpath + ":/usr/local/bin"}}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            for path in (home, home / "app.ini"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with _serving([home / "gitea", "--config", home / "app.ini"], options, port) as gitea:
            yield gitea
    finally:
        shutil.rmtree(home, ignore_errors=True)


@contextmanager
def _serving(program, options, port):
    def run(*arguments):
        done = subprocess.run([*program, *arguments], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def add_user(name):
        account = ["--username", name, "--email", f"{name}@example.com", "--random-password"]
        said = run("admin", "user", "create", *account, "--must-change-password=false", "--access-token")
        return next(line for line in said.splitlines() if "Access token" in line).split()[-1]

    def answers():
        assert server.poll() is None, (options["cwd"] / "log.txt").read_text()
        try:
            return gitea.http.get("/version").status_code == 403
        except httpx.TransportError:
            return False

    run("migrate")
    gitea = Gitea(f"http://127.0.0.1:{port}", {name: add_user(name) for name in USERS})
    narrow = ["--token-name", "narrow", "--scopes", "write:repository,write:issue", "--raw"]
    gitea.narrow_token = run("admin", "user", "generate-access-token", "-u", "owner", *narrow).split()[-1]
    with open(options["cwd"] / "log.txt", "wb") as log:
        server = subprocess.Popen([*program, "web"], stdout=log, stderr=log, **options)
    try:
        wait_for(answers)
        yield gitea
    finally:
        gitea.http.close()
        server.kill()
        server.wait()
