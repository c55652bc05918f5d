"""The screen of `doctor`: findings by kind, the worst and costliest first."""

import re
from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from tipstaff.engine.check import Result
from tipstaff.model.finding import LEVELS, VIOLATIONS, Finding
from tipstaff.model.wording import counted, few
from tipstaff.report.screens.drawing import COMMAND, NAME, QUIET, STRONG, TONES, label, styled
from tipstaff.report.screens.names import as_heading, as_many_as_fit, listed, short_ids
from tipstaff.report.screens.wrapping import advice, at_most, cut, with_commands, wrapped
from tipstaff.views.coverage import Coverage, coverage_of

_MARGIN = 6
_WIDEST = 120
"""Longer lines are hard to read."""
_ROWS = 48
_DENSITIES = ((10, True), (5, True), (3, True), (1, True), (1, False))
"""How many of a kind are shown in full, and whether a blank line parts kinds. The first that fits wins."""
_NOTHING_READ = {
    "doctor": "the repository, and found no sessions, branches or tasks",
    "watch": "the work tree, and found no tasks or knowledge records",
}
_LONGEST_TITLE = 60
_LONGEST_MESSAGE = 600


def screen(result: Result, width: int, verbose: bool, chosen: bool) -> Iterator[Text]:
    """Draws the result. If the rules were `chosen` by name, it also says why any of them did not run."""
    drawing = _Drawing(result, coverage_of(result), min(width, _WIDEST), verbose)
    if verbose:
        return drawing.everything()
    if drawing.is_well and not chosen:
        return drawing.all_well()
    return drawing.digest(chosen)


def _is_trouble(finding: Finding) -> bool:
    return finding.level == "ERROR" or finding.level in VIOLATIONS


def _is_about_its_rule(finding: Finding) -> bool:
    return finding.rule.startswith(f"{finding.subject}@") and finding.level in ("ERROR", "SKIP", "OK")


