"""A real repository in a temporary folder, and the real command to run in it."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from tipstaff.engine.opening import new_context
from tipstaff.git.repo import Repo
from tipstaff.model.times import parse_time

PROJECT = Path(__file__).resolve().parents[2]
TIPSTAFF = str(Path(sys.executable).with_name("tipstaff"))
# Under `make test`, a call is forked from a warm process.
_WARM_CLIENT = [sys.executable, "-I", "-S", str(PROJECT / "test/support/warm_client.py")]
_START = _WARM_CLIENT if "WARM_SERVER" in os.environ else [TIPSTAFF]
SHELL_FUNCTION = f'tipstaff() {{ {shlex.join(_START)} "$@"; }}\n'
"""Put before a shell's command, it starts tipstaff as `Sandbox.run` does."""
NOW = "2026-06-01T12:00:00Z"

# Fetching a tool or a package needs the user's real home and settings, which every test then hides.
OUTER_ENVIRONMENT = dict(os.environ)
_HIDDEN = (
    "GIT_",
    "GH_",
    "GITHUB_",
    "GITEA_",
    "FORGEJO_",
    "MAC_",
    "TIPSTAFF_",
    "CLAUDE",
    "CODEX_",
    "GEMINI_",
    "OPENCODE",
    "COPILOT_",
    "CURSOR_",
    "AI_AGENT",
    "XDG_",
    "PP_",
    "PRE_COMMIT",
)


def isolate(home):
    """Hide the user's tokens, logs and settings from this process and its children."""
    for name in list(os.environ):
        unwanted = name.endswith("_API_KEY") or name in ("CI", "NO_COLOR", "PYTHONDONTWRITEBYTECODE")
        if unwanted or (name.startswith(_HIDDEN) and name != "GIT_SSL_CAINFO"):
            del os.environ[name]
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n"
        "[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n"
    )
    # The rules for secrets take seconds to compile, so the tests share them.
    rules = str(PROJECT / ".venv/secret-rules")
    os.environ.update(HOME=str(home), GIT_CONFIG_NOSYSTEM="1", KF_RULE_CACHE_DIR=rules)


def tool(name):
    """The path of a real program, fetched if need be."""
    fetch = [PROJECT / "scripts/tool", name]
    return subprocess.run(
        fetch, env=OUTER_ENVIRONMENT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()


class Run:
    def __init__(self, process):
        self.code, self.out, self.err = process.returncode, process.stdout, process.stderr

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def of(self, kind):
        """The findings of a kind, without OK and SKIP."""
        return [
            row for row in self.rows if row.get("kind") == kind and row.get("level") not in ("OK", "SKIP")
        ]

    def subjects(self, kind):
        return sorted(row["subject"] for row in self.of(kind))


class Sandbox:
    def __init__(self, root, *init_options):
        self.root = Path(root)
        if not (self.root / ".git").exists():
            self.root.mkdir(parents=True, exist_ok=True)
            self.git("init", "--quiet", *init_options)

    def git(self, *arguments, env=None):
        command = ["git", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.root, env=os.environ | (env or {}), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def policy(self, text):
        self.write(".ai/repo/policy.yaml", text)

    def commit(self, message="change", at=None):
        self.git("add", "--all")
        dates = {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at} if at else None
        self.git("commit", "--quiet", "--no-verify", "--allow-empty", "--message", message, env=dates)
        return self.git("rev-parse", "HEAD")

    def run(self, *arguments, expect=None, stdin="", env=None):
        """Run tipstaff. No test may see a traceback."""
        command = [*_START, *map(str, arguments)]
        environment = os.environ | (env or {})
        process = subprocess.run(
            command, cwd=self.root, env=environment, input=stdin, capture_output=True, text=True, timeout=300
        )
        assert "Traceback" not in process.stderr, process.stderr
        assert expect in (None, process.returncode), (
            f"exit {process.returncode}\n{process.stdout}{process.stderr}"
        )
        return Run(process)

    def doctor(self, *arguments, now=NOW, **options):
        return self.run("doctor", "--json", *(["--now", now] if now else []), *arguments, **options)

    def context(self, command="doctor", now=NOW, **options):
        reach = "tree" if command == "watch" else "local" if options.pop("offline", False) else "network"
        return new_context(
            Repo.discover(str(self.root)), reach, now=parse_time(now) if now else None, **options
        )
