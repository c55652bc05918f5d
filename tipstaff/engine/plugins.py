"""Puts the built-in parts and the installed plug-ins into one registry."""

import os
import sys
from contextlib import redirect_stdout

from tipstaff.engine.built_in import BUILT_IN
from tipstaff.errors import describe_crash
from tipstaff.git.trees import Folder
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.registry import Plugin, Registry, resolve

_GROUP = "tipstaff"


def load_registry(cache: Cache) -> Registry:
    """A plug-in that is broken is left out whole."""
    registry = Registry()
    _add(registry, BUILT_IN)
    for name, reference in _entry_points(cache):
        from tipstaff.engine.plugin_faults import fault_of

        try:
            # Whatever it prints must not corrupt a report.
            with redirect_stdout(sys.stderr):
                plugin = resolve(reference)
            fault = fault_of(plugin, registry)
        except (Exception, SystemExit) as error:
            fault = describe_crash(error)
        if fault:
            registry.broken[name] = f"{reference}: {fault}"
            continue
        _add(registry, plugin)
        registry.source_owners |= {source.name: name for source in plugin.sources}
        if plugin.pack:
            registry.packs[name] = os.path.abspath(plugin.pack)
    return registry


def _add(registry: Registry, plugin: Plugin) -> None:
    registry.sources |= {source.name: source for source in plugin.sources}
    registry.records |= plugin.records


def _entry_points(cache: Cache) -> list[tuple[str, str]]:
    def scan() -> list[tuple[str, str]]:
        # The library's scanner is slow to import, and most people have no plug-in.
        if not any(map(_names_a_plugin, sys.path)):
            return []
        from importlib.metadata import entry_points

        return sorted({(point.name, f"{point.module}:{point.attr}") for point in entry_points(group=_GROUP)})

    # Installing or removing a package changes the folder that holds it.
    key = repr([(folder, os.stat(folder).st_mtime_ns) for folder in sys.path if os.path.exists(folder)])
    return cache.memo("plug-ins", key, list[tuple[str, str]], scan)


def _names_a_plugin(folder: str) -> bool:
    packages = os.listdir(folder) if os.path.isdir(folder) else ()
    lists = Folder(folder).read_many(
        f"{name}/entry_points.txt" for name in packages if name.endswith("-info")
    )
    return any(isinstance(text, bytes) and f"[{_GROUP}]".encode() in text for text in lists.values())
