"""What is wrong with the policy's `judge:` section, the team files and the rubrics."""

from collections.abc import Collection, Iterator

from tipstaff.errors import ParseError, suggestion
from tipstaff.judge.gate import known_rubric
from tipstaff.judge.locations import BUILT_IN, OWN_TEAMS, user_teams
from tipstaff.judge.rubrics import scan_rubrics
from tipstaff.judge.settings import NO_RUBRIC, JudgeSettings, contradictions, error_at_key, unchecked_settings
from tipstaff.judge.teams import checked_team, scan_teams
from tipstaff.model.judge import ConfigProblem
from tipstaff.workspace.context import Context


def find_problems(context: Context) -> Iterator[ConfigProblem]:
    settings = unchecked_settings(context.policy)
    rubrics, errors = scan_rubrics(context, context.tree)
    faults = list(contradictions(settings))
    # A rubric that does not parse is one problem, not one more for each key that names it.
    unknown = [] if errors else list(_unknown_rubrics(settings, rubrics))
    errors += [error_at_key(context.policy, key, cause) for key, cause in faults + unknown]
    teams = scan_teams(context, context.tree, OWN_TEAMS)
    if context.reach != "tree":
        teams |= scan_teams(context, BUILT_IN, user_teams())
    for path, team in teams.items():
        if isinstance(team, ParseError):
            errors.append(team)
            continue
        refused = team.refused if faults else checked_team(settings, path, team).refused
        errors += [ParseError(it.cause, it.line, path) for it in refused]
        for stage in team.stages:
            if stage.rubric and not known_rubric(stage.rubric, rubrics):
                cause = f"stage {stage.kind} hints at {stage.rubric}, which is no rubric, and is left aside"
                yield ConfigProblem(path, stage.lines["judge"], cause, harmless=True)
    yield from (ConfigProblem(error.path, error.line, error.cause) for error in errors)


def _unknown_rubrics(settings: JudgeSettings, rubrics: Collection[str]) -> Iterator[tuple[str, str]]:
    sections = {"gate_rubrics": settings.gate_rubrics, "artifact_rubrics": settings.artifact_rubrics}
    sections |= {f"profiles.{name}.rubrics": profile.rubrics for name, profile in settings.profiles.items()}
    named = {
        f"{key}.{name}": it
        for key, table in sections.items()
        for name, it in table.items()
        if it != NO_RUBRIC
    }
    for key, name in (named | {"fallback_rubric": settings.fallback_rubric}).items():
        if not known_rubric(name, rubrics):
            yield key, f"names {name}, which is no rubric{suggestion(name, rubrics)}"
