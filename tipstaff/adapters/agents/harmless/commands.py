"""Reduces shell text to one short line, in which `…` stands for whatever is not known to be harmless."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tipstaff.adapters.agents.harmless import vocabulary
from tipstaff.adapters.agents.harmless.arguments import (
    harmless_arguments,
    harmless_assignment,
    harmless_path,
    harmless_program,
    known_program,
)
from tipstaff.adapters.agents.harmless.paths import RepositoryPaths
from tipstaff.model.session import LEFT_OUT, LONGEST_COMMAND
from tipstaff.sessions.shell import node_text, nodes_within, plain_words, source_of, syntax_tree, unquoted

if TYPE_CHECKING:
    from tree_sitter import Node

_PARSED = 20_000
_MOST_WORDS = 200
_DEEPEST_SCRIPT = 2
_STATEMENTS = {
    *("command", "redirected_statement", "list", "pipeline", "subshell", "compound_statement"),
    *("negated_command", "if_statement", "for_statement", "while_statement", "declaration_command"),
    *("unset_command", "test_command", "variable_assignment", "variable_assignments"),
}
_ENTERED = (_STATEMENTS | {"program", "do_group", "elif_clause", "else_clause", "heredoc_redirect"}) - {
    "command",
    "test_command",
    "variable_assignment",
}
_OF_THE_GRAMMAR = ("export", "declare", "typeset", "readonly", "local", "unset")
_SILENT = ("comment", "<<", "<<-")
_NEEDS_NO_SEPARATOR = (";", "&", "&&", "||", "|", "|&", "(", "{", "!", "do", "then", "else")


def harmless_command(command: str, paths: RepositoryPaths) -> str:
    line = _reduced(command, paths, 0)
    if len(line) > LONGEST_COMMAND:
        line = f"{line[: LONGEST_COMMAND - 1].rpartition(' ')[0].rstrip(f' {LEFT_OUT}')} {LEFT_OUT}".lstrip()
    return line


def _reduced(script: str, paths: RepositoryPaths, depth: int) -> str:
    script = script.strip()
    if len(script) <= _PARSED and (plain := plain_words(script)) and _is_a_known_command(plain[0]):
        return _joined(_simple_command(plain[0], plain[1:][:_MOST_WORDS], paths, depth, is_sure=not depth))
    root = syntax_tree(script[:_PARSED], with_here_documents=True)
    if root.has_error or len(script) > _PARSED:
        # Nothing shows where a quote or a value ends, so only the first word is looked at.
        first = next(nodes_within(root, "command_name"), None)
        name = known_program(node_text(first)) if first and not first.start_byte else ""
        return f"{name} {LEFT_OUT}".lstrip()
    return _joined(_Script(root, paths, depth).words(root))


def _is_a_known_command(word: str) -> bool:
    return bool(known_program(word)) and "=" not in word and word not in _OF_THE_GRAMMAR


def _joined(found: Iterator[str]) -> str:
    words: list[str] = []
    for word in found:
        if word != LEFT_OUT or words[-1:] != [LEFT_OUT]:
            words.append(word)
        if len(words) > _MOST_WORDS:
            break
    return " ".join(words).replace(" ;", ";") or LEFT_OUT


def _simple_command(
    word: str, arguments: list[str], paths: RepositoryPaths, depth: int, *, is_sure: bool
) -> Iterator[str]:
    """Reduces a program and its arguments. `is_sure` says that the word can only be a program's name."""
    yield harmless_program(word, paths, is_sure)
    program = known_program(word)
    if program in vocabulary.SHELLS and len(arguments) == 2 and arguments[0] in ("-c", "-lc", "-ec"):
        inner = _reduced(arguments[1], paths, depth + 1) if depth < _DEEPEST_SCRIPT else LEFT_OUT
        yield from (arguments[0], inner if inner == LEFT_OUT else f"'{inner}'")
        return
    yield from harmless_arguments(program, arguments, paths)
    if program == "cd" and arguments:
        paths.enter(arguments[0])


class _Script:
    def __init__(self, root: Node, paths: RepositoryPaths, depth: int) -> None:
        self._source, self._paths, self._depth = source_of(root), paths, depth
        # The parser may mistake a here-document's lines for commands, so nothing after its start is read.
        opening = re.search(rb"(?<!<)<<(?!<).*", self._source)
        self._end = opening.end() if opening else len(self._source)

    def words(self, root: Node) -> Iterator[str]:
        waiting = [root]
        while waiting:
            node = waiting.pop()
            if node.start_byte >= self._end:
                yield LEFT_OUT
                return
            if _begins_a_line(node):
                yield ";"
            if node.type in _ENTERED:
                waiting += reversed(node.children)
            elif node.type == "command":
                yield from self._command(node)
            elif node.type not in _SILENT:
                yield self._leaf(node)

    def _leaf(self, node: Node) -> str:
        if not node.is_named:
            return node.type  # The grammar's own word, such as `&&` or `done`.
        if node.type == "variable_assignment":
            return harmless_assignment(node_text(node))
        if node.type == "variable_name" and node.prev_sibling and node.prev_sibling.type == "for":
            return "_"  # The line must parse again when it is read from the ledger.
        if node.type == "file_redirect":
            return self._redirect(node)
        return LEFT_OUT

    def _redirect(self, node: Node) -> str:
        if re.fullmatch(r"[12]?>&[12]|[12&]?>/dev/null", text := node_text(node)):
            return text
        operator = next(child.type for child in node.children if not child.is_named)
        # The parser takes any further arguments of the command for destinations.
        target, *others = [*map(_literal, node.children_by_field_name("destination"))] or [LEFT_OUT]
        kept = harmless_path(target, self._paths)
        number = text[0] if text[0] in "12" else ""
        return f"{number}{operator} {kept}" + (f" {LEFT_OUT}" if others and kept != LEFT_OUT else "")

    def _command(self, node: Node) -> Iterator[str]:
        name = node.child_by_field_name("name")
        if name is None:
            yield LEFT_OUT
            return
        yield from (self._leaf(child) for child in node.children if child.end_byte <= name.start_byte)
        arguments = [_literal(it) for it in node.children_by_field_name("argument")[:_MOST_WORDS]]
        word, is_sure = _literal(name.children[0]), self._is_surely_a_program(node, name)
        yield from _simple_command(word, arguments, self._paths, self._depth, is_sure=is_sure)
        if node.child_by_field_name("redirect"):
            yield LEFT_OUT

    def _is_surely_a_program(self, command: Node, name: Node) -> bool:
        """Says no where a stray `;`, `&`, space or line break may have cut the word off a secret."""
        before = self._source[: command.start_byte]
        is_cut_off = self._source[: name.start_byte].rstrip().endswith(b"=")
        return not (is_cut_off or self._depth) and (not before or before.endswith((b" && ", b" | ", b" || ")))


def _begins_a_line(node: Node) -> bool:
    """Says whether only a line break parts the node from the statement before it."""
    if node.type not in _STATEMENTS and node.type not in ("done", "fi", "do_group", "then", "}"):
        return False
    previous = node.prev_sibling
    while previous and previous.type == "comment":
        previous = previous.prev_sibling
    if not previous or previous.type in _NEEDS_NO_SEPARATOR:
        return False
    return previous.end_point[0] < node.start_point[0]


def _literal(node: Node) -> str:
    """Gives a word without its quotes. Whatever the shell would expand in it is left out."""
    word = unquoted(node, lambda _: LEFT_OUT)
    return "\\;" if word == ";" else word  # It ends `find -exec`, and must not read as a separator.
