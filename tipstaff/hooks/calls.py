"""Follows a hook through managers and scripts to its calls of tipstaff. It reads files, and runs nothing."""

import glob
import os
import re
from collections.abc import Callable

from msgspec.structs import replace

from tipstaff.formats import limits
from tipstaff.formats.jsonl import mapping
from tipstaff.git.repo import Repo
from tipstaff.hooks import husky, lefthook, makefile, pre_commit
from tipstaff.hooks.configuration import Job, read_configuration
from tipstaff.hooks.exit_codes import commands_in, runs_a_check
from tipstaff.hooks.scripts import default_folder, is_ours, read_script, shell_of
from tipstaff.model.hooks import Hook
from tipstaff.sessions.invocations import DEEPEST_SCRIPT, inline_script

_BEFORE_A_SCRIPT = r"(.*/)?(exec|command|env|\.|source|(ba|da|z)?sh|node|python3?|ruby|perl)|-.*|\w+=.*"
_SHELL_OPTION = r"-[a-z]+|errexit|pipefail"
_OTHER_MAKEFILE = ("-C", "-f", "--directory", "--file")
_PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}


def is_sound(call: Hook) -> bool:
    return call.executable and not call.swallowed_by and not call.not_reached


def best_of(calls: list[Hook]) -> Hook | None:
    """Gives the call nearest to working. Others may print `doctor` for information, if one can stop git."""
    return min(calls, key=lambda call: (bool(call.not_reached), not is_sound(call)), default=None)


