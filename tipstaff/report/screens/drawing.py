"""The styles that the screens share, and styled lines as a terminal takes them."""

from collections.abc import Iterable, Iterator

from rich.color import ColorSystem
from rich.console import Console
from rich.text import Text

from tipstaff.model.wording import printable

# Only the terminal's own colours, so that its theme decides what is legible.
STRONG = "bold"
QUIET = "dim"
COMMAND = "cyan"
NAME = "magenta"
GOOD = "green"
DOUBTFUL = "yellow"
BAD = "red"

_WORDS = {
    GOOD: ("OK", "ok", "done", "completed", "landed", "passed"),
    DOUBTFUL: (
        "WARN",
        "stranded",
        "stopped",
        "blocked",
        "needs_input",
        "partial",
        "deferred",
        "withheld",
        "stale",
    ),
    BAD: ("ERROR", "FAIL", "DRIFT", "failed"),
    "blue": ("INFO", "planned"),
    QUIET: ("SKIP", "skipped", "cancelled", "advisory", "never"),
}
TONES = {word: style for style, words in _WORDS.items() for word in words}
"""The style of a level or a state."""


def styled(text: str, style: str = "") -> Text:
    """Styles anyone's text. It is never read as markup, and its control characters are spelt out."""
    return Text().append(printable(text), style or None)


def label(word: str, width: int) -> Text:
    """Draws a level or a status for the margin."""
    return Text.assemble(styled(word, f"{STRONG} {TONES.get(word, '')}".strip()), " " * (width - len(word)))


def inert(line: Text) -> Text:
    """Escapes a leading `::`, which wrapping can put there and a CI runner would obey."""
    if not line.plain.lstrip().startswith("::"):
        return line
    start = line.plain.index("::")
    return Text.assemble(line[:start], "\\", line[start:])


def for_terminal(lines: Iterable[Text], colour: bool) -> Iterator[str]:
    """Renders each line as it is. `Console.print` would fit them again, and takes several times as long."""
    console = Console()
    for line in map(inert, lines):
        line.rstrip()
        if colour and line.spans:
            yield "".join(
                style.render(text, color_system=ColorSystem.STANDARD) if style else text
                for text, style, _ in line.render(console)
            )
        else:
            yield line.plain
