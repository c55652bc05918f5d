"""The story of each troubled task: a strip to take in at a glance, and every step under it."""

from collections.abc import Iterator
from datetime import datetime

from tipstaff.model.times import format_age
from tipstaff.model.wording import command, counted
from tipstaff.model.work import Task
from tipstaff.report.html.findings import tone
from tipstaff.report.html.labels import state_badge
from tipstaff.report.html.markup import Content, Html, folded, in_words, left_out, moment, tag
from tipstaff.report.html.steps import Step, step_of
from tipstaff.views.page import Page

_LEGEND = {
    "plain": "waiting",
    "busy": "running",
    "review": "in review",
    "good": "passed",
    "bad": "failed or rejected",
}
_OPEN_TASKS = 6
_LAST_STEPS = 100


def section(page: Page) -> Iterator[Content]:
    if not page.trouble:
        yield tag("p.quiet", "No finding is about a task.")
        return
    yield tag("ul.legend", (tag(f"li.{style}", meaning) for style, meaning in _LEGEND.items()))
    stories = [_story(page, page.work.tasks[name], not n) for n, name in enumerate(page.anchors)]
    yield stories[:_OPEN_TASKS]
    if rest := stories[_OPEN_TASKS:]:
        yield folded(counted(len(rest), "more task"), rest)
    yield left_out(len(page.trouble) - len(stories), "task", "tipstaff tasks show ID")


def _story(page: Page, task: Task, is_open: bool) -> Html:
    moments = page.timeline(task)
    steps = [step_of(entry) for entry in moments[-_LAST_STEPS:]]
    kinds = {finding.kind: tone(finding) for finding in page.trouble[task.id]}
    name = tag("span", tag("span.id", task.id), " ", tag("span.title", task.title))
    summary = tag(
        "summary",
        tag("span.subject", name, state_badge(task.state)),
        tag("span.kinds", (tag(f"span.{style}", in_words(kind)) for kind, style in kinds.items())),
        _strip(steps, page.context.now) if steps else None,
    )
    rows = (tag(f"li.{s.tone}", moment(s.at), tag("b", s.label), tag("span", s.detail)) for s in steps)
    # A link to something inside a closed `details` opens it.
    body = tag(
        "div.steps",
        left_out(len(moments) - len(steps), "event", command("tipstaff tasks show", task.id)),
        tag("ol", rows) if steps else tag("p.quiet", "Its source keeps no times."),
        id=page.anchors[task.id],
    )
    return tag("details.card.story", summary, body, open="" if is_open else None)


def _strip(steps: list[Step], now: datetime) -> Html:
    """From its first event until now: a band for each state, and a dot for each verdict."""
    start, end = steps[0].at, max(now, steps[-1].at)
    length = (end - start).total_seconds() or 1

    def mark(shape: str, step: Step) -> Html:
        position = f"left:{(step.at - start).total_seconds() / length:.1%}"
        return tag(f"span.{shape}.{step.tone}", style=position, title=f"{step.label} {step.detail}")

    # Each band runs to the right edge, and the next one covers it.
    bands = [mark("band", step) for step in steps if step.is_state]
    dots = [mark("dot", step) for step in steps if not step.is_state and step.tone != "plain"]
    scale = tag("span.scale.quiet", moment(start), tag("span", format_age(end - start)), moment(end))
    return tag("span", tag("span.strip", bands, dots, aria_hidden="true"), scale)
