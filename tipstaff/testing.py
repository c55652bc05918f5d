"""Tests one rule in process, on records that the test hands it. It needs no git, network or trust."""

import inspect
import os
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from tipstaff.engine import dispatch
from tipstaff.engine.plugins import load_registry
from tipstaff.engine.rule_set import load_rules
from tipstaff.engine.validators import needs_of
from tipstaff.errors import EXIT_CRASH, BadInput, Invalid
from tipstaff.git.repo import Repo
from tipstaff.model.finding import Finding
from tipstaff.model.rule import Rule
from tipstaff.model.times import parse_time
from tipstaff.model.wording import few
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Context
from tipstaff.workspace.policy import load_policy
from tipstaff.workspace.trust import Trust

T = TypeVar("T")


def run_rule(
    name: str,
    /,
    *,
    root: str | os.PathLike[str] = ".",
    now: datetime | str | None = None,
    policy: Mapping[str, Any] | str | None = None,
    watch: bool = False,
    **records: Any,
) -> list[Finding]:
    """Gives what `doctor`, or `watch`, would report for the rule. An empty list means that it passed.

    `name` is as for `--rule`: a built-in rule, a plug-in's, or one under `root`, the top of a repository.
    `policy`, a mapping or YAML text, is laid over the shipped one. No policy file or variable is read.
    Every other record that the validator asks for must be given by name, unless it has a default.
    A validator that crashes raises `AssertionError`, so that a crash cannot pass for a finding.
    """
    moment = parse_time(now) if isinstance(now, str) else now
    context = _context(os.path.abspath(root), moment, policy, watch, records)
    rule = _runnable_rule(context, name)
    rule_set = load_rules(context)
    validator = rule_set.validators.load(rule, rule_set.validator_files[rule.reference])
    parameters = inspect.signature(validator).parameters.values()
    if defaults := {it.name: it.default for it in parameters if it.default is not it.empty}:
        records = defaults | records
        context = _context(os.path.abspath(root), moment, policy, watch, records)
    if missing := [need for need in needs_of(validator) if need not in (*records, "now", "policy")]:
        raise TypeError(f"{rule.id} asks for {few(missing)}: pass {missing[0]}=... to run_rule")
    findings, _ = dispatch.run_rule(context, rule)
    for finding in findings:
        if finding.exit_code == EXIT_CRASH or finding.kind == "validator_invalid":
            raise AssertionError(f"{rule.id}: {finding.message}")
    return [finding for finding in findings if finding.level != "OK"]


def _context(
    root: str,
    now: datetime | None,
    policy: Mapping[str, Any] | str | None,
    watch: bool,
    records: Mapping[str, Any],
) -> Context:
    registry = load_registry(_CACHE)
    git_dir = os.path.join(root, ".git")
    content = policy.encode() if isinstance(policy, str) else msgspec.json.encode(policy or {})
    return Context(
        Repo(root, git_dir, git_dir),
        lambda: registry,
        "tree" if watch else "local",
        now=now,
        policy=load_policy(_CACHE, registry, "" if policy is None else "policy", content, environment=False),
        # A record that the real run could not supply is left out, so that it fails here too.
        provided={record: value for name, value in records.items() if (record := registry.find_record(name))},
        cache=_CACHE,
        trust=_FullTrust(),
    )


def _runnable_rule(context: Context, name: str) -> Rule:
    rule_set = load_rules(context)
    rules = [rule for rule in rule_set.find(name) if not rule.deprecated]
    if len(rules) != 1:
        raise BadInput(
            f"{name} names {few(rule.id for rule in rules) or 'no active rule'}; give one rule's id"
        )
    (rule,) = rules
    if problems := [problem.message for problem in rule_set.problems if problem.subject == rule.path]:
        raise Invalid(few(problems))
    if rule.reference not in rule_set.validator_files:
        raise Invalid(f"{rule.id} has no validator")
    return rule


class _FullTrust(Trust):
    """Whoever runs a repository's tests already runs its code."""

    def __init__(self) -> None:
        pass

    def covers(self, name: str, value: Any) -> bool:
        return True


class _MemoryCache(Cache):
    """Spares each case of a table the parsing of every rule, and writes nothing."""

    def __init__(self) -> None:
        super().__init__(None)
        self._stored: dict[tuple[str, str], bytes] = {}

    def load(self, name: str, shape: type[T], key: str = "") -> T | None:
        stored = self._stored.get((name, key))
        return None if stored is None else msgspec.msgpack.decode(stored, type=shape)

    def save(self, name: str, value: object, key: str = "") -> None:
        self._stored[name, key] = msgspec.msgpack.encode(value)


_CACHE = _MemoryCache()
