"""Opens a context on the installed sources and plug-ins."""

from typing import Any

from tipstaff.engine.plugins import load_registry
from tipstaff.git.repo import Repo
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Context
from tipstaff.workspace.registry import Reach


def new_context(repo: Repo, reach: Reach = "network", **options: Any) -> Context:
    """Makes a context. The `options` are the keywords of `Context`."""
    return Context(repo, lambda: load_registry(Cache.of(repo)), reach, **options)
