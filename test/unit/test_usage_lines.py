"""typer puts the brackets and dots around an operand's name, so the name must have none."""

import re

import typer

from tipstaff.cli.app import build_app


def operands(command, path=()):
    for name, it in getattr(command, "commands", {}).items():
        yield from operands(it, (*path, name))
    yield from ((path, it.metavar or "") for it in command.params if it.param_type_name == "argument")


def test_no_operand_is_bracketed_twice():
    found = list(operands(typer.main.get_command(build_app())))
    assert (("verify",), "BRANCH") in found
    assert [it for it in found if re.search(r"\[|\.\.\.", it[1]) and it[0][0] != "judge"] == []
