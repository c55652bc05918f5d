"""The coding agents: where each keeps its logs, what those say, and how its hooks speak."""
