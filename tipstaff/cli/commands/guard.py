import os

from tipstaff.cli.agent_hook import chosen_agent, run_hook
from tipstaff.cli.quick import JSON, Option, QuickCommand


def run_guard(
    as_json: bool = False,
    claude: bool = False,
    codex: bool = False,
    gemini: bool = False,
    copilot: bool = False,
    agent: str | None = None,
) -> int:
    agent = agent or os.environ.get("TIPSTAFF_AGENT") or None
    if hooks := chosen_agent(claude=claude, codex=codex, gemini=gemini, copilot=copilot):
        return run_hook(hooks, agent)
    # A hook must start without the engine and the store, which this imports.
    from tipstaff.cli.commands.guard_status import print_status

    return print_status(agent, as_json)


COMMAND = QuickCommand(
    "Say whether work here must stop. Exits 15 if it is stopped, held or over budget.",
    run_guard,
    (
        Option("agent", ("--agent",), "Who asks; else $TIPSTAFF_AGENT, else the task's owner.", "NAME"),
        Option("claude", ("--claude",), "Answer a hook of Claude Code."),
        Option("codex", ("--codex",), "Answer a hook of Codex."),
        Option("gemini", ("--gemini",), "Answer a hook of Gemini CLI."),
        Option("copilot", ("--copilot",), "Answer a hook of Copilot CLI."),
        JSON,
    ),
    exits_at_once=True,
)
