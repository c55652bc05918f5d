"""Loads the built-in rules and the repository's, and puts them in order."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from tipstaff.engine.rule_file import parse_rule
from tipstaff.engine.validators import Validators
from tipstaff.errors import EXIT_VIOLATION, BadInput, Invalid, ParseError, suggestion
from tipstaff.git.trees import Folder, Tree
from tipstaff.model.finding import Finding
from tipstaff.model.rule import COMMANDS, Rule
from tipstaff.model.wording import few
from tipstaff.workspace.context import Context, Record, broken_plugin
from tipstaff.workspace.parsed_files import parse_files
from tipstaff.workspace.paths import OWN_RULES, OWN_VALIDATORS, built_in_root


def configuration_problem(kind: str, error: ParseError, fix: str = "") -> Finding:
    """Reports an invalid rule, policy or waiver file. That blocks every command, and cannot be waived."""
    return Finding(
        level="FAIL",
        category="doctrine",
        kind=kind,
        subject=error.path,
        message=error.message,
        fix=fix or f"edit {error.path}",
        reproduce="tipstaff doctor --rule rule-wiring",
        paths=(error.path,),
        line=error.line,
        evidence={"path": error.path, "line": error.line, "cause": error.cause},
        exit_code=EXIT_VIOLATION,
    )


class RuleSet:
    def __init__(self, validators: Validators) -> None:
        self.validators = validators
        self.rules: list[Rule] = []
        """Dependencies first."""
        self.validator_files: dict[str, str] = {}
        """By `id@version`, for the rules that can run."""
        self.problems: list[Finding] = []
        self.foreign: list[Rule] = []
        """Active rules that majordomus or a reviewer decides."""
        self.foreign_commands: set[str] = set()
        self.lacks_a_pack = False

    def find(self, name: str) -> list[Rule]:
        found = [rule for rule in self.rules if rule.answers_to(name)]
        if not found and (unread := [p.message for p in self.problems if p.kind == "rule_invalid"]):
            raise Invalid(f"there is no rule {name}, unless it is one that cannot be read: {few(unread)}")
        if not found:
            hint = suggestion(name.rpartition(".")[2], [rule.name for rule in self.rules])
            raise BadInput(f"there is no rule {name}{hint}", fix="tipstaff rules list")
        return found

    def runs_under(self, rule: Rule, command: str) -> bool:
        return rule.enabled and command in rule.enforced_by and rule.reference in self.validator_files

    def add_problem(self, kind: str, rule: Rule, key: str, cause: str, fix: str = "") -> None:
        self.problems.append(
            configuration_problem(kind, ParseError(cause, rule.line_of(key), rule.path), fix)
        )


@Record
def load_rules(context: Context) -> RuleSet:
    rule_set = RuleSet(Validators(context, context.configuration))
    built_in = _read_rules(context, rule_set, Folder(built_in_root()), "rules", "rules")
    own = _read_rules(context, rule_set, context.configuration, OWN_RULES, "own-rules")
    for rule in built_in:
        rule.built_in = True
    own = [rule for rule in own if not _merge_into_twin(rule_set, rule, built_in)]
    installed = list(built_in)
    for plugin, folder in context.registry.packs.items():
        installed += _plugin_rules(context, rule_set, plugin, folder, installed)
    rule_set.rules = _in_dependency_order(rule_set, _without_duplicates(rule_set, installed + own))
    for rule in rule_set.rules:
        if not rule.deprecated:
            _find_validator(rule_set, rule, installed)
    _apply_policy(context, rule_set)
    return rule_set


def _read_rules(context: Context, rule_set: RuleSet, tree: Tree, folder: str, name: str) -> list[Rule]:
    rules = []
    parsed = parse_files(context.cache, name, tree, tree.markdown(folder), Rule | None, parse_rule)
    for path, rule in parsed.items():
        if isinstance(rule, ParseError):
            rule_set.problems.append(configuration_problem("rule_invalid", rule))
        elif rule:
            rule.path = path
            rules.append(rule)
    return rules


def _plugin_rules(
    context: Context, rule_set: RuleSet, plugin: str, folder: str, earlier: list[Rule]
) -> list[Rule]:
    """Loads all of a plug-in's rules, or none if one has a fault, which the repository cannot mend."""
    trial = RuleSet(rule_set.validators)
    rules = _read_rules(context, trial, Folder(folder), f"{folder}/rules", f"rules of {plugin}")
    for rule in rules:
        rule.plugin = plugin
        if not rule.deprecated:
            _find_validator(trial, rule, earlier)
    _in_dependency_order(trial, _without_duplicates(trial, earlier + rules))
    if trial.problems:
        context.note(broken_plugin(plugin, few(problem.message for problem in trial.problems)))
        rule_set.lacks_a_pack = True
    return [] if trial.problems else rules


