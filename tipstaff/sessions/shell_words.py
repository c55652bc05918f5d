"""Expands the words of one command as a shell would, as far as that can be told without running it.

The grammar is loose about where a word ends and what is expanded in it, so this reads the characters.
"""

import re
from collections.abc import Callable

from msgspec import Struct

from tipstaff.sessions.arguments import ANYTHING, NAMES, TEXT

_BLANKS = re.compile(rb"(?:[ \t]|\\\n)*")
_END = re.compile(rb"[\n;|)#]|&(?!>)|\Z")
_REDIRECT = re.compile(rb"\d*(<<<|&>>?|>[>&|]?|<&?)(?!\()")
_IN_A_TEST = re.compile(rb"&&|\|\||[<>()|]")
"""Between `[[` and `]]` these are words."""
_ASSIGNMENT = re.compile(rb"[A-Za-z_]\w*=")
_LITERAL = re.compile(rb""" *(?:([\w./:,@%+-]++)|'([^']*+)'|"([^"`$\\]*+)")(?=[ \n;|&)]|\Z)""")
"""Most words are of this kind, and are read in one step."""
_PART = re.compile(
    rb"""(?xs) \\\n | \\(?P<escaped>[\x00-\x7f]|[\x80-\xff]+) | '(?P<single>[^']*)'
    | \$'(?P<ansi>(?:[^'\\]|\\.)*)' | (?P<bare>[^ \t\n;&|<>()'"`$\\]+ | \$(?=[ \t;&|)/]|\Z))"""
)
_QUOTED_PART = re.compile(
    rb"""\\\n|\\(?P<escaped>[$`"\\])|(?P<text>[^"`$\\]+|\\|\$(?![\w({\[@*#?$!-]|\\\n))"""
)
_EXPANSION = re.compile(
    rb"""(?x) \$(?P<name>[A-Za-z_]\w*+)(?!\\\n) | \$\{(?P<braced>[A-Za-z_]\w*)\}
    | (?P<number>\$[?$\#] | \$\{\#\w+\} | \$\{PIPESTATUS\[\d\]\}
        | \$\(\((?:[\w\ +*/%-]|\$\w|\([\w\ +*/%$-]*\))*\)\))
    | \$\d | \$\{(?P<changed>\w+)(?::?[-+]|[\#%/^,]|:\d)(?P<change>(?:[\w\ .,:/*\#%^+-]|\$\w)*)\}
    | `(?P<ticked>[^`\\]*)` | (?P<opener>\$\((?!\())"""
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "'": "'", '"': '"', "\\": "\\"}
_PATTERN = re.compile(r"(?s)[*?]|\[(?!\[?\Z)|(?P<braces>\{(?>.*?(?:,|\.\.)))")


class NotUnderstood(Exception):
    """The script holds something of which we cannot tell what it does."""


class Word(Struct):
    fields: list[str]
    """The arguments that it becomes."""
    assigns: tuple[str, str] | None
    """The name and the value, if it has the form of an assignment."""


class _Part(Struct):
    text: str
    is_quoted: bool = True
    is_split: bool = False


