"""Where each command is. A call imports only its own."""

QUICK_COMMANDS = {
    "doctor": "tipstaff.cli.commands.doctor:DOCTOR",
    "watch": "tipstaff.cli.commands.doctor:WATCH",
    "guard": "tipstaff.cli.commands.guard:GUARD",
    "usage": "tipstaff.cli.commands.usage:USAGE",
    "branches": "tipstaff.cli.commands.branches:BRANCHES",
}

# Each of these modules has a typer `app`.
TYPER_COMMANDS = {
    "act": "act",
    "completion": "completion",
    "context": "knowledge",
    "demo": "demo",
    "derive": "knowledge",
    "episode": "episode",
    "hooks": "hooks",
    "init": "policy",
    "judge": "judge",
    "knowledge": "knowledge",
    "ledger": "ledger",
    "mcp": "mcp",
    "policy": "policy",
    "rules": "rules",
    "schema": "schema",
    "sessions": "sessions",
    "sources": "sources",
    "status": "status",
    "tasks": "tasks",
    "trust": "trust",
    "waive": "waive",
}