class Calls:
    """The calls that one of git's hooks leads to in one worktree. Paths are absolute."""

    def __init__(self, repo: Repo, name: str, root: str = "") -> None:
        self._repo, self._name, self._root = repo, name, root or repo.root
        self._followed: dict[str, list[Hook]] = {}

    def of_hook(self, path: str) -> list[Hook]:
        """Gives a hook's calls. Git, and whatever chains hooks, passes over one that is not executable."""
        calls = self.of_script(path)
        if os.access(path, os.X_OK):
            return calls
        unusable = Hook(path, False, 1, "", self._name)
        return [replace(call, executable=False) if call.path == path else unusable for call in calls]

    def of_script(self, path: str, errexit: bool = False) -> list[Hook]:
        return self._once(f"{errexit} {os.path.normpath(path)}", lambda: self._of_script(path, errexit))

    def of_lefthook(self) -> list[Hook]:
        return self._once("lefthook", lambda: self._of_jobs(lefthook.jobs(self._root, self._name)))

    def of_pre_commit(self, installed: bool = True) -> list[Hook]:
        jobs = pre_commit.jobs(self._root, self._name, installed)
        return self._once(f"pre-commit {installed}", lambda: self._of_jobs(jobs))

    def _once(self, key: str, follow: Callable[[], list[Hook]]) -> list[Hook]:
        """Follows each thing only once, since scripts may call each other in a circle."""
        if key not in self._followed:
            self._followed[key] = []
            self._followed[key] = follow()
        return self._followed[key]

    def _of_script(self, path: str, errexit: bool) -> list[Hook]:
        script = read_script(path)
        if not script:
            return []
        if launched := husky.launched_script(path):
            return self.of_script(launched, errexit=True)
        is_stub = lefthook.is_stub(script) or pre_commit.is_stub(script)
        calls = [] if is_stub and "tipstaff" not in script else self._own_calls(path, script, errexit)
        if lefthook.is_stub(script):
            return calls + self.of_lefthook()
        if pre_commit.is_stub(script):
            return calls + self.of_hook(path + pre_commit.MOVED) + self.of_pre_commit()
        if calls or is_ours(script):
            return calls
        return [call for chained in self._chained(path, script) for call in self.of_hook(chained)]

    def _own_calls(self, path: str, script: str, errexit: bool) -> list[Hook]:
        if shell := shell_of(script):
            errexit = errexit or any(re.fullmatch(r"-\w*e\w*", word) for word in shell)
            return self._of_shell(Job(path, 1, script), errexit)
        called = re.search(r"(?m)^[^#\n]*tipstaff\W+(watch|doctor)\b", script)
        return [Hook(path, True, script.count("\n", 0, called.start()) + 1, "", self._name)] if called else []

    def _chained(self, path: str, script: str) -> list[str]:
        """Gives the hooks that a script finds by a variable, such as `"$0.old"` or `pre-commit.d/*`."""
        beside = [other for other in glob.glob(f"{glob.escape(path)}.*") if other[len(path) :] in script]
        found = [hook for other in beside for hook in sorted(glob.glob(f"{glob.escape(other)}/*")) or [other]]
        if re.search(r"(\.git|git-(common-)?dir\W*|GIT_DIR\W*)/hooks", script):
            found.append(os.path.join(default_folder(self._repo), self._name))
        return found

    def _of_jobs(self, jobs: list[Job]) -> list[Hook]:
        skipped = "`skip: true` turns the call off"
        return [
            replace(call, not_reached=skipped, fix="remove `skip: true`") if job.skipped else call
            for job in jobs
            for call in self._of_shell(job, errexit=False)
        ]

    def _of_shell(self, job: Job, errexit: bool, depth: int = 0) -> list[Hook]:
        calls = []
        for command in commands_in(job.run, errexit):
            here = Hook(job.path, True, job.line + command.line - 1, "", self._name)
            if runs_a_check(command.words):
                found = [here]
            elif depth < DEEPEST_SCRIPT and (script := inline_script(command.words)):
                options = " ".join(word for word in command.words if re.fullmatch(_SHELL_OPTION, word))
                found = self._of_shell(Job(job.path, here.line, f"set {options}; {script}"), False, depth + 1)
            else:
                found = self._behind(command.words, job.path)
            if found and command.ended_on:
                line = job.line + command.ended_on - 1
                cause, fix = f"the script ends on line {line}", f"move the call above line {line}"
                found = [replace(here, not_reached=cause, fix=fix)]
            elif found and (swallowed_by := command.swallowed_by()):
                found = [replace(here, swallowed_by=swallowed_by)]
            calls += found
        return calls

    def _behind(self, words: list[str], caller: str) -> list[Hook]:
        """Gives the calls that another program makes for this command."""
        programs = {os.path.basename(word) for word in words}
        if "lefthook" in programs and {"run", self._name} <= programs:
            return self.of_lefthook()
        if re.search(r"\b(pre.commit|prek) (run|hook-impl)\b", " ".join(words)):
            return self.of_pre_commit()
        if programs & {"make", "gmake"} and not any(word.startswith(_OTHER_MAKEFILE) for word in words):
            jobs = makefile.jobs(self._root, words[1:])
            return self._once(f"make {words}", lambda: self._of_jobs(list(jobs)))
        if programs & _PACKAGE_MANAGERS:
            return [call for word in words[1:] for call in self._of_package_script(word)]
        script = next((word for word in words if not re.fullmatch(_BEFORE_A_SCRIPT, word)), "")
        # A variable in front of a path is nearly always the root, or the caller's folder.
        script = re.sub(r"\A\$(\(.*\)|\{.*\}|\w+)/", "./", script)
        paths = (os.path.join(folder, script) for folder in (self._root, os.path.dirname(caller)))
        path = next(filter(os.path.isfile, paths), None) if re.search("[./]", script) else None
        if path is None or os.path.getsize(path) > limits.MEGABYTE:  # Anything larger is a program.
            return []
        return self.of_script(os.path.normpath(path))

    def _of_package_script(self, name: str) -> list[Hook]:
        path = os.path.join(self._root, "package.json")
        run = mapping(read_configuration(path).data.get("scripts")).get(name)
        return self._once(f"package {name}", lambda: self._of_jobs([Job(path, 1, str(run))])) if run else []
