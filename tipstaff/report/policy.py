"""The tables of `tipstaff policy show` and `tipstaff trust`."""

from tipstaff.report.blocks import Table
from tipstaff.report.lines import as_text
from tipstaff.views.approval import Approval
from tipstaff.views.policy import PolicyValue


def policy_table(values: list[PolicyValue]) -> Table:
    rows = [
        (it.key, it.origin + (" (not trusted)" if it.needs_trust else ""), as_text(it.value)) for it in values
    ]
    return Table(("KEY", "FROM", "VALUE"), rows)


def approval_table(approvals: list[Approval]) -> Table:
    return Table(("WHERE", "WHAT", "VALUE"), [row for it in approvals for row in _approval_rows(it)])


def _approval_rows(approval: Approval) -> list[tuple[str, str, str]]:
    if approval.name == "validators":
        return [(approval.place, "validator", f"{path} ({sha[:12]})") for path, sha in approval.value.items()]
    if approval.name == "act-rules":
        return [(approval.place, "rule", f"{rule} may {', '.join(verbs)}") for rule, verbs in approval.value]
    if approval.name == "gitea-token-host":
        return [("remote", "host", f"{approval.value} may be sent GITEA_TOKEN or FORGEJO_TOKEN")]
    return [(approval.place, approval.name, as_text(approval.value))]
