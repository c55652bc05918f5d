"""The screen of `act`. Each action is drawn as it is taken, under a heading that like ones share."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from tipstaff.act.action import Action
from tipstaff.report.actions import totals
from tipstaff.report.screens.drawing import NAME, STRONG, label, styled
from tipstaff.report.screens.names import as_heading, as_many_as_fit
from tipstaff.report.screens.wrapping import with_commands, wrapped

_MARGIN = 10
_NARROW = 90
"""Below this width the margin is not worth its room."""


class ActionScreen:
    def __init__(self, width: int) -> None:
        self._width = width
        self._indent = _MARGIN if width >= _NARROW else 2
        self._counts: Counter[str] = Counter()
        self._heading: tuple[str, ...] = ()
        self._deferred: dict[str, dict[str, list[str]]] = {}
        """The targets, by obstacle and verb. They wait for the end, where one cause is given once."""

    def add(self, action: Action) -> Iterator[Text]:
        self._counts[action.status] += 1
        if action.status == "deferred":
            self._deferred.setdefault(action.obstacle, {}).setdefault(action.verb, []).append(action.target)
            return
        yield from self._under(action.status, as_heading(action.verb), f"for {action.kind.replace('_', ' ')}")
        text = Text.assemble(styled(action.target, NAME), "  ", styled(action.obstacle or action.cause))
        yield from wrapped(text, self._width, self._indent, self._indent + 2)

    def close(self, command: str, advice: str) -> Iterator[Text]:
        for obstacle, by_verb in self._deferred.items():
            yield from self._under("deferred", "", obstacle[:1].upper() + obstacle[1:])
            for verb, targets in by_verb.items():
                name = f"{verb.replace('_', ' ')}: "
                text = styled(name + as_many_as_fit(targets, self._width - self._indent - len(name)))
                yield from wrapped(text, self._width, self._indent, self._indent + 2)
        if self._heading:
            yield Text()
        text = styled(totals(command, self._counts), STRONG) + with_commands(f"; {advice}" if advice else "")
        yield from wrapped(text, self._width)

    def _under(self, status: str, name: str, words: str) -> Iterator[Text]:
        if self._heading != (status, name, words):
            if self._heading:
                yield Text()
            self._heading = (status, name, words)
            text = Text.assemble(styled(name, STRONG), " " * bool(name), styled(words))
            yield from wrapped(text, self._width, label(status, _MARGIN))
