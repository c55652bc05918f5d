"""Follows a script through its variables, folders and branches, to every call of a program that it may make.

It gives up on whatever it does not know, so what it gives is all that the script can do.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from tipstaff.sessions.arguments import NAMES, TEXT, is_known, may_be_any_option, parse_arguments
from tipstaff.sessions.launchers import is_harmless_variable, launched, script_given_to, shapes_programs
from tipstaff.sessions.shell import SoundScript, plain_words, sound_script
from tipstaff.sessions.shell_words import NotUnderstood, Word, WordReader

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST = 16
_MOST_STEPS = 3000
_SIMPLE = {"command", "declaration_command", "test_command", "variable_assignment", "variable_assignments"}
_JOINING = {"program", "list", "pipeline", "negated_command", "redirected_statement"}
_REDIRECTS = ("file_redirect", "herestring_redirect")
_CLAUSES = ("do_group", "elif_clause", "else_clause")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done"}
_NO_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr")
_SHELL_OPTIONS = r"(?:(?:[-+][euxv]+|[-+][euxv]*o (?:pipefail|errexit|nounset|xtrace))(?: |$))+"


class Call(Struct, frozen=True):
    words: list[str]
    """The program and its arguments, with the marks of `arguments.py` for what is not known."""
    folder: str
    given: str = TEXT
    """What it reads from a pipe."""


class Effects(Struct):
    calls: list[Call] = []
    written: list[str] = []
    """The files that output is redirected to."""


class _Value(Struct, eq=False):
    """One assignment, which is told from another of the same text."""

    text: str


_Variables = dict[str, _Value]


class _Step(Struct):
    """A simple or a compound command."""

    node: Node
    joiner: str
    """The operator before it."""
    end: int
    """Where its last redirect ends."""


def effects_of(
    text: str, output_of: Callable[[Call], str], folder: str = NAMES, home: str = NAMES
) -> Effects | None:
    """Gives all that a script may do, or None if that cannot be told. `output_of` says what a call prints."""
    follower = _Follower(output_of)
    try:
        follower.script(text, {"PWD": _Value(folder), "HOME": _Value(home)})
    except NotUnderstood:
        return None
    return follower.effects


def _steps(nodes: list[Node]) -> list[_Step]:
    """Lays lists and pipelines out in a row, since the grammar nests them wrongly around a redirect."""
    steps: list[_Step] = []
    waiting, joiner = nodes[::-1], ";"
    while waiting:
        node = waiting.pop()
        if node.type in _JOINING:
            waiting += reversed(node.children)
        elif node.type in _REDIRECTS and steps:
            steps[-1].end = node.end_byte
        elif node.type in ("&&", "||", "|", "|&", ";"):
            joiner = node.type.replace("|&", "|")
        elif node.type not in ("comment", "!"):
            steps.append(_Step(node, joiner, node.end_byte))
            joiner = ";"
    return steps


def _forget_changes(variables: _Variables, perhaps: _Variables) -> bool:
    """Makes unknown whatever was set by commands that may not have run, and says whether there was any."""
    changed = {name: _Value(TEXT) for name, value in perhaps.items() if variables.get(name) is not value}
    variables.update(changed)
    return bool(changed)


def _value_of(variables: _Variables, name: str) -> str:
    if name in variables:
        return variables[name].text
    # What the script cannot have set comes from a person's environment.
    return TEXT if shapes_programs(name) or is_harmless_variable(name, "") else NAMES


def _assign(variables: _Variables, name: str, value: str) -> None:
    if shapes_programs(name) and not is_harmless_variable(name, value):
        raise NotUnderstood
    variables[name] = _Value(value)


def _require(condition: object) -> None:
    if not condition:
        raise NotUnderstood


class _Follower:
    """Its methods change the variables that they are given, and return what their commands print."""

    def __init__(self, output_of: Callable[[Call], str]) -> None:
        self.effects = Effects()
        self._output_of = output_of
        self._depth = self._steps_taken = 0

    def script(self, text: str, variables: _Variables) -> str:
        _require(is_known(text))
        if (words := plain_words(text)) and "=" not in words[0]:
            return self._call(words, variables, TEXT)
        script = sound_script(text)
        if not script:
            raise NotUnderstood
        return self._sequence(script, [script.root], variables, TEXT)

    def _sequence(self, script: SoundScript, nodes: list[Node], variables: _Variables, given: str) -> str:
        self._depth += 1
        steps, output = _steps(nodes), TEXT
        # These hold for as long as each command of a chain of `&&` succeeds.
        on_success = variables
        for number, step in enumerate(steps):
            self._steps_taken += 1
            _require(self._depth <= _DEEPEST and self._steps_taken <= _MOST_STEPS)
            if step.joiner in (";", "||"):
                on_success = variables
            if step.joiner in ("&&", "||"):
                on_success = dict(on_success)
            is_piped = any(it.joiner == "|" for it in steps[number : number + 2])
            own = dict(on_success) if is_piped else on_success
            output = self._step(script, step, own, output if step.joiner == "|" else given)
            _forget_changes(on_success, own)  # Shells differ on whether a pipeline's changes last.
            if on_success is not variables:
                _forget_changes(variables, on_success)
            if step.joiner == "||":
                on_success = dict(variables)
        self._depth -= 1
        return output if all(it.joiner == "|" for it in steps[1:]) else TEXT

    def _step(self, script: SoundScript, step: _Step, variables: _Variables, given: str) -> str:
        node, kind = step.node, step.node.type
        is_simple = kind in _SIMPLE
        words, is_redirected = self._words(
            script, node.start_byte if is_simple else node.end_byte, step.end, variables
        )
        given = TEXT if is_redirected else given
        if is_simple:
            return self._simple(words, variables, given)
        _require(not words)
        if kind == "subshell":
            self._sequence(script, node.children[1:-1], dict(variables), given)
        elif kind == "compound_statement" and node.children[0].type == "{":
            self._sequence(script, node.children[1:-1], variables, given)
        elif kind == "if_statement":
            self._clauses(script, node.children, variables, given)
        elif kind == "while_statement":
            self._loop(script, node.children, variables, given, {})
        elif kind == "for_statement" and [it.type for it in node.children[:3:2]] == ["for", "in"]:
            self._for(script, node, variables, given)
        else:
            raise NotUnderstood
        return TEXT

    def _words(
        self, script: SoundScript, start: int, end: int, variables: _Variables
    ) -> tuple[list[Word], bool]:
        """Reads a command's words and follows its redirects. Also says whether one is its input."""

        def substitution(position: int) -> tuple[str, int]:
            if not (node := script.substitutions.get(position)):
                raise NotUnderstood
            return self._sequence(script, node.children[1:-1], dict(variables), TEXT), node.end_byte

        def output(text: str) -> str:
            return self.script(text, dict(variables))

        reader = WordReader(script.source, start, lambda it: _value_of(variables, it), substitution, output)
        words, redirects = reader.command()
        # Wherever the grammar and the reader disagree, one of them differs from the shell.
        _require(reader.position >= end and not script.source[end : reader.position].strip(b" \t\\\n"))
        for operator, target in redirects:
            is_descriptor = operator == ">&" and target in ("1", "2", "-")
            if ">" in operator and not is_descriptor and target not in _NO_FILES:
                self.effects.written.append(target)
            elif text := script.expanded_documents.get(target):
                # Such a here-document is expanded as text in double quotes is.
                output(': "' + re.sub(r'(?s)(\\.|\$\([^()]*\)|`[^`]*`)|"', r"\1 ", text) + '"')
        return words, any("<" in operator for operator, _ in redirects)

    def _clauses(self, script: SoundScript, nodes: list[Node], variables: _Variables, given: str) -> None:
        """Follows each part between keywords. Only the first condition is sure to run."""
        parts: list[tuple[str, list[Node]]] = []
        for node in (it for top in nodes for it in (top.children if top.type in _CLAUSES else [top])):
            if node.type in _KEYWORDS:
                parts.append((node.type, []))
            else:
                parts[-1][1].append(node)
        for keyword, part in parts:
            own = variables if keyword in ("if", "while", "until") else dict(variables)
            self._sequence(script, part, own, given)
            _forget_changes(variables, own)

    def _loop(
        self, script: SoundScript, nodes: list[Node], variables: _Variables, given: str, counter: _Variables
    ) -> None:
        """Follows a loop once, and again if a round changes what the next one starts with."""
        for _ in range(2):
            before = variables | counter
            own = dict(before)
            self._clauses(script, nodes, own, given)
            _forget_changes(variables, own)
            if not _forget_changes(before, own):
                break

    def _for(self, script: SoundScript, node: Node, variables: _Variables, given: str) -> None:
        _, name, keyword, *rest, body = node.children
        end = max(it.end_byte for it in (keyword, *rest) if it.type not in (";", "comment"))
        values = [
            it for word in self._words(script, keyword.end_byte, end, variables)[0] for it in word.fields
        ]
        are_names = not any(
            may_be_any_option(it) or re.search(rf"{TEXT}|(?:^|\s){NAMES}*-", it) for it in values
        )
        counter: _Variables = {}
        _assign(counter, (name.text or b"").decode(), NAMES if are_names else TEXT)
        self._loop(script, [body], variables, given, counter)

    def _simple(self, words: list[Word], variables: _Variables, given: str) -> str:
        count = next((number for number, it in enumerate(words) if not it.assigns), len(words))
        assignments = [it.assigns for it in words[:count] if it.assigns]
        arguments = [it for word in words[count:] for it in word.fields]
        if not arguments:
            for number, (name, value) in enumerate(assignments):
                # A later value may be made from an earlier one, which was not yet set when it was read.
                _assign(variables, name, TEXT if number else value)
            return TEXT
        if arguments[0] == "export":
            exported = [it.assigns or ("", "") for it in words[count + 1 :]]
            _require(not assignments and all(is_harmless_variable(*it) for it in exported))
            variables.update({name: _Value(TEXT) for name, _ in exported})
            return TEXT
        _require(
            all(is_harmless_variable(*it) or (it[0], arguments[0]) == ("IFS", "read") for it in assignments)
        )
        return self._call(arguments, variables, TEXT if any(it[1] for it in assignments) else given)

    def _call(self, words: list[str], variables: _Variables, given: str) -> str:
        """Follows a command of the shell's own, or notes the program that is started."""
        match words:
            case ["cd", *arguments]:
                target, *more = [it for it in arguments if it != "--"] or [_value_of(variables, "HOME")]
                folder = os.path.join(_value_of(variables, "PWD"), target)
                is_sure = is_known(folder) and not more and not target.startswith("-")
                variables["PWD"] = _Value(os.path.normpath(folder) if is_sure else NAMES)
            case ["pushd" | "popd", *_]:
                variables["PWD"] = _Value(NAMES)
            case ["read", *arguments]:
                parsed = parse_arguments(arguments, "-r -d=")
                for name in parsed[1] if parsed else [""]:
                    _require(name.isidentifier())
                    _assign(variables, name, NAMES if given == NAMES else TEXT)
            case ["set", *arguments]:
                _require(re.fullmatch(_SHELL_OPTIONS, " ".join(arguments)))
            case [":" | "break" | "continue" | "exit", *_]:
                pass
            case _:
                return self._program(launched(words, given), variables, given)
        return TEXT

    def _program(self, words: list[str], variables: _Variables, given: str) -> str:
        if (text := script_given_to(words)) is not None:
            return self.script(text, {name: variables[name] for name in ("PWD", "HOME")})
        call = Call(words, _value_of(variables, "PWD"), given)
        self.effects.calls.append(call)
        return self._output_of(call)
