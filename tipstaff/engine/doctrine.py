"""The record `doctrine`: the checkout's own rules, and how they are wired."""

from tipstaff.engine.rule_set import load_rules
from tipstaff.model.doctrine import Doctrine
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.paths import built_in_root


@Record
def load_doctrine(context: Context) -> Doctrine:
    rule_set = load_rules(context)
    in_own_checkout = built_in_root() == context.repo.root
    rules = [rule for rule in rule_set.rules if not rule.plugin and (in_own_checkout or not rule.built_in)]
    validators = rule_set.validators
    used = set(rule_set.validator_files.values())
    used |= {validators.find_own(rule) or "" for rule in rules if rule.deprecated and rule.validator}
    # A rule that does not parse cannot say which validator it means.
    unreadable = any(problem.kind in ("rule_invalid", "rule_duplicate_id") for problem in rule_set.problems)
    files = [] if unreadable else [*validators.own, *(validators.built_in if in_own_checkout else ())]
    missing = {
        rule.path: [test for test in rule.tests if not context.tree.exists(test)]
        for rule in rules
        if rule.block == "x-tipstaff" and not rule.deprecated
    }
    return Doctrine(rules, [path for path in files if path not in used], missing)
