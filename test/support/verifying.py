"""A project whose tests are a shell script, for `tipstaff verify`."""

import json
import os
import subprocess

import psutil

from support.sandbox import TIPSTAFF, Sandbox
from support.waiting import wait_for


class Project(Sandbox):
    """Its script counts its runs in `$OUTSIDE/runs`. That folder is not among the tested files."""

    def __init__(self, root, script="test ! -e broken", **settings):
        super().__init__(root)
        self.outside = self.root.with_name(f"{self.root.name}-outside")
        self.outside.mkdir(exist_ok=True)
        self.write("code.txt", "one\n")
        self.write("check.sh", f"OUTSIDE='{self.outside}'\necho run >> \"$OUTSIDE/runs\"\n{script}\n")
        self.configure(**settings)
        self.commit("Begin")

    def configure(self, **settings):
        self.policy(f"verify: {json.dumps({'command': ['sh', 'check.sh'], **settings})}\n")
        self.run("trust", expect=0)

    def write_policy(self, judge_url, command=("sh", "check.sh"), **more):
        """Writes a policy that has the tests, and a judge at this server."""
        judge = {"endpoints": {"local": {"url": f"{judge_url}/v1", "model": "qwen3-coder"}}}
        self.policy(json.dumps({"verify": {"command": command}, "judge": judge} | more))

    def verify(self, *arguments, expect=0, **options):
        (row,) = self.run("verify", "--json", *arguments, expect=expect, **options).rows
        return row

    def start(self, *arguments):
        """Starts the real program, in a process group of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [TIPSTAFF, "verify", "--json", *arguments]
        return subprocess.Popen(command, cwd=self.root, text=True, start_new_session=True, **pipes)

    def await_file(self, name):
        wait_for((self.outside / name).exists, pause=0.02)

    @property
    def runs(self):
        counter = self.outside / "runs"
        return len(counter.read_text().split()) if counter.exists() else 0

    @property
    def seen(self):
        """The files that the last run found, beside the project's own, if its script has `LIST_FILES`."""
        return set((self.outside / "seen").read_text().split()) - {"check.sh", "code.txt"}

    @property
    def results(self):
        exported = self.run("ledger", "export").out.splitlines()
        return [it for it in map(json.loads, exported) if it["event"] == "verify.result"]


LIST_FILES = 'ls > "$OUTSIDE/seen"'
PAUSE = 'touch "$OUTSIDE/paused"; for _ in $(seq 2400); do test -e "$OUTSIDE/go" && break; sleep 0.05; done'
"""A line of the script that waits for the test's word."""


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def finish(process):
    """Gives the exit code and the row of a started run."""
    out, _ = process.communicate(timeout=120)
    return process.returncode, json.loads(out) if out else None


def objects_of(repo):
    return {
        os.path.join(folder, it) for folder, _, files in os.walk(repo.root / ".git/objects") for it in files
    }
