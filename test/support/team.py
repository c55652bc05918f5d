"""A bare repository, and the clones that a team has of it."""

import subprocess

from support.fleet import Fleet
from support.trackers import card

POLICY = ".ai/repo/policy.yaml"
BACKLOG = {"backlog/config.yml": "statuses: [To Do, In Progress, Deferred, Won't Do, Done]\n"}


def task_file(name, status, *lines):
    return {f"backlog/tasks/{name}.md": card(name, status, *lines)}


class Origin:
    def __init__(self, path, files=None):
        self.path = path
        subprocess.run(["git", "init", "--quiet", "--bare", path], check=True)
        self.person = Fleet(path.with_name(f"{path.stem}-person"))
        self.person.git("remote", "add", "origin", path)
        self.push({"README": str(path)} | (files or {}))

    def push(self, files):
        """A person changes the trunk. None removes a file."""
        for path, text in files.items():
            (self.person.root / path).unlink() if text is None else self.person.write(path, text)
        self.person.commit()
        self.person.git("push", "--quiet", "origin", "main")

    def clone(self, name, *options):
        self.person.git("clone", "--quiet", *options, f"file://{self.path}", self.path.with_name(name))
        return Fleet(self.path.with_name(name))
