from enum import StrEnum
from typing import Annotated

import typer
from typer.completion import get_completion_script  # type: ignore[attr-defined]

app = typer.Typer()


class Shell(StrEnum):
    bash = "bash"
    zsh = "zsh"
    fish = "fish"


@app.command()
def completion(shell: Annotated[Shell, typer.Argument(case_sensitive=False)]) -> None:
    """Print a completion script. Use it as: eval "$(tipstaff completion bash)"."""
    print(get_completion_script(prog_name="tipstaff", complete_var="_TIPSTAFF_COMPLETE", shell=shell.value))
