"""Finds what `tipstaff waive` is asked to waive."""

from collections.abc import Iterable

from tipstaff.engine.check import check
from tipstaff.errors import BadInput
from tipstaff.git.trees import Index
from tipstaff.model.finding import Finding
from tipstaff.model.wording import few
from tipstaff.workspace.context import Context

_SHORTEST_PREFIX = 4


def findings_to_waive(
    context: Context, prefixes: list[str] | None, rules: list[str]
) -> tuple[list[Finding], list[Finding]]:
    """Returns those named, or else all; and with all, what could not be checked or may not be waived."""
    found: dict[str, Finding] = {}
    obstacles: dict[str, Finding] = {}
    # What a hook complained of may be in the index alone.
    hooks = (context.variant("tree", tree, context.tree) for tree in (context.tree, Index(context.repo)))
    for result in (check(view, rules) for view in (context, *hooks)):
        for finding in result.waivable:
            first = found.setdefault(finding.fingerprint, finding)
            first.paths = tuple(dict.fromkeys(first.paths + finding.paths))
            first.waiver = first.waiver and finding.waiver
        obstacles |= {f.fingerprint: f for f in result.findings if f.exit_code and f.fingerprint not in found}
    if prefixes:
        named = whole_fingerprints(prefixes, [*found, *obstacles], "finding", "tipstaff doctor --verbose")
        if blocked := next((obstacles[name] for name in named if name not in found), None):
            raise BadInput(f"{blocked.kind} cannot be waived: {blocked.message}", fix=blocked.fix)
        return [found[name] for name in named], []
    return [it for it in found.values() if not it.waiver], list(obstacles.values())


def whole_fingerprints(prefixes: list[str], known: Iterable[str], noun: str, fix: str) -> list[str]:
    known = set(known)
    resolved = []
    for typed in prefixes:
        prefix = typed.strip("() ").lower()
        matches = [prefix] if prefix in known else sorted(name for name in known if name.startswith(prefix))
        if len(prefix) < _SHORTEST_PREFIX and prefix not in known:
            raise BadInput(
                f"{typed!r} is too short: give at least {_SHORTEST_PREFIX} digits of the fingerprint"
            )
        if not matches:
            raise BadInput(f"no {noun} has the fingerprint {typed}", fix=fix)
        if len(matches) > 1:
            raise BadInput(f"{typed} could be {few(matches)}", fix="give more digits")
        resolved += matches
    return list(dict.fromkeys(resolved))
