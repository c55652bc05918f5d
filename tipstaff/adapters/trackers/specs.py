"""The spec folders of spec-kit, Kiro and OpenSpec. A spec is a task, and its check boxes are subtasks."""

import re
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.source import Reading, TextKind
from tipstaff.adapters.trackers.git_times import FileVersion, date_by_content, date_by_file
from tipstaff.adapters.trackers.tracker import last_update
from tipstaff.errors import ParseError
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.text import decode
from tipstaff.model.wording import command
from tipstaff.model.work import FILE_TRACKER, BrokenTask, Task
from tipstaff.workspace.context import Context
from tipstaff.workspace.outside_paths import require_trusted_paths
from tipstaff.workspace.parsed_files import parse_files
from tipstaff.workspace.registry import SourceSpec

_OPENSPEC = "openspec/changes"
_ARCHIVE = f"{_OPENSPEC}/archive"
# The archive comes last: where a name was used again, it belongs to the change outside.
_HOMES = {
    "specs": r"\d{3,}-.+",
    ".specify/specs": r"\d{3,}-.+",
    ".kiro/specs": r".+",
    _OPENSPEC: r"(?!archive$).+",
    _ARCHIVE: r".+",
}
"""Each folder of specs, and what a spec's own folder is called there."""
_LIST = "tasks.md"
_DESCRIPTIONS = ("spec.md", "proposal.md", "requirements.md", "bugfix.md", "design.md")
_DATE = r"^\d{4}-\d\d-\d\d-(?=.)"
_BOX = r"([ \t]*)(?:[-*+]|\d{1,9}[.)])[ \t]+\[([ xX~-])\](?!\()(\\?\*(?!\S))?[ \t]*(.*)"
_LABEL = r"[*_`\[]*(T-?\d+[a-z]?(?:\.\d+)*|\d+[a-z]?(?:\.\d+[a-z]?)*)[.:)*_`\]]*(?:\s+|$)(.*)"
_TAGS = r"^(?:(?:\[(?:P|US\d+)\]|\(P\))\s*)+"
_FENCE = r"\s*(```+|~~~+)([^`]*)$"
_COMMENT = r"(?ms)^[ \t]*<!--.*?-->"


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
    """Lists the check boxes of a `tasks.md`. Those in a code block or a comment are examples."""
    text = decode(data).replace("\u00a0", " ")
    text = re.sub(_COMMENT, lambda comment: "\n" * comment[0].count("\n"), text)
    boxes: dict[str, Box] = {}
    enclosing: list[tuple[int, Box]] = []
    fence = ""
    for number, line in enumerate(text.split("\n"), 1):
        if marker := re.match(_FENCE, line):
            closes = marker[1].startswith(fence) and not marker[2].strip()
            fence = marker[1] if not fence else "" if closes else fence
        elif fence:
            continue
        elif line.startswith("#"):
            enclosing.clear()
        elif found := re.fullmatch(_BOX, line):
            depth = len(found[1].expandtabs(4))
            while enclosing and enclosing[-1][0] >= depth:
                enclosing.pop()
            label = re.fullmatch(_LABEL, found[4])
            name = label[1] if label and label[1] not in boxes else f"box-{len(boxes) + 1}"
            title = re.sub(_TAGS, "", label[2] if label else found[4]).strip()
            outer = enclosing[-1][1] if enclosing else None
            optional = bool(found[3] or (outer and outer.optional))
            boxes[name] = Box(name, title, found[2], optional, number, outer.name if outer else None)
            enclosing.append((depth, boxes[name]))
    return list(boxes.values())


def all_ticked(boxes: list[Box]) -> bool:
    """Tells whether the list is done. Optional boxes may stay empty."""
    return any(box.ticked for box in boxes) and all(box.ticked or box.optional for box in boxes)


class _Spec(Struct):
    home: str
    folder: str
    files: dict[str, str]
    """By name in lower case, the path of its list and of its descriptions."""


def detect(context: Context) -> "Specs | None":
    tree = context.tree
    found: dict[str, _Spec] = {}
    for home, pattern in _HOMES.items():
        if not tree.exists(home):
            continue
        for path in tree.files(home):
            folder, _, name = path.removeprefix(f"{home}/").partition("/")
            if name.lower() in (_LIST, *_DESCRIPTIONS) and re.fullmatch(pattern, folder):
                found.setdefault(f"{home}/{folder}", _Spec(home, folder, {})).files[name.lower()] = path
    if not found:
        return None
    require_trusted_paths(context, Specs.name, dict.fromkeys(spec.home for spec in found.values()))
    return Specs(context, list(found.values()))


