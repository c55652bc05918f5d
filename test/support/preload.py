"""Imports all of tipstaff into a process that is going to be forked, so that no fork has to."""

import gc
import importlib
import pkgutil
from contextlib import suppress

import tipstaff

# tipstaff or its libraries import these on first use.
_LATE = (
    "typer._adapters",
    "pydantic.type_adapter",
    "pydantic.plugin._loader",
    "ruamel.yaml",
    "httpcore",
    "frontmatter",
    "markdown_it",
    "tree_sitter",
    "tree_sitter_bash",
)


def import_everything():
    ours = [module.name for module in pkgutil.walk_packages(tipstaff.__path__, "tipstaff.")]
    # The MCP server's library is large, and would slow every fork.
    for name in (*(name for name in ours if not name.endswith(("__main__", "server"))), *_LATE):
        with suppress(ImportError):
            importlib.import_module(name)
    gc.freeze()
