"""A pipeline's stages, each with its generator and its judge."""

from msgspec import Struct

from tipstaff.errors import BadInput, Invalid
from tipstaff.judge.settings import look_up, plain


class Stage(Struct, kw_only=True):
    kind: str
    gate_type: str
    artifact_kind: str = ""
    generator: str
    generator_model: str = ""
    model_tier: str = ""
    judge_vendor: str = ""
    judge_tier: str = ""
    judge_model: str = ""
    rubric: str = ""
    lines: dict[str, int] = {}
    """Of `kind`, `gate_type`, `generator` and `judge`."""


class RefusedStage(Struct):
    kind: str
    cause: str
    line: int


class Team(Struct):
    stages: list[Stage]
    refused: list[RefusedStage] = []
    """Each is an error only for whoever asks for it."""
    path: str = ""

    def faults(self, kind: str = "") -> list[str]:
        """Of one stage, or of all."""
        return [
            f"{self.path}:{it.line}: {it.cause}" for it in self.refused if plain(kind) in ("", plain(it.kind))
        ]

    def stage(self, kind: str) -> Stage:
        if faults := self.faults(kind):
            raise Invalid("; ".join(faults), fix=f"edit {self.path}")
        stages = {stage.kind: stage for stage in self.stages}
        if found := look_up(stages, kind):
            return found
        kinds = [*stages, *(it.kind for it in self.refused if it.kind)]
        raise BadInput(
            "; ".join([f"the team has no stage {kind}; it has {', '.join(kinds)}", *self.faults()])
        )