def _by_kind(findings: list[Finding]) -> list[list[Finding]]:
    """Groups the findings by kind. Rules that did not run for the same reason are one kind."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for it in findings:
        kind = (it.message, it.fix) if _is_about_its_rule(it) else (it.kind, bool(it.waiver))
        groups.setdefault((it.level, *kind), []).append(it)
    return sorted(
        groups.values(),
        key=lambda group: (LEVELS.index(group[0].level or "OK"), -sum(it.cost for it in group)),
    )


def _by_fix(findings: list[Finding]) -> list[list[Finding]]:
    """Groups the findings whose fixes differ only in names and numbers."""
    groups: dict[str, list[Finding]] = {}
    for it in findings:
        fix = re.sub(rf"(?<!\w){re.escape(it.subject)}(?!\w)", "0", it.fix) if it.subject else it.fix
        groups.setdefault(re.sub(r"(?<!\S)(?=\S*[\d/._])\S+", "0", fix), []).append(it)
    return list(groups.values())


class _Drawing:
    def __init__(self, result: Result, coverage: Coverage, width: int, verbose: bool) -> None:
        self.result, self.coverage, self.width, self.verbose = result, coverage, width, verbose
        self.counts = Counter("waived" if it.waiver else str(it.level) for it in result.findings)
        self.is_well = not any(map(_is_trouble, result.findings))
        self.short = {} if verbose else short_ids(coverage.session_ids)

    def all_well(self) -> Iterator[Text]:
        """Draws three statements, in six lines at most even on a narrow terminal."""
        yield from at_most(2, styled(self._read()), self.width, styled("read".ljust(_MARGIN), QUIET))
        level, verdict = (
            ("OK", "Nothing is wrong.") if self.counts["OK"] else ("SKIP", "Nothing was checked.")
        )
        rest = styled(f" {', '.join(self._tally())}; --verbose lists them.", QUIET)
        yield from at_most(2, styled(verdict, STRONG) + rest, self.width, label(level, _MARGIN))
        if step := self.coverage.next_step:
            yield from wrapped(with_commands(step), self.width, styled("next".ljust(_MARGIN), QUIET))

    def digest(self, chosen: bool) -> Iterator[Text]:
        groups = _by_kind(
            [
                it
                for it in self.result.findings
                if _is_trouble(it)
                or (it.level == "INFO" and not it.waiver)
                or (it.level == "SKIP" and chosen)
            ]
        )
        summary = list(self._summary())
        for shown, spaced in _DENSITIES:
            lines = list(self._groups(groups, shown, spaced))
            if len(lines) + len(summary) <= _ROWS:
                break
        else:
            # It scrolls whatever is done, so it may as well be easy to read.
            lines = list(self._groups(groups, 1, True))
        yield from lines + summary

    def everything(self) -> Iterator[Text]:
        findings = self.result.findings
        passed = [it for it in findings if it.level == "OK"]
        yield from self._groups(_by_kind([it for it in findings if it.level != "OK"]), len(findings), True)
        for it in passed:
            text = Text.assemble(styled(it.message), "  ", styled(it.subject, QUIET))
            yield from wrapped(text, self.width, label("OK", _MARGIN), _MARGIN + 2)
        if passed:
            yield Text()
        yield from self._summary()

    def _groups(self, groups: list[list[Finding]], shown: int, spaced: bool) -> Iterator[Text]:
        for number, group in enumerate(groups, 1):
            if _is_about_its_rule(group[0]):
                yield from self._not_run(group)
            elif len(group) == 1 or shown == 1:
                yield from self._first_of(group)
            else:
                yield from self._several(group, shown)
            if spaced or number == len(groups):
                yield Text()

    def _heading(self, finding: Finding, name: str, more: Text) -> list[Text]:
        text = Text.assemble(styled(name + " (waived)" * bool(finding.waiver), STRONG), more)
        return wrapped(text, self.width, label(str(finding.level), _MARGIN))

    def _not_run(self, group: list[Finding]) -> Iterator[Text]:
        first, names = group[0], [it.subject for it in group]
        what = "Could not run" if first.level == "ERROR" else "Not checked"
        rules = styled(f"  {listed(names) if self.verbose else few(names)}", NAME)
        yield from self._heading(first, what + (f" ({len(group):,})" if len(group) > 1 else ""), rules)
        yield from wrapped(self._message(first), self.width, _MARGIN)
        yield from self._fix([first])
        yield from self._references(first, _MARGIN)

    def _first_of(self, group: list[Finding]) -> Iterator[Text]:
        first = group[0]
        count = f" ({len(group):,})" if len(group) > 1 else ""
        yield from self._heading(first, as_heading(first.kind), Text(f"{count}  ") + self._subject(first))
        yield from wrapped(self._message(first), self.width, _MARGIN)
        yield from self._also(group[1:])
        yield from self._fix(group)
        yield from self._references(first, _MARGIN)

    def _several(self, group: list[Finding], shown: int) -> Iterator[Text]:
        yield from self._heading(group[0], as_heading(group[0].kind), Text(f" ({len(group):,})"))
        runs = [[it] for it in group] if self.verbose else _by_fix(group[:shown])
        for run in runs:
            for it in run:
                yield from self._entry(it)
            rest = group[shown:] if run is runs[-1] else []
            yield from self._also(rest)
            yield from self._fix(run + rest, _MARGIN + 2 * self.verbose)
            yield from self._references(run[0], _MARGIN + 2)

    def _entry(self, finding: Finding) -> list[Text]:
        subject, message = self._subject(finding), self._message(finding)
        if _MARGIN + subject.cell_len + 2 + message.cell_len <= self.width:
            return [Text.assemble(" " * _MARGIN, subject, "  ", message)]
        return wrapped(subject, self.width, _MARGIN, _MARGIN + 2) + wrapped(message, self.width, _MARGIN + 2)

    def _also(self, rest: list[Finding]) -> Iterator[Text]:
        if names := [self._shortened(it.subject) for it in rest]:
            text = "also " + as_many_as_fit(names, self.width - _MARGIN - len("also "))
            yield from wrapped(styled(text, QUIET), self.width, _MARGIN, _MARGIN + 2)

    def _fix(self, findings: list[Finding], margin: int = _MARGIN) -> list[Text]:
        fix = findings[0].fix
        if not fix:
            return []
        name = "fix: " if all(it.fix == fix for it in findings) else "fix the first: "
        # Of the commands in a fix, only this one is known to take the start of an id.
        fix = re.sub(r"(?<=tipstaff sessions show )\S+", lambda found: self._shortened(found[0]), fix)
        return advice(name, fix, self.width, margin)

    def _references(self, finding: Finding, margin: int) -> Iterator[Text]:
        if self.verbose and finding.level != "SKIP":
            text = styled("reproduce: ", QUIET) + styled(finding.reproduce, COMMAND)
            yield from wrapped(text, self.width, margin, margin + 2)
        if self.verbose and (finding.level in VIOLATIONS or finding.waiver):
            yield from wrapped(styled(f"fingerprint: {finding.fingerprint[:8]}", QUIET), self.width, margin)

    def _subject(self, finding: Finding) -> Text:
        subject = styled(self._shortened(finding.subject), NAME)
        title = cut(styled(finding.title), _LONGEST_TITLE)
        return Text.assemble(subject, ' "', title, '"') if finding.title else subject

    def _message(self, finding: Finding) -> Text:
        return styled(finding.message) if self.verbose else cut(styled(finding.message), _LONGEST_MESSAGE)

    def _shortened(self, name: str) -> str:
        return self.short.get(name, name)

    def _summary(self) -> Iterator[Text]:
        parts = [
            styled(f"{self.counts[level]:,} {level}", f"{STRONG} {TONES[level]}")
            for level in ("ERROR", *VIOLATIONS)
            if self.counts[level]
        ]
        text = Text(", ").join([*parts, *map(styled, self._tally())]) or Text("nothing to check")
        text.append(f" (exit {code})" if (code := self.result.exit_code) else "")
        text.append("" if self.verbose else "; --verbose lists them all", QUIET)
        if self.coverage.read or self.coverage.not_read:
            yield from wrapped(styled(f"Read {self._read()}.", QUIET), self.width)
        yield from wrapped(Text(f"{self.result.command}: ") + text, self.width)

    def _tally(self) -> list[str]:
        counts = self.counts
        parts = {
            "INFO": counted(counts["INFO"], "note"),
            "waived": f"{counts['waived']:,} waived",
            "OK": f"{counted(counts['OK'], 'rule')} passed",
            "SKIP": f"{counts['SKIP']:,} skipped",
        }
        return [text for name, text in parts.items() if counts[name]]

    def _read(self) -> str:
        read = listed(self.coverage.read)
        if self.coverage.not_read:
            return f"{read or 'the repository'}, but not {listed(self.coverage.not_read)}"
        return read or _NOTHING_READ[self.result.command]
