"""The policy in force, value by value, for `tipstaff policy show`."""

from typing import Any

from msgspec import Struct

from tipstaff.errors import BadInput, Refused, suggestion
from tipstaff.workspace.context import Context
from tipstaff.workspace.policy import leaves
from tipstaff.workspace.trust import guarded_keys


class PolicyValue(Struct):
    key: str
    value: Any
    origin: str
    needs_trust: bool


def policy_values(context: Context, section: str) -> list[PolicyValue]:
    """Lists the values of a key or a section, or all of them if it is empty."""
    values = dict(leaves(context.policy.values))
    untrusted = _untrusted_keys(context)
    found = [
        PolicyValue(key, value, context.policy.origin(key), any(_within(key, it) for it in untrusted))
        for key, value in values.items()
        if not section or _within(key, section)
    ]
    if not found:
        raise BadInput(f"the policy has no key {section}{suggestion(section, values)}")
    return found


def _within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")


def _untrusted_keys(context: Context) -> list[str]:
    keys = []
    for key in guarded_keys(context.registry):
        try:
            context.trusted(key)
        except Refused:
            keys.append(key)
    return keys
