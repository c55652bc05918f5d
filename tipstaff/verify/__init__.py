"""Runs the trunk's test command, and keeps each result with the content that it tested."""