class Specs:
    """Read only: no program sets a spec's state."""

    name = "specs"

    def __init__(self, context: Context, specs: list[_Spec]) -> None:
        self.context = context
        self.homes = list(dict.fromkeys(spec.home for spec in specs))
        self.specs: dict[str, _Spec] = {}
        for spec in specs:
            plain = re.sub(_DATE, "", spec.folder) if spec.home == _ARCHIVE else spec.folder
            names = (plain, spec.folder, f"{spec.home}/{spec.folder}")
            self.specs[next(name for name in names if name not in self.specs)] = spec

    def read(self) -> Reading:
        context = self.context
        reading = Reading(
            tracker=True,
            vouches=replace(FILE_TRACKER, statuses=False),
            plain_ids=False,
            spelling=_SpecNames(list(self.specs)).declared,
            location=", ".join(f"{home}/" for home in self.homes if home != _ARCHIVE or len(self.homes) == 1),
        )
        paths = [spec.files[_LIST] for spec in self.specs.values() if _LIST in spec.files]
        lists = parse_files(context.cache, self.name, context.tree, paths, list[Box], parse_boxes)
        for name, spec in self.specs.items():
            path = spec.files.get(_LIST) or next(iter(spec.files.values()))
            boxes = lists.get(path, [])
            if isinstance(boxes, ParseError):
                if spec.home != _ARCHIVE:
                    reading.broken.append(BrokenTask(self.name, path, boxes.line, boxes.cause))
                boxes = []
            reading.tasks += _tasks(name, spec, path, boxes)
        date_by_file(context, self.homes, reading.tasks)
        reading.as_of = last_update(reading.tasks)
        return reading

    def archive_command(self, task: Task) -> str:
        """Gives the command that archives an OpenSpec change. The other tools archive nothing."""
        spec = self.specs.get(task.id)
        return command("openspec archive", spec.folder) if spec and spec.home == _OPENSPEC else ""

    def ticked_since(self, task: Task) -> datetime | None:
        """Finds when the last box was ticked, which may be before the file's last change."""

        def version(data: bytes) -> FileVersion:
            return {task.id: ("", str(all_ticked(parse_boxes(data))))}

        dated, current = replace(task), {task.id: ("", "True")}
        cache_name = f"specs-{quick_digest(task.path.encode(errors='surrogateescape'))[:12]}"
        date_by_content(self.context, task.path, [dated], current, version, cache_name)
        return dated.state_since

    def text_of(self, task: Task) -> str:
        spec = self.specs.get(task.id)
        paths = [spec.files[name] for name in (*_DESCRIPTIONS, _LIST) if name in spec.files] if spec else []
        return decode(self.context.tree.read(paths[0])) if paths else ""


def _tasks(name: str, spec: _Spec, path: str, boxes: list[Box]) -> Iterator[Task]:
    status = "archived" if spec.home == _ARCHIVE else "ticked" if all_ticked(boxes) else "open"
    finished = status != "open"
    title = re.sub(r"^(?:\d+-)+", "", spec.folder).replace("-", " ").replace("_", " ")
    yield Task(name, Specs.name, "completed" if finished else "open", title, status=status, path=path)
    for box in boxes:
        yield Task(
            f"{name}/{box.name}",
            Specs.name,
            # `[-]` and `[~]` mean begun, but name nobody who began it, so they are no claim.
            "completed" if box.ticked else "cancelled" if finished else "open",
            box.title,
            parent=f"{name}/{box.within}" if box.within else name,
            status=f"[{box.mark.lower()}]{'*' if box.optional else ''}",
            path=path,
            line=box.line,
        )


class _SpecNames:
    """Finds a spec's folder name in a branch or a title."""

    def __init__(self, names: list[str]) -> None:
        self.names = {name.lower(): name for name in names}

    def declared(self, text: str, place: TextKind) -> Iterator[str]:
        text = text[:1000].lower() if place != "body" else ""
        for token in re.finditer(r"\w+(?:[-.]\w+)*", text):
            word = token[0]
            if "-" not in word:
                # A name that is one ordinary word must be set apart to be meant as one.
                around = text[: token.start()][-1:] + text[token.end() :][:1]
                if word in self.names and around in (("", "/") if place == "branch" else ("()", "[]")):
                    yield self.names[word]
            elif name := self._longest_within(word.split("-")):
                yield name

    def _longest_within(self, parts: list[str]) -> str | None:
        """Finds the longest name among the parts, as `add-search` in `feat-add-search-v2`."""
        parts = parts[:30]
        runs = (parts[at : at + n] for n in range(len(parts), 1, -1) for at in range(len(parts) - n + 1))
        return next(filter(None, (self.names.get("-".join(run)) for run in runs)), None)


# Not `tree`: no hook has a rule about spec folders, and they do not take the place of a forge's issues.
SOURCE = SourceSpec(Specs.name, "local", detect)
