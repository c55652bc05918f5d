"""Finds the agents' hooks that are installed, and what would keep them from running."""

import os
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress

from tipstaff.adapters.agents.hook_registry import HOOKED_AGENTS, hooks_of
from tipstaff.adapters.agents.hooks import AgentHooks, HookCheckouts, Obstacle, Settings, Wired
from tipstaff.errors import ParseError
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode
from tipstaff.git.repo import Repo
from tipstaff.hooks.agent_time import turn_end_seconds
from tipstaff.hooks.agents import checkouts_of, finds_tipstaff, line_in, mentions_us, open_settings, wired_in
from tipstaff.hooks.scripts import program_folder
from tipstaff.hooks.settings_file import SettingsFile
from tipstaff.model.agent_hooks import AgentHookFile
from tipstaff.model.wording import few, shell_words


def read_agent_wiring(repo: Repo, needed_seconds: int = 0) -> list[AgentHookFile]:
    """Lists the files that hold our hooks. `needed_seconds` is for the tests at the end of a turn."""
    checkouts, agents = checkouts_of(repo), HOOKED_AGENTS.values()
    return [file for agent in agents for file in _Wiring(agent, checkouts).files(needed_seconds)]


def longest_turn_end(agent: AgentHooks, repo: Repo) -> tuple[float, str] | None:
    """Gives the most time that any hook here has at the end of a turn, and the command that gives it more."""
    checkouts = checkouts_of(repo)
    limits = []
    for wired_for in (agent, *([hooks_of(agent.also_runs)] if agent.also_runs else [])):
        wiring = _Wiring(wired_for, checkouts)
        for path in wired_for.files_read_in(repo.root, checkouts):
            is_read = wired_for is agent or path != wired_for.user_file()
            if is_read and (seconds := wiring.turn_end_limit(path)):
                limits.append((seconds, wiring.install_again(path)))
    return max(limits, default=None)


class _Wiring:
    def __init__(self, agent: AgentHooks, checkouts: HookCheckouts) -> None:
        self.agent, self.checkouts = agent, checkouts
        self.install = f"tipstaff hooks install --{agent.name}"

    def files(self, needed_seconds: int) -> Iterator[AgentHookFile]:
        agent, checkouts = self.agent, self.checkouts
        own, main = (f"{root}/{agent.shared_name}" for root in (checkouts.current, checkouts.main))
        installed = [
            own if self._mentions_us(own) else main,
            agent.private_file(checkouts),
            agent.user_file(),
        ]
        told: set[str] = set()
        for path in dict.fromkeys(it for it in installed if it and self._mentions_us(it)):
            # What keeps every file from running is said of the first one only.
            obstacle = next(self._obstacles(path), None)
            file = AgentHookFile(path.removeprefix(f"{checkouts.current}/"), agent.title)
            if obstacle and obstacle.fix not in told:
                told.add(obstacle.fix)
                file.obstacle = obstacle.cause.replace(f"{checkouts.current}/", "")
                file.fix = obstacle.fix.replace(f"{checkouts.current}/", "")
            again = self.install_again(path)
            if (file.fix == again or again not in told) and self._is_outdated(path):
                told.add(again)
                file.outdated, file.fix = True, again
            seconds = self.turn_end_limit(path) if needed_seconds else None
            if seconds and seconds < needed_seconds and again not in told and not file.obstacle:
                told.add(again)
                file.cut_off_after, file.fix = seconds, again
            yield file

    def turn_end_limit(self, path: str) -> float | None:
        """Gives the seconds that this file allows our hook at the end of a turn, if it has one."""
        with suppress(OSError, ParseError):
            wired = wired_in(self.agent, open_settings(self.agent, path))
            return min(filter(None, (turn_end_seconds(self.agent, it) for it in wired)), default=None)
        return None

    def _mentions_us(self, path: str) -> bool:
        return mentions_us(self.agent, path)

    def install_again(self, path: str) -> str:
        """Gives the command that writes this file's hooks again."""
        agent, checkouts = self.agent, self.checkouts
        if path == agent.user_file():
            return f"{self.install} --user"
        if path in (agent.shared_file(checkouts), agent.private_file(checkouts)):
            return self.install
        return f"{shell_words('tipstaff', '-C', checkouts.main)} hooks install --{agent.name}"

    def _is_outdated(self, path: str) -> bool:
        with suppress(ParseError):
            lines = (line_in(self.agent, it) for it in wired_in(self.agent, open_settings(self.agent, path)))
            return any(it and it.is_outdated for it in lines)
        return False

    def _obstacles(self, path: str) -> Iterator[Obstacle]:
        agent = self.agent
        try:
            wired = wired_in(agent, open_settings(agent, path))
        except ParseError as error:
            cause = error.cause.replace(", so it was left as it is", "")
            yield Obstacle(f"it cannot be read (line {error.line or 1}: {cause})", f"mend {path}")
            return
        yield from self._unread()
        if not self._is_used_here(wired):
            return
        if not all(finds_tipstaff(agent, it) for it in wired):
            again = self.install_again(path)
            yield Obstacle("tipstaff is neither on PATH nor where the hooks look for it", again)
        yield from agent.obstacles(path, wired, self.checkouts, _read_quietly)

    def _is_used_here(self, wired: list[Wired]) -> bool:
        """Says whether the agent is used on this machine. A committed file also reaches CI and teammates."""
        has_home = os.path.isdir(os.path.dirname(self.agent.user_file()).removesuffix("/hooks"))
        installed_here = any(
            line.folder == program_folder() for it in wired if (line := line_in(self.agent, it))
        )
        return has_home or installed_here or bool(shutil.which(self.agent.name))

    def _unread(self) -> Iterator[Obstacle]:
        agent, checkouts = self.agent, self.checkouts

        def is_guarded(checkout: str, subfolder: bool = False) -> bool:
            return any(map(self._mentions_us, agent.files_read_in(checkout, checkouts, subfolder=subfolder)))

        reaches_all = agent.private_file(checkouts) is not None
        if bare := [it for it in (checkouts.main, *checkouts.linked) if not is_guarded(it)]:
            commit = f"commit {agent.shared_name} and merge it into their branches, or: {self.install} --user"
            fix = self.install if reaches_all or agent.needs_folder_in_worktrees else commit
            yield Obstacle(f"it is not read in the worktree {few(bare)}", fix)
        if checkouts.folder.startswith(f"{checkouts.current}/") and not is_guarded(checkouts.current, True):
            fix = self.install if reaches_all else f"{self.install} --user"
            yield Obstacle("it is not read when the agent is started in a subfolder, such as this one", fix)


def _read_quietly(path: str) -> Settings:
    """Reads a program's own configuration. What it cannot read gives it no settings either."""
    with suppress(OSError, ParseError, tomllib.TOMLDecodeError):
        if path.endswith(".toml"):
            return tomllib.loads(decode(read_bytes(path)))
        return SettingsFile(path, path, comments=True).settings
    return {}
