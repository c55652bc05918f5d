"""Parses shell text. Importing the parser takes about 10 ms, so the guard's ordinary calls leave it out."""

from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())


def parse_shell(script: str) -> Node:
    """Gives the syntax tree's root. Its `has_error` says whether any of the text was not understood."""
    return Parser(_BASH).parse(script.encode(errors="replace")).root_node


def nodes_within(top: Node, *types: str) -> Iterator[Node]:
    """Finds nodes in the order of the script, and without recursion, since a script may nest to any depth."""
    waiting = [top]
    while waiting:
        node = waiting.pop()
        if node.type in types:
            yield node
        waiting += reversed(node.children)


def node_text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
