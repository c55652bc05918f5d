"""Follows an exit code up a shell script's syntax tree. Whatever is not understood counts as sound."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from tipstaff.sessions.shell import node_text, nodes_within, syntax_tree, unquoted

if TYPE_CHECKING:
    from tree_sitter import Node

_ALWAYS_SUCCEED = ("true", "/bin/true", "/usr/bin/true", ":", "echo", "printf")
_PROGRAM = re.compile(r"(.*/)?tipstaff|\$\{?tipstaff\w*(:?-.*)?\}?", re.IGNORECASE)
# The exit code of one of these goes to a place that is not followed.
_OPAQUE = ("function_definition", "command_substitution", "while_statement", "ERROR")
_NOT_RUN_NEXT = ("comment", "elif_clause", "else_clause", "case_item", "file_redirect", "heredoc_redirect")


class ScriptCommand(Struct):
    """A command of a hook's script, and what becomes of its exit code."""

    words: list[str]
    line: int
    ended_on: int
    """The line above it on which the script always ends, or 0."""
    swallowed_by: Callable[[], str]
    """Gives what keeps a failure of it from reaching git, if anything does."""


def commands_in(script: str, errexit: bool = False) -> Iterator[ScriptCommand]:
    """Yields the commands that can fail. `errexit` is whether the shell starts with `-e`."""
    root = syntax_tree(script)
    end = None if root.has_error else next(filter(_ends_the_script, root.children), None)
    for node in nodes_within(root, "command"):
        name, *arguments = words = _words(node)
        if name == "set":
            for sign in re.findall(r"(?:^| )([-+])(?:[a-z]*e|[a-z]*o errexit)", " ".join(arguments)):
                errexit = sign == "-"
        elif name in (".", "source", "trap") and not (node.parent and node.parent.type == "subshell"):
            errexit = True  # It may have been turned on out of our sight.
        if name not in _ALWAYS_SUCCEED:
            ended_on = _line(end) if end and node.start_byte >= end.end_byte else 0
            yield ScriptCommand(words, _line(node), ended_on, partial(_swallowed_by, node, errexit, root))


def runs_a_check(words: list[str]) -> bool:
    """Says whether a command is `tipstaff watch` or `tipstaff doctor`."""
    program = next((n for n, word in enumerate(words) if _PROGRAM.fullmatch(word)), len(words))
    return not {"watch", "doctor"}.isdisjoint(words[program + 1 :])


def _ends_the_script(statement: Node) -> bool:
    """Says whether it is an `exit` or an `exec PROGRAM`, or an `if` that has one in every branch."""
    if statement.type == "if_statement":
        branches = [child for child in statement.children if child.type in ("elif_clause", "else_clause")]
        has_else = any(branch.type == "else_clause" for branch in branches)
        return has_else and all(any(map(_exits, branch.children)) for branch in (statement, *branches))
    return _exits(statement)


def _exits(statement: Node) -> bool:
    words = _words(statement)
    in_background = statement.next_sibling and statement.next_sibling.type == "&"
    return not in_background and (words[0] == "exit" or (words[0] == "exec" and len(words) > 1))


def _swallowed_by(call: Node, errexit: bool, script: Node) -> str:
    node, kept = call, False
    while (parent := node.parent) and parent.type not in _OPAQUE:
        later = [child for child in parent.children if child.start_byte >= node.end_byte]
        operator = later[0].type if later else ""
        following = next((c for c in later if c.is_named and c.type not in _NOT_RUN_NEXT), None)
        if operator == "&":
            return "" if re.search(r"\bwait\b", _code(script)) else "running in the background"
        if operator in ("|", "|&"):
            if not re.search("(?i)pipefail|pipestatus", _code(script)):
                return "a pipe, which gives the exit code of its last command"
        elif _words(call)[0] == "exec":
            return ""
        elif any(child.type == "then" for child in later):
            return "a condition whose branches all succeed" if _cannot_fail(script, node.end_byte) else ""
        elif following and operator == "||":
            return f"`|| {(node_text(following).split() or [''])[0]}`" if _cannot_fail(following) else ""
        elif following and operator == "&&":
            errexit = False
            kept |= bool(re.search(r"\b(exit|exec|return|break)\b|\w=", _code(following)))
        elif following:
            # Without an operand, `exit` and `return` pass the code on.
            passed_on = re.search(r"(?i)\$\{?\?|pipestatus|\A(exit|return)\Z", _code(following))
            return "" if errexit or kept or passed_on else f"what follows on line {_line(following)}"
        node = parent
    return ""


def _cannot_fail(node: Node, start: int = 0) -> bool:
    steps = nodes_within(node, "command", "test_command", "variable_assignment", "((")
    texts = (_words(step) for step in steps if step.start_byte >= start)
    return all(words[0] in _ALWAYS_SUCCEED or words == ["exit", "0"] for words in texts)


def _code(node: Node) -> str:
    """Gives a node's text without its comments. A `#!` line stays, since it may set options."""
    text = bytearray(node.text or b"")
    comments = [it for it in nodes_within(node, "comment") if not node_text(it).startswith("#!")]
    for comment in reversed(comments):
        del text[comment.start_byte - node.start_byte : comment.end_byte - node.start_byte]
    return text.decode(errors="replace")


def _words(command: Node) -> list[str]:
    parts = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    return [unquoted(part) for part in parts] or [""]


def _line(node: Node) -> int:
    return node.start_point[0] + 1
