"""What `guard` does, free of typer."""

import os

import msgspec

from tipstaff.cli.agent_hook import chosen_agent, run_hook
from tipstaff.cli.quick import JSON, Option, QuickCommand
from tipstaff.cli.setting import open_context
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import EXIT_REFUSED, worst_exit
from tipstaff.system.caller import calling_agent


def run_guard(
    as_json: bool = False,
    claude: bool = False,
    codex: bool = False,
    gemini: bool = False,
    agent: str | None = None,
) -> int:
    agent = agent or os.environ.get("TIPSTAFF_AGENT") or None
    if hooks := chosen_agent(claude=claude, codex=codex, gemini=gemini):
        return run_hook(hooks, agent)
    from tipstaff.guard.decision import guard

    context = open_context()
    answer = guard(context, agent)
    errors = [note for note in context.notes if note.level == "ERROR"]
    for note in errors:
        warn(f"{note.subject}: {note.message}")
    if as_json:
        print_json([msgspec.structs.asdict(answer) | {"blocked": answer.blocked}])
    elif answer.blocked and calling_agent():
        say(answer.instruction)
    elif answer.blocked:
        say(answer.reason + (f"  fix: tipstaff act undo {answer.action_id}" if answer.action_id else ""))
    elif not errors:
        say(f"{answer.task} may go on" if answer.task else "nothing here is stopped or held")
    return EXIT_REFUSED if answer.blocked else worst_exit(note.exit_code for note in errors)


GUARD = QuickCommand(
    "Say whether work here must stop. Exits 15 if it is stopped, held or over budget.",
    run_guard,
    (
        Option("agent", ("--agent",), "Who asks; else $TIPSTAFF_AGENT, else the task's owner.", "NAME"),
        Option("claude", ("--claude",), "Answer a hook of Claude Code."),
        Option("codex", ("--codex",), "Answer a hook of Codex."),
        Option("gemini", ("--gemini",), "Answer a hook of Gemini CLI."),
        JSON,
    ),
    exits_at_once=True,
)
