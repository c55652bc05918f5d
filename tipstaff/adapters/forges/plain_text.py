"""Anyone's text inside a comment, where it must do nothing."""

import re

from tipstaff.model.wording import printable

_WORD_JOINER = "\u2060"


def as_code_block(text: str) -> str:
    """Puts `text` in a code block that it cannot end, where no markup, mention or reference works."""
    shown = "\n".join(printable(line) for line in text.split("\n"))
    # Bots look for their name, a slash command or their marker in the raw text, code blocks included.
    shown = re.sub(r"(?m)(@(?=\w)|^[^\S\n]*/(?=\w)|<(?=!--))", rf"\1{_WORD_JOINER}", shown)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    return f"{fence}text\n{shown}\n{fence}"
