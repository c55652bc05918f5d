"""Where the tokens went: by what came of them, then by task."""

from collections.abc import Iterator

from tipstaff.model.wording import counted
from tipstaff.report.html.labels import task_label
from tipstaff.report.html.markup import Content, Html, folded, left_out, rounded, table, tag
from tipstaff.views.page import Page
from tipstaff.views.usage import Usage

_OUTCOMES = {
    "bad": "on troubled tasks",
    "good": "on published work",
    "busy": "on other tasks",
    "plain": "unattributed",
}
_OPEN_ROWS = 10
_LISTED_ROWS = 200


def section(page: Page) -> Iterator[Content]:
    rows = page.usage()
    total, reads = sum(row.tokens for row in rows), sum(row.cache_read_tokens for row in rows)
    if not total:
        yield tag("p.quiet", "No spend was found in the ledger, or in the agents' logs.")
        return
    shares = dict.fromkeys(_OUTCOMES, 0)
    for row in rows:
        shares[_tone(page, row)] += row.tokens
    shares = {tone: tokens for tone, tokens in shares.items() if tokens}
    legend = (
        tag(
            f"li.{tone}",
            tag("b", rounded(tokens)),
            f" {_OUTCOMES[tone]} ",
            tag("span.quiet", _share(tokens, total)),
        )
        for tone, tokens in shares.items()
    )
    yield tag(
        "div.card.padded",
        tag(
            "p",
            tag("b.figure", rounded(total)),
            " tokens",
            tag("span.quiet", f", and {rounded(reads)} cache reads"),
        ),
        tag(
            "div.stack",
            (tag(f"span.{tone}", style=f"flex-grow:{n / total * 100:.2f}") for tone, n in shares.items()),
        ),
        tag("ul.legend", legend),
    )
    rows.sort(key=lambda row: -row.tokens)
    rest = rows[_OPEN_ROWS:]
    more = folded(
        f"{counted(len(rest), 'smaller amount')}, {rounded(sum(row.tokens for row in rest))} in all",
        _table(page, rows[_OPEN_ROWS:_LISTED_ROWS], rows[0].tokens),
        left_out(len(rows) - _LISTED_ROWS, "task", "tipstaff usage"),
    )
    yield tag("div.card", _table(page, rows[:_OPEN_ROWS], rows[0].tokens), more if rest else None)


def _tone(page: Page, row: Usage) -> str:
    if row.task is None:
        return "plain"
    if row.task in page.trouble:
        return "bad"
    return "good" if row.published else "busy"


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if part * 100 >= whole else "<1%"


def _table(page: Page, rows: list[Usage], largest: int) -> Html:
    def cells(row: Usage) -> tuple[Content, ...]:
        label: Content = task_label(page, page.work.tasks[row.task]) if row.task else "Unattributed"
        bar = tag(f"div.bar.{_tone(page, row)}", style=f"width:{row.tokens / largest:.1%}")
        return (label, bar), f"{row.tokens:,}", f"{row.cache_read_tokens:,}"

    return table("spend", ("Task", "Tokens", "Cache reads"), map(cells, rows))
