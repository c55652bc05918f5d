"""A project with `verify.on_stop`, and Claude Code's hooks in it, called as the program calls them."""

import json
import subprocess
import uuid

from support.live_session import LiveSession
from support.sandbox import Sandbox

CHECK = """\
echo "$PWD" >>{runs}
failed=$(grep -l bad src/*)
for file in $failed; do echo "FAILED $file::test_it"; done
test -z "$failed"
"""
"""Each file of `src` that holds `bad` is a test that fails."""


def set_up(repo, check=CHECK, more="", command="[sh, check.sh]"):
    repo.write("check.sh", check.replace("{runs}", str(repo.root.parent / "runs")))
    repo.write("src/a", "good\n")
    repo.write("src/b", "good\n")
    repo.policy(f"verify: {{command: {command}, on_stop: true}}\n{more}")
    repo.commit()
    repo.run("trust", expect=0)


def runs(repo):
    """Gives the folder of each run of the tests."""
    file = repo.root.parent / "runs"
    return file.read_text().splitlines() if file.exists() else []


class Turns:
    def __init__(self, folder, home):
        self.log, self.folder, self.env = LiveSession(folder, home), folder, {}
        self.names_turns = True
        self.prompt()

    def prompt(self):
        self.log.prompt()
        self.prompt_id, self.was_sent_back = uuid.uuid4().hex, False

    def payload(self, name, command="", **fields):
        fields |= {"prompt_id": self.prompt_id} if self.names_turns else {}
        return json.dumps(self.log.payload(name, command, **fields))

    def hook(self, name, command="", **fields):
        stdin = self.payload(name, command, **fields)
        out = Sandbox(self.folder).run("guard", "--claude", stdin=stdin, expect=0, env=self.env).out
        answer = json.loads(out or "{}")
        return answer.get("reason", ""), answer.get("systemMessage", "")

    def run(self, command, **fields):
        """Runs a command as the agent's call, and gives what the person was told before it."""
        notice = self.hook("PreToolUse", command, **fields)[1]
        subprocess.run(command, shell=True, cwd=fields.get("cwd", self.folder), check=True)
        return notice

    def end(self, text="Done.", name="Stop", **fields):
        """Gives what the agent is sent back with, and what the person is told."""
        self.log.reply(text)
        fields = {"last_assistant_message": text, "stop_hook_active": self.was_sent_back} | fields
        answer = self.hook(name, **fields)
        self.was_sent_back |= bool(answer[0]) and name == "Stop"
        return answer