def _merge_into_twin(rule_set: RuleSet, rule: Rule, built_in: list[Rule]) -> bool:
    """Folds a majordomus rule into the built-in one with its validator, so that it is reported once."""
    if rule.block != "x-majordomus" or rule.deprecated:
        return False
    twin = next((ours for ours in built_in if ours.validator == rule.validator), None)
    if twin is None or twin.id == rule.id or rule.reference in twin.twins:
        return False
    twin.twins += (rule.reference,)
    twin.blocking = rule.blocking
    rule_set.foreign_commands.update(set(rule.enforced_by) - set(COMMANDS))
    return True


def _without_duplicates(rule_set: RuleSet, rules: list[Rule]) -> list[Rule]:
    """Leaves out a rule whose id is taken. Two versions may lie side by side if at most one is active."""
    taken = {name: rule for rule in rules for name in rule.twins}
    kept = []
    for rule in rules:
        names = [rule.reference] if rule.deprecated else [rule.reference, rule.id]
        if first := next((taken[name] for name in names if name in taken), None):
            place = f"the built-in {first.path}" if first.built_in else f"{first.path}:{first.line_of('id')}"
            rule_set.add_problem("rule_duplicate_id", rule, "id", f"duplicate id {rule.id}, also in {place}")
        else:
            taken.update(dict.fromkeys(names, rule))
            kept.append(rule)
    return kept


def _in_dependency_order(rule_set: RuleSet, rules: list[Rule]) -> list[Rule]:
    by_name: dict[str, Rule] = {}
    for rule in sorted(rules, key=lambda rule: not rule.deprecated):
        for reference in (rule.reference, *rule.twins):
            by_name[reference] = by_name[reference.partition("@")[0]] = rule
    graph = {rule.reference: _dependencies(rule_set, rule, by_name) for rule in rules}
    while True:
        try:
            return [by_name[reference] for reference in TopologicalSorter(graph).static_order()]
        except CycleError as error:
            cycle = error.args[1][::-1]
            cause = "dependency cycle: " + " -> ".join(cycle)
            rule_set.add_problem("rule_dependency_cycle", by_name[cycle[0]], "depends_on", cause)
            graph[cycle[0]].remove(cycle[1])


def _dependencies(rule_set: RuleSet, rule: Rule, by_name: dict[str, Rule]) -> list[str]:
    if rule.deprecated:
        return []
    found = []
    for name in dict.fromkeys(rule.depends_on):
        if name not in by_name:
            cause = f"depends on {name}, which does not exist{suggestion(name, by_name, 0.8)}"
            rule_set.add_problem("rule_dependency_missing", rule, "depends_on", cause)
        elif by_name[name].deprecated:
            cause = f"depends on {name}, which is deprecated"
            rule_set.add_problem("rule_dependency_deprecated", rule, "depends_on", cause)
        else:
            found.append(by_name[name].reference)
    return found


def _find_validator(rule_set: RuleSet, rule: Rule, installed: list[Rule]) -> None:
    validators = rule_set.validators
    path = None
    if rule.built_in or rule.plugin:
        path = validators.find_installed(rule)
    elif rule.validator:
        ours = (validators.find_installed(other) for other in installed if other.validator == rule.validator)
        path = validators.find_own(rule) or next(ours, None)
    if path:
        rule_set.validator_files[rule.reference] = path
        rule_set.foreign_commands.update(set(rule.enforced_by) - set(COMMANDS))
    elif rule.block != "x-tipstaff":
        rule_set.foreign.append(rule)
    elif rule.validator:
        folder = "validators" if rule.built_in or rule.plugin else OWN_VALIDATORS
        cause = f"{rule.id} has no validator: no file in {folder} defines {rule.validator}"
        fix = f"write {folder}/{rule.category}/{rule.validator}.py"
        rule_set.add_problem("validator_missing", rule, "validator", cause, fix)
    else:
        rule_set.add_problem("validator_missing", rule, "validator", f"{rule.id} names no validator")


def _apply_policy(context: Context, rule_set: RuleSet) -> None:
    policy = context.policy
    for name, change in policy["rules"].items():
        try:
            rules = rule_set.find(name)
        except (BadInput, Invalid) as error:
            if rule_set.lacks_a_pack or context.registry.broken:
                continue  # It may be a rule of the plug-in that was left out.
            origins = (origin for key, origin in policy.origins.items() if key.startswith(f"rules.{name}"))
            line = int(next(origins, ":1").rpartition(":")[2])
            problem = ParseError(f"rules.{name}: {error.message}", line, policy.path)
            rule_set.problems.append(configuration_problem("policy_invalid", problem))
            continue
        if not isinstance(change, dict):
            change = {"enabled": change}
        for rule in rules:
            rule.enabled = change.get("enabled", True)
            rule.blocking = change.get("class", rule.rule_class) == "blocking"
            rule.enforced_by = tuple(change.get("enforced_by", rule.enforced_by))


def rules_that_widen_act(context: Context) -> list[list[Any]]:
    """Lists the rules that can license verbs where the shipped pack does not, as `[reference, verbs]`."""
    rule_set = load_rules(context)
    return sorted(
        [rule.reference, list(rule.may)]
        for rule in rule_set.rules
        if rule.may
        and rule_set.runs_under(rule, "act")
        and not (rule.built_in and "act" in rule.declared_commands)
    )
