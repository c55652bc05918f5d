"""What of a repository's configuration the user has approved.

The approval is a digest of each thing, kept in the user's own configuration folder: no clone can
bring one along, and any change voids it.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from tipstaff.errors import Unavailable
from tipstaff.formats.digests import sha256_hex
from tipstaff.formats.files import tighten, tighten_if_loose, user_config_folder, write_privately
from tipstaff.model.policy import Policy
from tipstaff.workspace.registry import Registry

_LIMITS = ("act.max_actions_per_hour", "act.max_redeploys_per_day")
ACT_KEYS = (*_LIMITS, "act.allow", "act.redeploy_command", "act.commands", "act.webhook_url")
VERIFY_KEYS = ("verify.command", "verify.setup")
OWN_GUARDED_KEYS = (*ACT_KEYS, *VERIFY_KEYS, "agents.fleet", "judge.endpoints", "knowledge.agents_may_decide")


def guarded_keys(registry: Registry) -> list[str]:
    """Lists the policy keys that name a command or a URL, or that widen what `act` may do."""
    of_sources = (
        f"sources.{source.name}.{key}"
        for source in registry.sources.values()
        for key, setting in source.settings.items()
        if setting.needs_trust
    )
    return [*OWN_GUARDED_KEYS, *of_sources]


def needs_trust(key: str, policy: Policy, shipped: Policy) -> bool:
    if policy.origin(key).startswith("$"):
        return False
    if key == "act.allow":
        return not set(policy[key]) <= set(shipped[key])
    return bool(policy[key] > shipped[key] if key in _LIMITS else policy[key] != shipped[key])


def _digest(name: str, value: Any) -> str:
    return sha256_hex(msgspec.json.encode([name, value], order="sorted"))


class Trust:
    """A repository's work trees share their approvals, and each replaces only its own."""

    def __init__(self, common_dir: str, git_dir: str = "") -> None:
        self.path = os.path.join(user_config_folder(), "trusted", _name(common_dir))
        tighten_if_loose(os.path.dirname(self.path))
        # The other files in this folder are the user's own.
        tighten(user_config_folder())
        self._work_tree = _name(git_dir or common_dir)
        self._approved: list[list[str]] = []
        """A digest, and the work tree in which it was approved."""
        with suppress(OSError), open(self.path, errors="replace") as file:
            self._approved = [words for line in file if len(words := line.split()) == 2]

    def covers(self, name: str, value: Any) -> bool:
        return os.environ.get("TIPSTAFF_TRUST") == "1" or self.was_granted(name, value)

    def was_granted(self, name: str, value: Any) -> bool:
        """Tells whether `tipstaff trust` approved this very thing, whatever TIPSTAFF_TRUST says."""
        return _digest(name, value) in (digest for digest, _ in self._approved)

    def grant(self, things: Iterable[tuple[str, Any]]) -> None:
        """Approves these things, and nothing that was approved in this work tree before."""
        approved = [entry for entry in self._approved if entry[1] != self._work_tree]
        approved += [[_digest(name, value), self._work_tree] for name, value in things]
        try:
            write_privately(self.path, "".join(f"{d} {tree}\n" for d, tree in approved).encode())
        except OSError as error:
            raise Unavailable(f"cannot write {self.path}: {error.strerror}") from None
        self._approved = approved

    def revoke(self) -> None:
        self._approved = []
        with suppress(FileNotFoundError):
            os.unlink(self.path)


def _name(folder: str) -> str:
    return sha256_hex(os.fsencode(folder))[:32]
