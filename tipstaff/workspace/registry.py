"""All that the core knows of sources, records and packs. Built-in ones and plug-ins are listed alike."""

import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

Reach = Literal["tree", "local", "network"]
"""The files being checked; or this machine too; or other machines too."""


def resolve(reference: Any) -> Any:
    """What `module:name` stands for, imported only now so that `watch` pays for nothing else."""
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


class Registry(Struct, kw_only=True):
    sources: dict[str, SourceSpec] = {}
    records: dict[str, Any] = {}
    packs: dict[str, str] = {}
    """The folders of plug-ins' rules, by plug-in."""
    source_owners: dict[str, str] = {}
    """The plug-in of each source that is not built in."""
    broken: dict[str, str] = {}
    """Why a plug-in was left out, by its name."""

    def settings(self) -> dict[str, dict[str, Setting]]:
        """By source and key."""
        enabled = Setting(
            "auto", "true makes its absence an error; false ignores it", {"enum": ["auto", True, False]}
        )
        return {
            name: {"enabled": enabled, **spec.settings}
            for name, spec in self.sources.items()
            if spec.optional
        }
