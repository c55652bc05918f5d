"""A pipeline's stages, each with its generator and its judge."""

from msgspec import Struct

from tipstaff.errors import BadInput
from tipstaff.judge.tables import look_up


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


class Team(Struct):
    stages: list[Stage]

    def stage(self, kind: str) -> Stage:
        stages = {stage.kind: stage for stage in self.stages}
        if found := look_up(stages, kind):
            return found
        raise BadInput(f"the team has no stage {kind}; it has {', '.join(stages)}")
