"""Turns the options that commands share into a context. Free of typer, for the quick commands."""

import os
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from tipstaff.engine.opening import new_context
from tipstaff.errors import BadInput
from tipstaff.git.repo import Repo
from tipstaff.model.times import parse_time
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.registry import Reach


def parse_now(text: str | None) -> datetime | None:
    try:
        return None if text is None else parse_time(text)
    except ValueError as error:
        raise BadInput(f"--now: {error}") from None


def open_context(
    reach: Reach = "network",
    *,
    now: str | None = None,
    policy: str | None = None,
    offline: bool = False,
    provided: Mapping[Record[Any], Any] | None = None,
) -> Context:
    """Opens the repository around the current folder, as its work tree stands."""
    policy_file = os.path.abspath(policy) if policy else None
    reach = "local" if offline else reach
    return new_context(
        Repo.discover(), reach, now=parse_now(now), policy_file=policy_file, provided=provided or {}
    )
