"""The screen of `tipstaff status`. Its rows are cut as short as the terminal's height demands."""

from collections.abc import Iterator

from msgspec import Struct
from rich.cells import cell_len
from rich.text import Text

from tipstaff.model.budgets import Budget
from tipstaff.report.screens.drawing import BAD, DOUBTFUL, GOOD, NAME, QUIET, STRONG, TONES, styled
from tipstaff.report.screens.names import as_many_as_fit, short_ids
from tipstaff.report.screens.wrapping import at_most, cut, paragraph
from tipstaff.report.status import Row, Section, sections
from tipstaff.views.status import Status

_INDENT = 2
_BAR = 10
_NARROW = 80
"""Up to this width, each section aligns only its own rows."""
_DENSITIES = ((2, True), (1, True), (1, False))
"""The lines that a row may take, and whether a blank line parts sections. The first that fits wins."""
_LABELS = {"Working": GOOD, "Stuck or stopped": BAD, "Waiting for a person": DOUBTFUL, "Not read": DOUBTFUL}


def screen(status: Status, width: int, height: int, footnote: str = "") -> list[Text]:
    parts = sections(status)
    advice = "For the fixes: tipstaff doctor" if status.stuck or status.waiting or status.errors else ""
    ending = " ".join(filter(None, (footnote, advice)))
    footer = paragraph(ending, width, quiet=True) if ending else []
    groups = [_grouped(section) for section in parts]
    wanted = [min(len(it), section.most) or 1 for section, it in zip(parts, groups, strict=True)]
    shares = _shares(wanted, height - len(footer) - len(parts))
    labels = [max((cell_len(group[0].label) for group in it), default=0) for it in groups]
    if width > _NARROW:
        labels = [max(labels)] * len(labels)
    short = short_ids(status.session_ids)
    for depth, spaced in _DENSITIES:
        lines: list[Text] = []
        for section, rows, share, longest in zip(parts, groups, shares, labels, strict=True):
            drawing = _Drawing(width, min(longest, width * 2 // 5), depth, short)
            lines += [*drawing.section(section, rows, share), *[Text()] * spaced]
        lines = lines + footer if footer else lines[: len(lines) - spaced]
        if len(lines) <= height:
            break
    return lines


def _grouped(section: Section) -> list[list[Row]]:
    groups: dict[object, list[Row]] = {}
    for number, row in enumerate(section.rows):
        groups.setdefault(row.label if section.is_by_kind and not row.stands_alone else number, []).append(
            row
        )
    return list(groups.values())


def _shares(wanted: list[int], room: int) -> list[int]:
    """Shares the lines out among the sections. The longest gives way first."""
    shares = list(wanted)
    while sum(shares) > max(room, len(shares)):
        shares[shares.index(max(shares))] -= 1
    return shares


class _Drawing(Struct):
    width: int
    label_width: int
    depth: int
    """The lines that a row may take."""
    short: dict[str, str]

    def section(self, section: Section, groups: list[list[Row]], share: int) -> Iterator[Text]:
        rest = sum(map(len, groups[share:]))
        yield styled(section.heading, STRONG) + styled(f"  ({rest:,} more not shown)" * bool(rest), QUIET)
        for group in groups[:share]:
            tone = TONES.get(group[0].label.partition(" ")[0], "") if section.heading == "Tests" else ""
            yield from self._row(group, _LABELS.get(section.heading, tone))
        if not groups:
            yield styled(" " * _INDENT + section.if_empty, QUIET)

    def _row(self, group: list[Row], style: str) -> list[Text]:
        row = group[0]
        label = cut(styled(row.label, style), self.label_width)
        margin = Text.assemble(" " * _INDENT, label, " " * (self.label_width - label.cell_len + 2))
        room = self.width - margin.cell_len
        names = [self.short.get(it.subject, it.subject) for it in group]
        if len(group) > 1:
            parts = [styled(as_many_as_fit(names, room), NAME)]
        elif row.budget:
            parts = [_bar(row.budget), styled(row.text), styled(names[0], NAME)]
            if names[0] and Text("  ").join(parts).cell_len > room * self.depth:
                del parts[0]
        else:
            parts = [styled(row.command or names[0], NAME), styled(row.text)]
        # A command fills the first line of a narrow screen.
        depth = self.depth + bool(row.command and self.depth > 1 and self.width <= _NARROW)
        return at_most(depth, Text("  ").join(filter(None, parts)), self.width, margin)


def _bar(budget: Budget) -> Text:
    used = _BAR if budget.is_spent else min(round(_BAR * budget.usd / budget.limit), _BAR - 1)
    style = BAD if budget.is_spent else DOUBTFUL if budget.is_nearly_spent else GOOD
    return styled("█" * used, style) + styled("░" * (_BAR - used), QUIET)
