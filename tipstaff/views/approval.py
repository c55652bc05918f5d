"""Gathers what `tipstaff trust` approves."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from tipstaff.engine.rule_set import load_rules, rules_that_widen_act
from tipstaff.workspace.context import Context
from tipstaff.workspace.outside_paths import outside_approvals
from tipstaff.workspace.registry import resolve
from tipstaff.workspace.trust import guarded_keys, needs_trust


class Approval(Struct):
    name: str
    value: Any
    place: str
    """Where it was read: the work tree, or the trunk."""


def approvals(context: Context, place: str) -> Iterator[Approval]:
    """All of this configuration that is used only when trusted."""
    if digests := load_rules(context).validators.own_digests():
        yield Approval("validators", digests, place)
    for key in guarded_keys(context.registry):
        if needs_trust(key, context.policy, context.shipped_policy):
            yield Approval(key, context.policy[key], place)
    if rules := rules_that_widen_act(context):
        yield Approval("act-rules", rules, place)
    for name, outside in outside_approvals(context):
        yield Approval(name, outside, place)
    for source in context.sources:
        for name, value in resolve(source.approvals)(context) if source.approvals else ():
            yield Approval(name, value, place)
