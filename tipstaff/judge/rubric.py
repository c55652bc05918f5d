"""The type of a rubric."""

from msgspec import Struct


class Dimension(Struct):
    name: str
    question: str
    minimum: float | None = None


class Rubric(Struct):
    """What a judge scores work on."""

    id: str
    title: str
    dimensions: list[Dimension]
    guidance: str
    path: str = ""
    """Empty for a built-in one."""
