"""Rubrics: the built-in ones and a repository's own, and the outcome that scores earn under one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from tipstaff.errors import BadInput, Invalid, ParseError, suggestion
from tipstaff.formats.shape import TEXT, conform_document, map_of, section
from tipstaff.formats.yaml import parse_front_matter
from tipstaff.git.trees import Tree
from tipstaff.judge.gate import known_rubric
from tipstaff.judge.locations import BUILT_IN, OWN_RUBRICS, stem
from tipstaff.judge.settings import JudgeSettings, normalized
from tipstaff.workspace.context import Context
from tipstaff.workspace.parsed_files import parse_files
from tipstaff.workspace.policy_shape import SCORE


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


_DIMENSION = section({"question": TEXT, "minimum": SCORE}, required=("question",))
_RUBRIC = section(
    {"id": TEXT, "title": TEXT, "dimensions": map_of({"anyOf": [_DIMENSION, TEXT]})},
    required=("dimensions",),
    shared=True,
)
OUTCOMES = ("pass", "revise", "fail")


def parse_rubric(content: bytes) -> Rubric:
    """Parses Markdown whose front matter lists the dimensions."""
    document = parse_front_matter(content)
    if document is None:
        raise ParseError("a rubric starts with front matter, between `---` lines, that lists its dimensions")
    values = conform_document(document, _RUBRIC)
    dimensions: dict[str, Dimension] = {}
    for name in document.data["dimensions"]:
        given = values["dimensions"].get(name) or ""
        entry: dict[str, Any] = given if isinstance(given, dict) else {"question": given}
        line = document.line_of(f"dimensions.{name}")
        if not name.strip() or not entry["question"].strip():
            raise ParseError(f"the dimension {name!r} needs a name and a question", line)
        if normalized(name) in dimensions:
            raise ParseError(f"the dimension {name} is given twice", line)
        question = " ".join(entry["question"].split())
        dimensions[normalized(name)] = Dimension(name.strip(), question, entry.get("minimum"))
    if not dimensions:
        raise ParseError("dimensions is empty", document.line_of("dimensions"))
    title = " ".join(values.get("title", "").split())
    return Rubric(values.get("id", "").strip(), title, list(dimensions.values()), document.body.strip())


def scan_rubrics(context: Context, own: Tree) -> tuple[dict[str, Rubric], list[ParseError]]:
    """Reads the built-in rubrics, and then those of this tree."""
    rubrics: dict[str, Rubric] = {}
    problems = []
    for cached_as, tree, folder in (
        ("rubrics", BUILT_IN, "rubrics"),
        ("own-rubrics", own, OWN_RUBRICS),
    ):
        for path, rubric in parse_files(
            context.cache, cached_as, tree, tree.markdown(folder), Rubric, parse_rubric
        ).items():
            if isinstance(rubric, ParseError):
                problems.append(rubric)
                continue
            name = (rubric.id or stem(path)).lower()
            if name in rubrics and rubrics[name].path:
                problems.append(ParseError(f"duplicate id {name}, also in {rubrics[name].path}", 1, path))
            else:
                rubrics[name] = structs.replace(rubric, id=name, path="" if tree is BUILT_IN else path)
    return rubrics, problems


def read_rubrics(context: Context) -> dict[str, Rubric]:
    """Reads every rubric. One that is broken might be the one wanted, so none is passed over."""
    rubrics, problems = scan_rubrics(context, context.configuration)
    if problems:
        raise Invalid(problems[0].message, fix=f"edit {problems[0].path}")
    return rubrics


def find_rubric(rubrics: dict[str, Rubric], name: str) -> Rubric:
    if found := known_rubric(name, rubrics):
        return rubrics[found]
    raise BadInput(
        f"there is no rubric {name}{suggestion(name, rubrics)}",
        fix=f"`tipstaff judge rubric` lists them; your own go in {OWN_RUBRICS}, on the trunk",
    )


def with_distinct_names(rubrics: Sequence[Rubric]) -> list[Rubric]:
    """Puts its rubric's name before each dimension that several have, so that one reply can score all."""
    uses = Counter(normalized(it.name) for rubric in rubrics for it in rubric.dimensions)
    taken = set(uses)

    def renamed(rubric: Rubric, dimension: Dimension) -> Dimension:
        if uses[normalized(dimension.name)] == 1:
            return dimension
        stem = re.sub(r"\W+", "_", rubric.id.partition("@")[0]) + f"_{dimension.name}"
        names = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 2)))
        name = next(it for it in names if normalized(it) not in taken)
        taken.add(normalized(name))
        return structs.replace(dimension, name=name)

    return [structs.replace(it, dimensions=[renamed(it, one) for one in it.dimensions]) for it in rubrics]


def joined(rubrics: Sequence[Rubric]) -> Rubric:
    """Makes one rubric of several, under the last one's id. Its outcome is the worst of theirs."""
    dimensions = [it for rubric in with_distinct_names(rubrics) for it in rubric.dimensions]
    return structs.replace(rubrics[-1], dimensions=dimensions)


def with_minimums(settings: JudgeSettings, rubric: Rubric) -> Rubric:
    dimensions = [
        structs.replace(it, minimum=settings.minimum_score) if it.minimum is None else it
        for it in rubric.dimensions
    ]
    return structs.replace(rubric, dimensions=dimensions)


def as_markdown(settings: JudgeSettings, *rubrics: Rubric) -> str:
    parts = []
    for rubric in with_distinct_names(rubrics):
        heading = f"# {rubric.id}: {rubric.title}" if rubric.title else f"# {rubric.id}"
        dimensions = "\n".join(
            f"- {it.name} (minimum {it.minimum}): {it.question}"
            for it in with_minimums(settings, rubric).dimensions
        )
        parts += [heading, rubric.guidance, dimensions]
    if len(rubrics) > 1:
        parts.append(
            "Score the work on each of these rubrics. What one says holds only for its own dimensions."
        )
    scale = (
        f"Score each dimension from 0 to 1. The work passes if every score is {settings.pass_score} or more,"
        "\nand fails if any is under its minimum. Otherwise it goes back to be revised."
    )
    return "\n\n".join(filter(None, [*parts, scale]))


def outcome_of(
    settings: JudgeSettings, rubric: Rubric | None, scores: Mapping[str, float]
) -> tuple[str, str]:
    """Gives the outcome, and why. A minimum that a rubric sets above the pass score comes first."""
    own = (
        {normalized(it.name): it.minimum for it in rubric.dimensions if it.minimum is not None}
        if rubric
        else {}
    )
    worst_first = sorted(scores, key=scores.__getitem__)
    for name in worst_first:
        if scores[name] < (minimum := own.get(normalized(name), settings.minimum_score)):
            return "fail", f"{name} is {scores[name]}, under its minimum of {minimum}"
    if scores[name := worst_first[0]] < settings.pass_score:
        return "revise", f"{name} is {scores[name]}, under {settings.pass_score} but not under its minimum"
    return "pass", f"every score is {settings.pass_score} or more"


def checked_scores(scores: Mapping[str, object]) -> dict[str, float]:
    if not scores:
        raise BadInput("a verdict needs at least one score", fix="--score NAME=0.8")
    checked: dict[str, float] = {}
    for name, score in scores.items():
        if not name.strip():
            raise BadInput("a score has no name")
        if isinstance(score, bool) or not isinstance(score, int | float) or not 0 <= score <= 1:
            raise BadInput(f"the score for {name} must be a number from 0 to 1, not {repr(score)[:60]}")
        if normalized(name) in map(normalized, checked):
            raise BadInput(f"{name} is scored twice")
        checked[name.strip()] = score
    return checked
