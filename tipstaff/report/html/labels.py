"""How the page names tasks and states."""

from tipstaff.model.work import Task
from tipstaff.report.html.markup import Html, in_words, tag
from tipstaff.views.page import Page


def subject_link(page: Page, subject: str) -> Html:
    """A subject, as a link to its timeline if it has one."""
    anchor = page.anchors and page.anchors.get(page.owners.get(subject, subject))
    return tag("a.id", subject, href=f"#{anchor}") if anchor else tag("span.id", subject)


def task_label(page: Page, task: Task) -> list[Html | str]:
    return [subject_link(page, task.id), " ", tag("span.title", task.title), " ", state_badge(task.state)]


def state_badge(state: str) -> Html:
    return tag(f"span.badge.{tone_of(state)}", in_words(state))


def tone_of(state: str) -> str:
    tones = {"completed": "good", "failed": "bad", "cancelled": "bad", "claimed": "busy", "running": "busy"}
    tones |= {"needs_review": "review", "reviewing": "review"}
    return tones.get(state, "plain")
