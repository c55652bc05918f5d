"""Puts the built-in parts and the installed plug-ins into one registry."""

import os
import sys
from contextlib import redirect_stdout
from typing import get_args

import msgspec

from tipstaff.engine.built_in import BuiltIn
from tipstaff.errors import describe_crash
from tipstaff.formats.shape import Problem, conform
from tipstaff.git.trees import Folder
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Record
from tipstaff.workspace.policy_shape import setting_shape
from tipstaff.workspace.registry import Plugin, Reach, Registry, SourceSpec, resolve

_GROUP = "tipstaff"


class _Names(msgspec.Struct):
    sources: set[str]
    records: set[str]


def load_registry(cache: Cache) -> Registry:
    """Imports the installed plug-ins. One that is broken is left out whole."""
    points = _entry_points(cache)
    if not points:
        return Registry(BuiltIn(), [], {})
    # Finding these names imports every source and record, which a hook should not do each time.
    taken = cache.memo("built-in-names", "", _Names, _built_in_names)
    plugins: list[tuple[str, Plugin]] = []
    broken = {}
    for name, reference in points:
        try:
            # Whatever it prints must not corrupt a report.
            with redirect_stdout(sys.stderr):
                plugin = resolve(reference)
            fault = _plugin_fault(plugin, taken)
        except (Exception, SystemExit) as error:
            fault = describe_crash(error)
        if fault:
            broken[name] = f"{reference}: {fault}"
            continue
        plugins.append((name, plugin))
        taken.sources.update(source.name for source in plugin.sources)
        taken.records.update(plugin.records)
    return Registry(BuiltIn(), plugins, broken)


def _built_in_names() -> _Names:
    built_in = BuiltIn()
    # That key of the policy lies beside the sources' sections.
    return _Names(
        {"command_timeout_seconds", *(it.name for it in built_in.sources())}, set(built_in.records())
    )


def _plugin_fault(plugin: object, taken: _Names) -> str:
    """Names the first thing that is wrong with a plug-in, or gives an empty text."""
    if not isinstance(plugin, Plugin):
        return f"it is a {type(plugin).__name__}, not a tipstaff.plugin.Plugin"
    if plugin.pack and not os.path.isdir(os.path.join(plugin.pack, "rules")):
        return f"its pack {plugin.pack} has no folder rules"
    for name, record in plugin.records.items():
        if name in taken.records:
            return f"there is a record {name} already"
        if not isinstance(record, Record | str):
            return f"its record {name} is not a tipstaff.plugin.Record"
    names = set(taken.sources)
    for source in plugin.sources:
        if not isinstance(source, SourceSpec):
            return "each of its sources must be a tipstaff.plugin.SourceSpec"
        if fault := "there is one of that name already" if source.name in names else _source_fault(source):
            return f"its source {source.name}: {fault}"
        names.add(source.name)
    return ""


def _source_fault(source: SourceSpec) -> str:
    if not source.name.replace("-", "_").isidentifier():
        return "a name is made of letters, digits, - and _"
    if source.reach not in get_args(Reach):
        return f"reach must be {' or '.join(get_args(Reach))}"
    problems: list[Problem] = []
    for key, setting in source.settings.items():
        conform(msgspec.to_builtins(setting.default), setting_shape(key, setting), problems, key)
    return f"the default of {problems[0].cause}" if problems else ""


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
