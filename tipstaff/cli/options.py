"""The shared options, and the quick commands, in typer's terms."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.quick import JSON, NOW, OFFLINE, POLICY, RULES, Option, QuickCommand
from tipstaff.engine.rule_set import load_rules
from tipstaff.errors import TipstaffError


def complete_rule(incomplete: str) -> list[str]:
    try:
        rules = load_rules(open_context()).rules
    except TipstaffError:
        return []
    return [rule.id if rule.id.startswith(incomplete) else rule.name for rule in rules]


def _for_typer(option: Option) -> Any:
    if not option.flags:
        return typer.Argument(metavar=option.metavar, help=option.help, show_default=False)
    completion = complete_rule if option is RULES else None
    return typer.Option(
        *option.flags, metavar=option.metavar or None, help=option.help, autocompletion=completion
    )


Json = Annotated[bool, _for_typer(JSON)]
Now = Annotated[str | None, _for_typer(NOW)]
PolicyFile = Annotated[str | None, _for_typer(POLICY)]
Offline = Annotated[bool, _for_typer(OFFLINE)]
Rules = Annotated[list[str] | None, _for_typer(RULES)]


def typer_function(command: QuickCommand) -> Callable[..., None]:
    """Wraps a quick command in a function whose signature gives typer the options."""

    def run(**given: Any) -> None:
        raise typer.Exit(command.run(**{name: value for name, value in given.items() if value is not None}))

    parameters = []
    for option in command.options:
        kind = list[str] | None if option.repeats else str | None if option.metavar else bool
        default = option.default if option.metavar else False
        annotation = Annotated[kind, _for_typer(option)]  # type: ignore[valid-type]
        parameters.append(
            Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
