"""Where the index of the agents' logs is kept. It tells of every project, so no repository may hold it."""

import os
from collections.abc import Iterable

import tipstaff
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.files import tighten_if_loose
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.stamps import forget_old


@Record
def log_index(context: Context) -> Cache:
    """Open the user's cache of logs. Where that cannot be written, each run reads the logs afresh."""
    # It is slow to import, and of no use to a run that finds no logs.
    import platformdirs

    try:
        folder = platformdirs.user_cache_dir("tipstaff")
    except RuntimeError:  # The user has no home.
        return Cache(None)
    if context.cache.folder is None or not os.path.isabs(folder):
        return Cache(None)
    tighten_if_loose(folder)
    logs = os.path.join(folder, "logs")
    forget_old(logs)
    return Cache(logs)


def entry_name(agent: str, paths: Iterable[str]) -> str:
    """Name the entry for these paths. Two installations would each drop the other's, so each has its own."""
    return f"{agent}-{quick_digest(ascii((sorted(paths), *tipstaff.__path__)).encode())}"
