"""Rubrics: the built-in ones, and over them a repository's own."""

from msgspec import structs

from tipstaff.errors import BadInput, Invalid, ParseError, suggestion
from tipstaff.judge.gate import known_rubric
from tipstaff.judge.locations import BUILT_IN, OWN_RUBRICS, stem
from tipstaff.judge.rubric import Rubric
from tipstaff.judge.settings import JudgeSettings
from tipstaff.workspace.context import Context
from tipstaff.workspace.parsed_files import parse_files


def _parse(content: bytes) -> Rubric:
    from tipstaff.judge.rubric_file import parse_rubric

    return parse_rubric(content)


def scan_rubrics(context: Context) -> tuple[dict[str, Rubric], list[ParseError]]:
    rubrics: dict[str, Rubric] = {}
    problems = []
    for cached_as, tree, folder in (
        ("rubrics", BUILT_IN, "rubrics"),
        ("own-rubrics", context.tree, OWN_RUBRICS),
    ):
        for path, rubric in parse_files(
            context.cache, cached_as, tree, tree.markdown(folder), Rubric, _parse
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
    """A file that cannot be read might be the rubric that is wanted, so none is passed over."""
    rubrics, problems = scan_rubrics(context)
    if problems:
        raise Invalid(problems[0].message, fix=f"edit {problems[0].path}")
    return rubrics


def find_rubric(rubrics: dict[str, Rubric], name: str) -> Rubric:
    if found := known_rubric(name, rubrics):
        return rubrics[found]
    raise BadInput(
        f"there is no rubric {name}{suggestion(name, rubrics)}",
        fix=f"`tipstaff judge rubric` lists them; your own go in {OWN_RUBRICS}",
    )


def with_minimums(tables: JudgeSettings, rubric: Rubric) -> Rubric:
    dimensions = [
        structs.replace(it, minimum=tables.minimum_score) if it.minimum is None else it
        for it in rubric.dimensions
    ]
    return structs.replace(rubric, dimensions=dimensions)


def as_markdown(tables: JudgeSettings, rubric: Rubric) -> str:
    heading = f"# {rubric.id}: {rubric.title}" if rubric.title else f"# {rubric.id}"
    dimensions = "\n".join(
        f"- {it.name} (minimum {it.minimum}): {it.question}"
        for it in with_minimums(tables, rubric).dimensions
    )
    scale = (
        f"Score each dimension from 0 to 1. The work passes if every score is {tables.pass_score} or more,\n"
        "and fails if any is under its minimum. Otherwise it goes back to be revised."
    )
    return "\n\n".join(part for part in (heading, rubric.guidance, dimensions, scale) if part)
