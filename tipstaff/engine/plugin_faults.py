"""Checks what a plug-in offers, before any of it is used."""

import os
from typing import get_args

import msgspec

from tipstaff.formats.shape import Problem, conform
from tipstaff.workspace.context import Record
from tipstaff.workspace.policy_shape import setting_shape
from tipstaff.workspace.registry import Plugin, Reach, Registry, SourceSpec

_GIVEN_TO_EVERY_RULE = ("policy", "now")


def fault_of(plugin: object, registry: Registry) -> str:
    """The first thing that is wrong with it, or nothing."""
    if not isinstance(plugin, Plugin):
        return f"it is a {type(plugin).__name__}, not a tipstaff.plugin.Plugin"
    if plugin.pack and not os.path.isdir(os.path.join(plugin.pack, "rules")):
        return f"its pack {plugin.pack} has no folder rules"
    for name, record in plugin.records.items():
        if name in registry.records or name in _GIVEN_TO_EVERY_RULE:
            return f"there is a record {name} already"
        if not isinstance(record, Record | str):
            return f"its record {name} is not a tipstaff.plugin.Record"
    taken = {*registry.sources, "command_timeout_seconds"}
    for source in plugin.sources:
        if not isinstance(source, SourceSpec):
            return "each of its sources must be a tipstaff.plugin.SourceSpec"
        if fault := "there is one of that name already" if source.name in taken else _source_fault(source):
            return f"its source {source.name}: {fault}"
        taken.add(source.name)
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
