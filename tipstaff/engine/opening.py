"""Opens a context on the installed sources and plug-ins."""

from typing import Any

from tipstaff.git.repo import Repo
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Context
from tipstaff.workspace.registry import Reach, Registry


def new_context(repo: Repo, reach: Reach = "network", **options: Any) -> Context:
    def load() -> Registry:
        from tipstaff.engine.plugins import load_registry

        return load_registry(Cache.of(repo))

    return Context(repo, load, reach, **options)
