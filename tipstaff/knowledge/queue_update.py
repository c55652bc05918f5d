"""What a step of an episode did to the queue, or in a dry run would do."""

from msgspec import Struct


class FileAction(Struct):
    action: str
    """`written`, `updated`, `carried`, or `dropped` for an outbox file that had been carried already."""
    path: str


class QueueUpdate(Struct):
    episode: str = ""
    episode_was: str = ""
    """`started`, `already open` or `ended`."""
    changes: list[FileAction] = []
    warnings: list[str] = []
