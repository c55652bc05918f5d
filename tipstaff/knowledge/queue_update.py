"""What a boundary did, or in a dry run would do."""

from msgspec import Struct


class Change(Struct):
    action: str
    """`written`, `updated`, `carried`, or `dropped` for an outbox file that had been carried already."""
    path: str


class QueueUpdate(Struct):
    episode: str = ""
    episode_was: str = ""
    """`started`, `already open` or `ended`."""
    changes: list[Change] = []
    warnings: list[str] = []
