"""The options that the `judge` commands share, and what they make of them."""

from typing import Annotated, Any

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.terminal import warn
from tipstaff.errors import BadInput
from tipstaff.judge.gatekeeper import Gatekeeper, GateRequest, request_from
from tipstaff.judge.ignored_settings import ignored_note
from tipstaff.judge.inputs import read_text


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


GateType = Annotated[
    str, option("T", "code, spec, design, security, contract, code_style, docs_polish or lint_class.")
]
Generator = Annotated[str, option("NAME", "Who made the work: codex, gemini, claude, human or a tool.")]
GeneratorModel = Annotated[str, option("M", "The model that made it.")]
Prompt = Annotated[str, option("TEXT", "The task that the generator was given.")]
PromptFile = Annotated[str, option("F", "The same, from a file; - is standard input.")]
Profile = Annotated[str, option("P", "Such as enterprise, ai-agentic or web-ui.")]
ArtifactKind = Annotated[str, option("K", "Such as openapi; chooses the rubric.")]
RubricHint = Annotated[str, option("R", "A rubric's id. It never changes the tier.")]
Escalate = Annotated[bool, typer.Option("--escalate", help="Use the stronger Codex judge, if allowed.")]
Scope = Annotated[str, option("S", "trivial, minor, standard or major.")]
LastResort = Annotated[bool, typer.Option("--last-resort", help="The retries ended in revise.")]
Team = Annotated[str, option("NAME", "A team file, which describes its stages.")]
Stage = Annotated[str, option("KIND", "A stage's kind.")]
Attempt = Annotated[str, option("ID", "Any id for the work.")]
Replace = Annotated[bool, typer.Option("--replace", help="Withdraw what was recorded for this attempt.")]
Seed = Annotated[str, option("SEED", "Replay this shuffle.", "--seed")]


def open_gatekeeper(policy: str | None) -> Gatekeeper:
    gatekeeper = Gatekeeper(open_context(policy=policy))
    if gatekeeper.ignored_settings:
        warn(ignored_note(gatekeeper.ignored_settings))
    return gatekeeper


def gate_request(gatekeeper: Gatekeeper, options: dict[str, Any]) -> GateRequest:
    """Makes a request from the options that `gate`, `verdict` and `run` share."""
    if options["prompt"] and options["prompt_file"]:
        raise BadInput("give --prompt or --prompt-file, not both")
    request = request_from(options)
    if options["prompt_file"]:
        request.work.prompt = read_text(gatekeeper.settings, options["prompt_file"])
    return request


def warn_if_perhaps_own_work(verdict: dict[str, Any]) -> None:
    if verdict["judge"] == verdict["generator"] == "claude" and not verdict["generator_model"]:
        warn(f"if {verdict['judge_model']} made this, it judged its own work; give --generator-model")
    if verdict.get("unknown_family"):
        warn("the work's family of models is unknown, and may be the judge's; give --generator-model")
