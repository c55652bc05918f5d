"""A repository in which agents work and run tests. Times are seconds from the start of the logs."""

import os

from support.agent_logs import START, Claude, time, write
from tipstaff.records.tested import load_tested

RED = "FAILED tests/test_a.py::test_one - assert 1 == 2\n1 failed, 4 passed in 0.12s"
OTHER_RED = "FAILED tests/test_b.py::test_two - assert 3 == 4\n1 failed, 4 passed in 0.12s"
GREEN = "5 passed in 0.10s"


class Workshop:
    """It starts on the branch `work`. Each deed takes ten seconds, in git, the files and the logs."""

    def __init__(self, repo, home):
        self.repo, self.home, self.clock, self.root = repo, home, -3600, repo.root
        self.save("app.py")
        self.save("lib.py")
        self.commit()
        self.git("switch", "--create", "work")
        self.clock = 0

    def tick(self):
        self.clock += 10
        return self.clock

    def git(self, *arguments, folder=None):
        at, folder = time(self.tick()), folder or self.root
        before = self._times(folder)
        self.repo.git("-C", folder, *arguments, env={"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at})
        self._date_changes(folder, before)

    def _times(self, folder):
        paths = [folder, *folder.glob("*.py"), *self.root.glob(".git/logs/refs/heads/*")]
        return {path: path.stat().st_mtime for path in paths}

    def _date_changes(self, folder, before):
        for path, at in self._times(folder).items():
            if at != before.get(path):
                os.utime(path, (START.timestamp() + self.clock,) * 2)

    def save(self, name="app.py", folder=None):
        """Changes a file as a person does."""
        folder = folder or self.root
        before = self._times(folder)
        (folder / name).write_text(f"written = {self.tick()}\n")
        self._date_changes(folder, before)

    def commit(self, folder=None):
        self.git("add", "--all", folder=folder)
        self.git("commit", "--allow-empty", "--message", f"At {self.clock}", folder=folder)

    def worktree(self, name):
        folder = self.root.parent / name
        self.git("worktree", "add", "-b", name, folder, "main")
        self._date_changes(folder, {})
        return folder

    def agent(self, name="s1", folder=None, task="Make it work."):
        return Agent(self, name, folder or self.root).hears(task)

    def tested(self, branch="work", **options):
        return load_tested(self.repo.context(**options))[branch]

    def verdict(self, branch="work", **options):
        return self.tested(branch, **options).verdict


class Agent:
    """A session of Claude Code, whose edits and commits really happen."""

    def __init__(self, shop, name, folder, **more):
        self.shop, self.name, self.folder, self.more = shop, name, folder, more
        self.log = shop.home / f".claude/projects/p/{name}.jsonl"

    @property
    def rows(self):
        branch = self.shop.repo.git("-C", self.folder, "rev-parse", "--abbrev-ref", "HEAD")
        return Claude(self.folder, self.name, branch, **self.more)

    def subagent(self):
        helper = Agent(self.shop, self.name, self.folder, agentId="a1")
        helper.log = self.log.with_suffix("") / "subagents/agent-a1.jsonl"
        return helper

    def hears(self, text):
        write(self.log, self.rows.user(text, self.shop.tick()))
        return self

    def says(self, text="That is all."):
        write(self.log, self.rows.answer(1, self.shop.tick(), [{"type": "text", "text": text}]))
        return self

    def edits(self, name="app.py", failed=False):
        given = {"file_path": str(self.folder / name), "content": str(self.shop.clock)}
        write(self.log, *self.rows.call("Write", given, "done", failed, at=self.shop.tick()))
        if not failed:
            self.shop.save(name, self.folder)
        return self

    def runs(self, command, output="", failed=False):
        write(self.log, *self.rows.run(command, output, failed, at=self.shop.tick()))
        return self

    def fails(self, command="pytest", output=RED):
        return self.runs(command, output, True)

    def passes(self, command="pytest"):
        return self.runs(command, GREEN)

    def commits(self):
        self.runs("git add -A && git commit -m done")
        self.shop.commit(self.folder)
        return self
