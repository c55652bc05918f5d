"""Where two edits of one file meet, even if they start from different versions of it."""

from collections.abc import Iterator

from tipstaff.git.commits import Version
from tipstaff.git.hunks import Differ, Hunk, Versions


def meeting_hunks(differ: Differ, ours: Versions, theirs: Versions) -> Iterator[tuple[Hunk, Hunk]]:
    """Yields the pairs that change the same or neighbouring lines, both numbered as theirs are."""
    for hunk in moved_hunks(differ, ours, theirs[0]):
        yield from ((hunk, other) for other in hunk.among(differ.all_hunks(*theirs)))


def moved_hunks(differ: Differ, edit: Versions, onto: Version) -> list[Hunk]:
    """Numbers the hunks of an edit by the lines of another version than the one that it starts from."""
    between, moved = differ.all_hunks(edit[0], onto), []
    for hunk in differ.all_hunks(*edit):
        start, end = _moved(hunk.start, between)[0], _moved(hunk.end, between)[1]
        moved.append(hunk._replace(start=start, end=max(start, end)))
    return moved


def _moved(place: int, between: list[Hunk]) -> tuple[int, int]:
    """Gives the first and the last place that one between two lines may have after these hunks."""
    shift = 0
    for hunk in between:
        if place < hunk.start or place == hunk.start != hunk.end:
            break
        if place < hunk.end:
            return hunk.start + shift, hunk.start + shift + hunk.length
        if place == hunk.start:
            return place + shift + hunk.length, place + shift
        shift += hunk.length - (hunk.end - hunk.start)
    return place + shift, place + shift
