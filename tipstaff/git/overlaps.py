"""Where two edits of one file meet, even if they start from different versions of it."""

from collections.abc import Iterator

from tipstaff.git.hunks import Differ, Hunk, Versions


def meeting_hunks(differ: Differ, ours: Versions, theirs: Versions) -> Iterator[tuple[Hunk, Hunk]]:
    """Yields the pairs that change the same or neighbouring lines, both numbered as theirs are."""
    between = differ.all_hunks(ours[0], theirs[0])
    for hunk in differ.all_hunks(*ours):
        start, end = _moved(hunk.start, between)[0], _moved(hunk.end, between)[1]
        moved = hunk._replace(start=start, end=max(start, end))
        yield from ((moved, other) for other in moved.among(differ.all_hunks(*theirs)))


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
