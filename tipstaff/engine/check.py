"""Runs the rules of one command, and gathers what they found."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from tipstaff.engine.dispatch import run_rule
from tipstaff.engine.repeats import without_repeats
from tipstaff.engine.rule_set import configuration_problem, load_rules
from tipstaff.engine.waivers import Waiver, apply_waivers, load_waivers, unused_waiver
from tipstaff.errors import (
    EXIT_VIOLATION,
    BadInput,
    Invalid,
    InvalidPolicy,
    ParseError,
    TipstaffError,
    worst_exit,
)
from tipstaff.formats.digests import sha256_hex
from tipstaff.formats.text import comparable
from tipstaff.model.finding import LEVELS, VIOLATIONS, Finding
from tipstaff.model.rule import Rule
from tipstaff.model.wording import command, counted, few
from tipstaff.store.outages import outage_findings
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import OWN_PACK

ENGINE = "tipstaff.rule-wiring@1"
"""The rule that answers for findings about the configuration."""
_SOURCES = "tipstaff.sources@1"
_RANK = {level: rank for rank, level in enumerate(LEVELS)}


class Result(Struct):
    context: Context
    findings: list[Finding]
    """Worst first."""
    command: str = "doctor"
    """Whose rules were run."""
    complete: set[str] = set()
    """The ids of the rules that ran to the end, on a complete read."""
    waivable: list[Finding] = []
    """The violations that a waiver covers, or could."""
    rules: list[Rule] = []

    @property
    def exit_code(self) -> int:
        return worst_exit(finding.exit_code for finding in self.findings)


def check(
    context: Context, only: Sequence[str] = (), strict: bool = False, *, to_act: bool = False
) -> Result:
    """Runs `act`'s rules if asked; else `watch`'s if only the tree is in reach, or else `doctor`'s."""
    under = "act" if to_act else "watch" if context.reach == "tree" else "doctor"
    # Only a run that looks at everything can tell what is left over.
    sees_everything = not to_act and context.reach != "tree"
    try:
        rule_set = load_rules(context)
    except InvalidPolicy as error:
        problems = [configuration_problem("policy_invalid", problem) for problem in error.problems]
        return Result(context, merge_and_sort(problems + _as_source_findings(context.notes)), under)
    except TipstaffError as error:
        if isinstance(error, BadInput):
            raise
        return Result(context, merge_and_sort([_unreadable_configuration(context, error)]), under)
    problems = list(rule_set.problems)
    findings: list[Finding] = []
    complete = set()
    for rule in _selected(context, under, only, findings):
        found, saw_everything = run_rule(context, rule)
        findings += found
        if saw_everything:
            complete.add(rule.id)
    if not only and sees_everything:
        findings += _foreign_rules_note(context) + _as_source_findings(
            outage_findings(context.repo, context.now)
        )
    findings += _as_source_findings(context.notes)
    waivers: list[Waiver] = []
    try:
        waivers = load_waivers(context)
    except ParseError as error:
        problems.append(configuration_problem("waivers_invalid", error))
    findings = merge_and_sort(findings)
    waivable = [f for f in findings if f.level in VIOLATIONS and f.kind != "validator_invalid"]
    unmatched = apply_waivers(waivers, waivable, context.now) if waivers else []
    findings = without_repeats(findings)
    problems += [
        unused_waiver(w)
        for w in unmatched
        if sees_everything and _could_have_matched(context, w, complete, only)
    ]
    if problems:
        findings = [finding for finding in findings if (finding.rule, finding.level) != (ENGINE, "OK")]
    findings += problems
    for finding in findings:
        if strict and finding.level == "WARN":
            finding.exit_code = EXIT_VIOLATION
    if problems or waivers or any(finding.stands_for for finding in findings):
        findings = merge_and_sort(findings)
    return Result(context, findings, under, complete, waivable, rule_set.rules)


def _as_source_findings(notes: list[Finding]) -> list[Finding]:
    for note in notes:
        note.rule = note.rule or _SOURCES
    return notes


