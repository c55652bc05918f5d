"""Where each command is. A call imports only its own."""

QUICK_COMMANDS = {
    "doctor": "tipstaff.cli.checking:DOCTOR",
    "watch": "tipstaff.cli.checking:WATCH",
    "guard": "tipstaff.cli.guarding:GUARD",
    "usage": "tipstaff.cli.spending:USAGE",
    "branches": "tipstaff.cli.branches:BRANCHES",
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
