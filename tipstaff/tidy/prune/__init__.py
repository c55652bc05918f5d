"""Removes branches and worktrees that are finished with, once they are saved."""
