"""Gathers what `tipstaff trust` approves."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from tipstaff.act.trunk import trunk_configuration
from tipstaff.engine.opening import new_context
from tipstaff.engine.rule_set import load_rules, rules_that_widen_act
from tipstaff.errors import TipstaffError
from tipstaff.git.trees import CommitTree
from tipstaff.workspace.context import Context
from tipstaff.workspace.outside_paths import outside_approvals
from tipstaff.workspace.registry import resolve
from tipstaff.workspace.trunk_policy import on_trunk
from tipstaff.workspace.trust import guarded_keys, needs_trust


class Approval(Struct):
    name: str
    value: Any
    place: str
    """Where it was read: the work tree, or the trunk."""


def approvals(context: Context, place: str) -> Iterator[Approval]:
    """Yields whatever in this configuration is used only when trusted."""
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
        if source.approvals:
            for name, value in resolve(source.approvals)(context):
                yield Approval(name, value, place)


def every_approval(context: Context, warn: Callable[[str], None]) -> list[Approval]:
    """Gathers the approvals of the work tree and of the trunk. `warn` is told of what cannot be read."""
    repo = context.repo
    found = list(approvals(context, "work tree"))
    others = [(new_context(repo), "work tree")] if context.policy_file else []
    # `act` takes its configuration from the trunk's commit, whatever is checked out.
    try:
        if isinstance(trunk := trunk_configuration(context), CommitTree):
            others.append((new_context(repo, configuration=trunk), f"trunk {trunk.commit[:8]}"))
    except TipstaffError as error:
        warn(f"trunk: not approved: {error.message}")
    try:
        # `verify` and `judge` also heed a file that is only saved in the trunk's own checkout.
        others.append((on_trunk(new_context(repo)), "trunk"))
    except TipstaffError as error:
        warn(f"trunk: not approved: {error.message}")
    for other, place in others:
        known = [(approval.name, approval.value) for approval in found]
        try:
            found += [new for new in approvals(other, place) if (new.name, new.value) not in known]
        except TipstaffError as error:
            warn(f"{place}: not approved: {error.message}")
    return found