class WordReader(Struct):
    """Reads on from a position in a script."""

    source: bytes
    position: int
    variable: Callable[[str], str]
    """Gives a variable's value."""
    substitution: Callable[[int], tuple[str, int]]
    """Follows the commands that begin at a position, after `$(` or `<(`. Gives their output and their end."""
    output: Callable[[str], str]
    """Follows a script, and gives its output."""

    def command(self) -> tuple[list[Word], list[tuple[str, str]]]:
        """Reads to the end of a command, and gives its words, and each redirect's operator and target."""
        words: list[Word] = []
        redirects = []
        in_test = False
        while True:
            while literal := self._take(_LITERAL):
                words.append(Word([literal[literal.lastindex or 0].decode()], None))
            self._take(_BLANKS)
            if in_test and self._take(_IN_A_TEST):
                continue
            if _END.match(self.source, self.position):
                break
            if redirect := self._take(_REDIRECT):
                self._take(_BLANKS)
                redirects.append((redirect[1].decode(), " ".join(self._word().fields)))
            else:
                start = self.position
                words.append(self._word())
                written = self.source[start : self.position]
                in_test = written != b"]]" if in_test else written == b"[[" and len(words) == 1
        return words, redirects

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        if found := pattern.match(self.source, self.position):
            self.position = found.end()
        return found

    def _word(self) -> Word:
        start, parts = self.position, list[_Part]()
        while True:
            if found := self._take(_PART):
                text = found[found.lastgroup].decode() if found.lastgroup else ""
                if found.lastgroup == "ansi":
                    text = re.sub(r"(?s)\\(.)", lambda it: _ESCAPES.get(it[1], TEXT), text)
                parts += [_Part(text, found.lastgroup != "bare")] if found.lastgroup else []
            elif self.source.startswith(b'"', self.position):
                parts.append(_Part(self._double_quoted()))
            elif self.source.startswith(b"<(", self.position):
                self.position = self.substitution(self.position + 2)[1]
                parts.append(_Part(NAMES))
            elif self.source.startswith((b"$", b"`"), self.position):
                parts.append(_Part(self._expansion(), is_quoted=False, is_split=True))
            else:
                break
        if not parts:
            raise NotUnderstood
        if self.source.startswith(b"~", start):
            parts[:1] = self._with_home(parts[0].text)
        assigns = None
        if _ASSIGNMENT.match(self.source, start):
            name, _, value = "".join(it.text for it in parts).partition("=")
            if value.startswith("~"):
                value = "".join(it.text for it in self._with_home(value))
            assigns = name, value
        return Word(_fields(parts), assigns)

    def _with_home(self, text: str) -> list[_Part]:
        user, slash, rest = text.partition("/")
        return [_Part(self.variable("HOME") if user == "~" else NAMES), _Part(slash + rest, is_quoted=False)]

    def _double_quoted(self) -> str:
        self.position += 1
        texts = []
        while not self.source.startswith(b'"', self.position):
            found = self._take(_QUOTED_PART)
            texts.append((found["escaped"] or found["text"] or b"").decode() if found else self._expansion())
        self.position += 1
        return "".join(texts)

    def _expansion(self) -> str:
        found = self._take(_EXPANSION)
        if not found:
            raise NotUnderstood
        if name := found["name"] or found["braced"]:
            return self.variable(name.decode())
        if found["ticked"] is not None:
            return self.output(found["ticked"].decode())
        if found["opener"]:
            output, self.position = self.substitution(self.position)
            return output
        if found["changed"] and not found["changed"].isdigit():
            made_of = self.variable(found["changed"].decode()) + found["change"].decode()
            return TEXT if re.search(f"[-${TEXT}]", made_of) else NAMES
        return NAMES if found["number"] else TEXT


def _fields(parts: list[_Part]) -> list[str]:
    fields: list[list[_Part]] = [[]]
    for part in parts:
        if not part.is_split:
            fields[-1].append(part)
            continue
        for number, text in enumerate(re.split(r"[ \t\n]+", part.text.replace(TEXT, ANYTHING))):
            fields += [[]] if number else []
            fields[-1] += [_Part(text, is_quoted=False)] if text else []
    return [_without_patterns(field) for field in fields if field]


def _without_patterns(parts: list[_Part]) -> str:
    """Joins a word. Of one that holds a glob or a list in braces, only the start is known."""
    text = "".join(it.text for it in parts)
    pattern = _PATTERN.search("".join("_" * len(it.text) if it.is_quoted else it.text for it in parts))
    if not pattern:
        return text
    start = text[: pattern.start()]
    may_be_options = pattern["braces"] and not start.lstrip(NAMES) and "-" in text
    return ANYTHING if may_be_options or ANYTHING in text else start + NAMES
