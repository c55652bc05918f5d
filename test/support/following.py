"""A person who pastes the commands that `tipstaff branches` gives."""

import os
import shutil
import subprocess

from support.sandbox import SHELL_FUNCTION

SHELLS = [it for it in ("bash", "zsh") if shutil.which(it)]


class Follower:
    def __init__(self, repo, shell="bash"):
        self.repo, self.shell = repo, shell
        self.folder = repo.root
        """Where the commands are pasted."""

    def rows(self, *options):
        return {it["branch"]: it for it in self.repo.run("branches", "--all", "--json", *options).rows}

    def steps(self, *options):
        return [(name, row["next"]) for name, row in self.rows(*options).items()]

    def paste(self, command, expect=0):
        line = [self.shell, "-c", SHELL_FUNCTION + command]
        environment = os.environ | {"GIT_EDITOR": "true"}
        done = subprocess.run(line, cwd=self.folder, env=environment, capture_output=True, text=True)
        assert expect in (None, done.returncode), f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    def take(self, name, step, *options, expect=0):
        """Pastes the branch's command, which must be for this step."""
        row = self.rows(*options)[name]
        assert row["next"] == step, row
        return self.paste(row["command"], expect)

    def stand_in(self, monkeypatch, *programs):
        """Puts programs on PATH that print their name, their folder and their arguments, a line each."""
        folder = self.repo.root.with_name("stand-ins")
        folder.mkdir(exist_ok=True)
        for name in programs:
            (folder / name).write_text(f'#!/bin/sh\nprintf "%s\\n" {name} "$(pwd -P)" "$@"\n')
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
