"""The record `judge_problems`. `watch` loads it, so it stands apart from the other records of judges."""

from tipstaff.errors import Skip
from tipstaff.judge.locations import BUILT_IN, OWN_RUBRICS, OWN_TEAMS, team_files, user_teams
from tipstaff.model.judge import ConfigProblem
from tipstaff.workspace.context import Context, Record


@Record
def load_judge_problems(context: Context) -> list[ConfigProblem]:
    if not (
        team_files(context.tree, OWN_TEAMS)
        or context.tree.markdown(OWN_RUBRICS)
        or any(key.startswith("judge.") for key in context.policy.origins)
        or (context.reach != "tree" and team_files(BUILT_IN, user_teams()))
    ):
        raise Skip(f"nothing in {OWN_TEAMS} or {OWN_RUBRICS}, and no judge keys in the policy")
    # Only a repository that has set judges up should make `watch` import them.
    from tipstaff.judge.configuration import find_problems

    return list(find_problems(context))
