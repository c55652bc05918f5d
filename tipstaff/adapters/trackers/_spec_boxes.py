"""The check boxes of a spec's `tasks.md`."""

import re

from msgspec import Struct

from tipstaff.formats.text import decode

_BOX = re.compile(r"([ \t]*)(?:[-*+]|\d{1,9}[.)])[ \t]+\[([ xX~-])\](?!\()(\\?\*(?!\S))?[ \t]*(.*)")
_LABEL = re.compile(r"[*_`\[]*(T-?\d+[a-z]?(?:\.\d+)*|\d+[a-z]?(?:\.\d+[a-z]?)*)[.:)*_`\]]*(?:\s+|$)(.*)")
_TAGS = re.compile(r"^(?:(?:\[(?:P|US\d+)\]|\(P\))\s*)+")
_FENCE = re.compile(r"\s*(```+|~~~+)([^`]*)$")
_COMMENT = re.compile(r"^[ \t]*<!--.*?-->", re.DOTALL | re.MULTILINE)


class Box(Struct, array_like=True, gc=False):
    name: str
    """Its own id, such as `T003` or `1.2`. One that has none, or repeats one, is named by its place."""
    title: str
    mark: str
    optional: bool
    line: int
    within: str | None
    """The name of the box that it is nested in."""

    @property
    def ticked(self) -> bool:
        return self.mark in "xX"


def parse_boxes(data: bytes) -> list[Box]:
    """Those in a code block or a comment are examples."""
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), decode(data).replace("\u00a0", " "))
    boxes: dict[str, Box] = {}
    enclosing: list[tuple[int, Box]] = []
    fence = ""
    for number, line in enumerate(text.split("\n"), 1):
        if marker := _FENCE.match(line):
            closes = marker[1].startswith(fence) and not marker[2].strip()
            fence = marker[1] if not fence else "" if closes else fence
        elif fence:
            continue
        elif line.startswith("#"):
            enclosing.clear()
        elif found := _BOX.fullmatch(line):
            depth = len(found[1].expandtabs(4))
            while enclosing and enclosing[-1][0] >= depth:
                enclosing.pop()
            label = _LABEL.fullmatch(found[4])
            name = label[1] if label and label[1] not in boxes else f"box-{len(boxes) + 1}"
            title = _TAGS.sub("", label[2] if label else found[4]).strip()
            outer = enclosing[-1][1] if enclosing else None
            optional = bool(found[3] or (outer and outer.optional))
            boxes[name] = Box(name, title, found[2], optional, number, outer.name if outer else None)
            enclosing.append((depth, boxes[name]))
    return list(boxes.values())


def all_ticked(boxes: list[Box]) -> bool:
    """Optional boxes may stay empty."""
    return any(box.ticked for box in boxes) and all(box.ticked or box.optional for box in boxes)
