"""Reads shell text into the commands that it runs. Whatever in tipstaff reads shell asks this module.

tree-sitter's grammar does the parsing. Where it is known to differ from bash, the text is mended first.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

_MOST_BYTES = 64_000
"""How much of a script is parsed. The text of here-documents does not count."""
_MOST_PIPES = 1000
"""The time to parse a pipeline that ends in an error grows with the square of its length."""
_MOST_HERE_DOCUMENTS = 32
_LOOK_AHEAD = 1000
"""How much is parsed after a `<<` to tell what it is."""
_MOST_MENDS = 8
_KEPT_SCRIPTS = 512

_ONLY_WORDS = re.compile(r"[\w ./:=,@%+-]*", re.ASCII)
_OPENER = rb"""<<(-?)[ \t]*((?:[^\s;&|()<>'"`\\]|\\.|'[^'\n]*'|"[^"\n]*")+)((?:\\.|\\\n|[^\n])*)"""
_CLOSED_LINE = rb"""(?:[^'"`()\\]|'[^']*'|"[^"`(\\]*"|"?\$\([^'"`()\\]*\)"?)*+"""
"""After a line that leaves a quote or a bracket open, its here-document does not begin at once."""
_DOCUMENT = "HERE_DOCUMENT_"
"""With a number, it is the name of a file that stands in for a here-document."""
_MESSAGE = rf"\$\(cat <{_DOCUMENT}\d+\s*\)"
"""The way that Claude Code writes a commit message."""
_MAY_SUBSTITUTE = re.compile(rb"[`(\[]")
_LAST_WORD_COMPARES = rb"(?m)(?<= )=(?=[=~] *(?:[;&|>#]|$))"
"""As in `echo == title ==`, after which the grammar expects something to compare with."""
_MISREAD = rb"[\0\v\f]|\r(?!\n|\Z)"
"""The grammar takes these for the end of a word, and bash does not."""
_BEFORE_A_COMMENT = rb"(?:\A|(?<!\\)[ \t\n;])\Z"

_COMMANDS = {"command", "declaration_command", "unset_command", "test_command", "variable_assignment"}
_ONE_LINE = ("command", "declaration_command", "unset_command", "redirected_statement", "file_redirect")
_REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_OF_SEVERAL_PARTS = ("concatenation", "command_name", "variable_assignment")
_ENDS_IN_A_COMMAND = ("list", "pipeline", "negated_command", "redirected_statement")
_BLOCKS = {"if_statement", "case_statement", "function_definition", "do_group"}


class Command(Struct, gc=False):
    """One simple command."""

    words: list[str]
    """Its assignments, program and arguments, without their quotes. An expansion stays as it is written."""
    is_piped: bool = False
    """Whether it reads another command's output."""
    given_text: str = ""
    """The here-document or here-string that it reads."""
    shell: tuple[int, int] = (0, _MOST_BYTES * 2)
    """Where the innermost subshell or substitution that holds it begins and ends."""
    joiner: str = ""
    """The `&&` or `||` before it."""
    is_in_block: bool = False
    """Whether it lies in an `if`, a `case`, a loop or a function, and so may run any number of times."""


class Script(Struct, gc=False):
    """What a shell would run. It is cached, so nobody may change it."""

    commands: list[Command]
    """All of them, however deeply nested. Those of a substitution come before the one that holds it."""
    redirects: list[tuple[str, str]] = []
    """Each operator, without a descriptor's number, and its target."""
    counters: list[tuple[str, list[str]]] = []
    """The variable of each `for` loop, and the words that it runs through."""


class SoundScript(Struct):
    """A script that was parsed whole, and in which nothing is known to be misread."""

    root: Node
    source: bytes
    """The mended text, in which the nodes' positions count."""
    substitutions: dict[int, Node]
    """By the position after the opening bracket."""
    expanded_documents: dict[str, str]
    """The text of each here-document that the shell expands, by the name of the file that stands for it."""


class _HereDocument(Struct):
    text: str
    is_whole: bool
    """Whether it surely begins and ends where we take it to."""
    is_expanded: bool


@lru_cache(_KEPT_SCRIPTS)
def read_shell(text: str) -> Script:
    """Reads a script. Of one that is cut off or wrong, it gives the commands that can be made out."""
    if (words := plain_words(text)) is not None:
        return Script([Command(words)] if words else [])
    source, documents = _without_here_documents(_encoded(text))
    reader = _Reader(_parse(_within_bounds(source)), documents)
    reader.read()
    return Script(reader.commands, reader.redirects, reader.counters)


def sound_script(text: str) -> SoundScript | None:
    """Parses a script for a caller that must be sure of it. Gives None where it cannot be."""
    source, documents = _without_here_documents(_encoded(text))
    if _within_bounds(source) != source or re.search(_MISREAD, source):
        return None
    root = _parse(source)
    if root.has_error or not all(it.is_whole for it in documents.values()):
        return None
    source, substitutions = source_of(root), {}
    for node in nodes_within(root, "comment", *_SUBSTITUTIONS):
        if node.type != "comment":
            substitutions[node.children[0].end_byte] = node
        elif not re.search(_BEFORE_A_COMMENT, source[: node.start_byte][-3:]):
            return (
                None  # The grammar also finds one in the middle of some words, where it would hide the rest.
            )
    expanded = {name: it.text for name, it in documents.items() if it.is_expanded}
    return SoundScript(root, source, substitutions, expanded)


def plain_words(text: str) -> list[str] | None:
    """Splits text in which no character means anything to a shell, without the parser. Else gives None."""
    return text.split() if _ONLY_WORDS.fullmatch(text) else None


def syntax_tree(text: str, *, with_here_documents: bool = False) -> Node:
    """Gives the root, whose `has_error` says whether any text was not understood. Lines keep their numbers.

    The grammar often mistakes where a here-document ends, so unless asked for, each becomes a file's name.
    """
    source = _encoded(text)
    return _parse(source if with_here_documents else _without_here_documents(source)[0])


def nodes_within(top: Node, *types: str) -> Iterator[Node]:
    """Finds nodes in the order of the script, and without recursion, since a script may nest to any depth."""
    waiting = [top]
    while waiting:
        node = waiting.pop()
        if node.type in types:
            yield node
        waiting += reversed(node.children)


def source_of(root: Node) -> bytes:
    """Gives the mended text, in which the nodes' positions count."""
    return b" " * root.start_byte + (root.text or b"")


def node_text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def unquoted(word: Node, expansion: Callable[[str], str] = str) -> str:
    """Gives a word as its program gets it. `expansion` gives what stands for a part that a shell expands."""
    kind = word.type
    if kind in _OF_SEVERAL_PARTS:
        return "".join([unquoted(part, expansion) for part in word.children])
    text = node_text(word)
    if kind in ("word", "number", "variable_name") or not word.is_named:
        # The grammar gives a word that begins with a backslash the line break before it.
        return re.sub(r"(?s)\\\n|\\(.)", r"\1", text.lstrip("\n")) if "\\" in text else text
    if kind == "raw_string":
        return text[1:-1]
    if kind == "ansi_c_string":
        return expansion(text[2:-1].replace("\\n", "\n"))
    if kind != "string":
        return expansion(text)
    text = re.sub(r'\\\n|\\([$`"\\])', r"\1", text[1:-1]) if "\\" in text else text[1:-1]
    return text if all(it.type == "string_content" for it in word.named_children) else expansion(text)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _within_bounds(source: bytes) -> bytes:
    return b"|".join(source[:_MOST_BYTES].split(b"|", _MOST_PIPES)[:_MOST_PIPES])


@cache
def _parser() -> Callable[[bytes], Tree]:
    # These take 10 ms to import, and most runs of `usage` and of the guard parse nothing.
    import tree_sitter
    import tree_sitter_bash

    bash = tree_sitter.Language(tree_sitter_bash.language())
    return lambda source: tree_sitter.Parser(bash).parse(source)


@lru_cache(_KEPT_SCRIPTS)
def _parse(source: bytes) -> Node:
    """Parses a script, mended wherever the grammar would carry a command on past its end."""
    source = re.sub(_LAST_WORD_COMPARES, rb"\\=", source) if b" =" in source else source
    root = _parser()(source).root_node
    for _ in range(_MOST_MENDS):
        ends = sorted(_missed_line_ends(root, source)) if b"\n" in source else []
        if not ends:
            return root
        source = b";".join(source[start:end] for start, end in pairwise([0, *ends, len(source)]))
        root = _parser()(source).root_node
    # What is still run together must not pass for understood.
    return _parser()(source + b"\n)").root_node


def _missed_line_ends(root: Node, source: bytes) -> Iterator[int]:
    """Finds where a command ends with its line, though the tree goes on, as after `a | b | c`."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        parts = [it for it in node.children if it.type != "comment"]
        if node.type in _ONE_LINE and not node.has_error:
            for before, after in pairwise(parts):
                if b"\n" in source[before.end_byte : after.start_byte + 1].replace(b"\\\n", b""):
                    yield before.end_byte
        waiting += [it for it in parts if source.find(b"\n", it.start_byte, it.end_byte) >= 0]


def _without_here_documents(source: bytes) -> tuple[bytes, dict[str, _HereDocument]]:
    """Takes each here-document out, as far as bash would read it, and leaves its lines empty."""
    documents: dict[str, _HereDocument] = {}
    while b"<<" in source and (opener := _first_opener(source)):
        if len(documents) == _MOST_HERE_DOCUMENTS:
            return source[: opener.start() + len("<<")], documents
        strips_tabs, delimiter, rest_of_line = opener.groups()
        bare = re.sub(rb"""['"\\]""", b"", delimiter)
        # Inside a substitution, the closing bracket may follow on the same line.
        last_line = rb"\n" + (rb"\t*" if strips_tabs else b"") + re.escape(bare) + rb"(?=\r?\n|\)|\Z)"
        found = re.compile(last_line).search(source, opener.end())
        text_end, end = found.span() if found else (len(source), len(source))
        name = f"{_DOCUMENT}{len(documents)}"
        text = source[opener.end() + 1 : text_end].decode(errors="replace")
        is_expanded = bare == delimiter
        is_whole = (
            found and re.fullmatch(_CLOSED_LINE, rest_of_line) and not (is_expanded and "\\\n" in f"{text}\n")
        )
        documents[name] = _HereDocument(text, bool(is_whole), is_expanded)
        lines = b"\n" * source.count(b"\n", opener.end(), end)
        source = source[: opener.start()] + b"<" + name.encode() + rest_of_line + lines + source[end:]
    return source, documents


def _first_opener(source: bytes) -> re.Match[bytes] | None:
    """Finds the first `<<` that begins a here-document, and is not quoted, in a comment or a shift."""
    root = None
    for found in re.finditer(rb"(?<!<)<<(?!<)", _within_bounds(source)):
        if root is None or found.end() > root.end_byte:
            root = _parser()(_within_bounds(source[: found.end() + _LOOK_AHEAD])).root_node
        token = root.descendant_for_byte_range(found.start(), found.start() + 1)
        is_shift = token and token.parent and token.parent.type == "binary_expression"
        if token and token.type in ("<<", "<<-") and not is_shift:
            return re.compile(_OPENER).match(source, found.start())
    return None


class _Reader:
    """Gathers the commands of a syntax tree."""

    def __init__(self, root: Node, documents: dict[str, _HereDocument]) -> None:
        self.commands: list[Command] = []
        self.redirects: list[tuple[str, str]] = []
        self.counters: list[tuple[str, list[str]]] = []
        self._root, self._documents = root, documents
        self._source = source_of(root)
        self._later_redirects: dict[int, list[Node]] = {}
        """By the id of a command's node. The grammar hangs them on the whole list or pipeline."""

    def read(self) -> None:
        waiting: list[Node | Command | None] = [self._root]  # None ends a subshell.
        shells = [Command([]).shell]
        is_piped, joiner, block_end = False, "", 0
        while waiting:
            node = waiting.pop()
            if node is None:
                shells.pop()
            elif isinstance(node, Command):
                self.commands.append(node)
            elif (kind := node.type) in _COMMANDS:
                command = Command([], is_piped, "", shells[-1], joiner, node.start_byte < block_end)
                waiting += [command, *reversed(self._fill(command, node))]
                is_piped, joiner = False, ""
            elif kind == "redirected_statement":
                waiting += reversed(self._hand_on_redirects(node))
            else:
                if kind in _REDIRECTS:
                    self._redirect(Command([]), node)
                elif kind in ("&&", "||"):
                    joiner = kind
                elif kind in _BLOCKS:
                    block_end = max(block_end, node.end_byte)
                elif kind == "for_statement" and (name := node.child_by_field_name("variable")):
                    values = [unquoted(it) for it in node.children_by_field_name("value")]
                    self.counters.append((node_text(name), values))
                is_piped |= kind in ("|", "|&")
                if kind == "subshell" or kind in _SUBSTITUTIONS:
                    shells.append((node.start_byte, node.end_byte))
                    waiting.append(None)
                waiting += reversed(node.children)

    def _hand_on_redirects(self, statement: Node) -> list[Node]:
        """Gives a statement's redirects to its last command, and returns what is left to read."""
        body, *redirects = statement.children
        last = body
        while last.type in _ENDS_IN_A_COMMAND:
            last = last.children[0 if last.type == "redirected_statement" else -1]
        if last.type not in _COMMANDS:
            return statement.children
        self._later_redirects[last.id] = redirects + self._later_redirects.get(last.id, [])
        return [body]

    def _fill(self, command: Command, node: Node) -> list[Node]:
        """Gives a command its words, and returns what is nested in it."""
        if (plain := plain_words(node_text(node))) is not None:
            command.words, parts = plain, []
        else:
            parts = [node] if node.type == "variable_assignment" else node.children
        words: list[Node] = []
        nested: list[Node] = []
        for part in (*parts, *self._later_redirects.pop(node.id, ())):
            kind = part.type
            if kind in ("comment", "ERROR", "subshell"):
                nested.append(part)
                continue
            words += self._redirect(command, part) if kind in _REDIRECTS else [part]
            if _MAY_SUBSTITUTE.search(self._source, part.start_byte, part.end_byte):
                nested += self._substitutions(part)
        end = node.end_byte
        for word in words:
            gap = self._source[end : word.start_byte]
            if command.words and gap != b" " and not gap.replace(b"\\\n", b""):
                command.words[-1] += unquoted(word)  # The grammar cuts a word where its line is continued.
            else:
                command.words.append(unquoted(word))
            end = word.end_byte
        return nested

    def _redirect(self, command: Command, redirect: Node) -> list[Node]:
        """Notes a redirect, and returns the command's further words, which the grammar takes for targets."""
        parts = [it for it in redirect.children if it.type != "file_descriptor"]
        operator, target = parts[0].type, unquoted(parts[1]) if parts[1:] else ""
        self.redirects.append((operator, target))
        if operator == "<<<":
            command.given_text = target
        elif document := self._documents.get(target):
            command.given_text = document.text
        return parts[2:]

    def _substitutions(self, word: Node) -> Iterator[Node]:
        """Finds the outermost ones in a word, but for those that only spell out a message."""
        waiting = [word]
        while waiting:
            node = waiting.pop()
            kind, text = node.type, re.sub(_MESSAGE, "", node_text(node))
            if kind == "raw_string" or not text:
                continue
            if kind in _SUBSTITUTIONS:
                yield node
            else:
                waiting += reversed(node.children)