def _unreadable_configuration(context: Context, error: TipstaffError) -> Finding:
    return Finding(
        level="ERROR",
        category="doctrine",
        kind="configuration_unreadable",
        subject=context.policy_file or OWN_PACK,
        message=error.message,
        fix=error.fix,
        reproduce=command("tipstaff doctor --policy", context.policy_file)
        if context.policy_file
        else "tipstaff doctor",
        exit_code=error.check_exit_code,
    )


def _selected(context: Context, under: str, only: Sequence[str], findings: list[Finding]) -> list[Rule]:
    rule_set = load_rules(context)
    named: set[str] = set()
    for name in only:
        # The rule may be one that does not parse, which the report goes on to say.
        with suppress(Invalid):
            named.update(rule.reference for rule in rule_set.find(name))
    selected = []
    for rule in rule_set.rules:
        if rule_set.runs_under(rule, under):
            if not only or rule.reference in named:
                selected.append(rule)
        elif rule.reference in named:
            findings.append(_not_run(context, under, rule))
    return selected


def _not_run(context: Context, under: str, rule: Rule) -> Finding:
    if rule.deprecated or not rule.enabled:
        reason = "it is deprecated" if rule.deprecated else f"{context.policy.path} turns it off"
    elif rule.reference in load_rules(context).validator_files:
        reason = f"it runs under {few(rule.enforced_by) or 'no command'}, not {under}"
    else:
        reason = "tipstaff has no validator for it"
    return Finding(
        level="SKIP",
        category=rule.category,
        kind=rule.validator or "rule_not_run",
        subject=rule.id,
        message=f"not run: {reason}",
        rule=rule.reference,
        reproduce="tipstaff rules list",
    )


def _foreign_rules_note(context: Context) -> list[Finding]:
    rules = [rule.reference for rule in load_rules(context).foreign]
    commands = sorted(load_rules(context).foreign_commands)
    parts = (
        [f"{counted(len(rules), 'rule')} that tipstaff has no validator for ({few(rules)})"] if rules else []
    )
    parts += [f"commands that it lacks ({few(commands)})"] if commands else []
    if not parts:
        return []
    finding = Finding(
        level="SKIP",
        category="doctrine",
        kind="rules_skipped",
        subject="majordomus",
        message="left to majordomus or a reviewer: " + "; ".join(parts),
        reproduce="tipstaff rules list",
        evidence={"rules": rules, "commands": commands},
    )
    return [finding]


def _could_have_matched(context: Context, waiver: Waiver, complete: set[str], only: Sequence[str]) -> bool:
    """Tells whether a waiver's rule was run and saw everything. If not, the waiver may still be of use."""
    rule = next((rule for rule in load_rules(context).rules if rule.id == waiver.rule), None)
    if rule is None or not rule.enabled:
        return not only
    return rule.id in complete and not context.offline


def merge_and_sort(findings: list[Finding]) -> list[Finding]:
    """Fingerprints the findings, keeps one for each kind and subject, and puts the worst first."""
    unique: dict[str, Finding] = {}
    for finding in findings:
        finding.rule = finding.rule or ENGINE
        if not finding.fingerprint:
            identity = "\0".join((finding.rule.partition("@")[0], finding.kind, finding.subject))
            finding.fingerprint = sha256_hex(comparable(identity).encode())[:16]
        first = unique.setdefault(finding.fingerprint, finding)
        if first is not finding:
            unique[finding.fingerprint] = _merged(first, finding)
    return sorted(unique.values(), key=lambda f: (_RANK[f.level or "OK"], -f.cost, f.category, f.kind))


def _merged(first: Finding, second: Finding) -> Finding:
    if _RANK[second.level or "OK"] < _RANK[first.level or "OK"]:
        first, second = second, first
    if second.message not in first.message:
        first.message += f"; {second.message}"
    first.paths = tuple(dict.fromkeys(first.paths + second.paths))
    first.parts = tuple(dict.fromkeys(first.parts + second.parts))
    first.exit_code = worst_exit((first.exit_code, second.exit_code))
    return first
