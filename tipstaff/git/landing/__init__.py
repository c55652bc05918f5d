"""The search through a base's history for what has landed."""
