"""All that the core knows of sources, records and packs. Built-in ones and plug-ins are listed alike."""

import importlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Protocol

from msgspec import Struct

Reach = Literal["tree", "local", "network"]
"""The files being checked; or this machine too; or other machines too."""


def resolve(reference: Any) -> Any:
    """Imports what a plug-in gave as the text `module:name`. Anything but text is returned as it is."""
    if not isinstance(reference, str):
        return reference
    module, _, name = reference.partition(":")
    return getattr(importlib.import_module(module), name)


class Setting(Struct, frozen=True):
    """One key of a source's section of the policy."""

    default: Any
    help: str = ""
    shape: Mapping[str, Any] | None = None
    """As JSON Schema. Left out, it follows from the default."""
    needs_trust: bool = False
    """For a command, a URL or the like. Read it with `context.trusted`."""


class SourceSpec(Struct, frozen=True):
    name: str
    """Its key under `sources:` in the policy."""
    reach: Reach
    detect: Callable[[Any], Any] | str
    """Given the context, it looks cheaply for the source, and gives None if that is not there."""
    settings: Mapping[str, Setting] = {}
    holds: Literal["work", "sessions", "verdicts"] = "work"
    """Which record it is read for, so that no run reads what its rules do not need."""
    approvals: Callable[[Any], Iterable[tuple[str, Any]]] | str | None = None
    """Given the context, it names what its own files hold that needs trust."""
    optional: bool = True
    """Whether the policy has the key `enabled` for it."""


class Plugin(Struct, frozen=True, kw_only=True):
    sources: Sequence[SourceSpec] = ()
    records: Mapping[str, Any] = {}
    """Each a `Record`, or `module:name` of one, by the parameter with which a validator asks for it."""
    pack: str = ""
    """A folder that holds `rules/` and `validators/`."""


class BuiltInParts(Protocol):
    """Gives tipstaff's own sources and records. The lists for the tree are parts of the whole ones."""

    def tree_sources(self) -> Sequence[SourceSpec]: ...

    def sources(self) -> Sequence[SourceSpec]: ...

    def tree_records(self) -> Mapping[str, Any]: ...

    def records(self) -> Mapping[str, Any]: ...


class Registry:
    def __init__(
        self, built_in: BuiltInParts, plugins: Sequence[tuple[str, Plugin]], broken: dict[str, str]
    ) -> None:
        self._built_in = built_in
        self.broken = broken
        """Why a plug-in was left out, by its name."""
        self.packs = {name: os.path.abspath(plugin.pack) for name, plugin in plugins if plugin.pack}
        """The folders of plug-ins' rules, by plug-in."""
        self.plugin_sources = [source for _, plugin in plugins for source in plugin.sources]
        self.source_owners = {it.name: name for name, plugin in plugins for it in plugin.sources}
        """The plug-in of each source that is not built in."""
        self._plugin_records = {name: it for _, plugin in plugins for name, it in plugin.records.items()}

    @cached_property
    def sources(self) -> dict[str, SourceSpec]:
        return {source.name: source for source in (*self._built_in.sources(), *self.plugin_sources)}

    @cached_property
    def tree_sources(self) -> list[SourceSpec]:
        """Those whose data is in the files being checked. Listing them imports no other built-in one."""
        return [it for it in (*self._built_in.tree_sources(), *self.plugin_sources) if it.reach == "tree"]

    @cached_property
    def records(self) -> dict[str, Any]:
        return {**self._built_in.records(), **self._plugin_records}

    def find_record(self, name: str) -> Any:
        """Gives the `Record` of that name, or None. The whole list is the last place where it looks."""
        found = self._plugin_records.get(name) or self._built_in.tree_records().get(name)
        return resolve(found or self.records.get(name))

    def settings(self) -> dict[str, dict[str, Setting]]:
        """Lists the keys of the policy that the sources declare, by source and key."""
        enabled = Setting(
            "auto", "true makes its absence an error; false ignores it", {"enum": ["auto", True, False]}
        )
        return {
            name: {"enabled": enabled, **spec.settings}
            for name, spec in self.sources.items()
            if spec.optional
        }
