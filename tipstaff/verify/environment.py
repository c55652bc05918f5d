"""The variables that the tests get: the caller's, without those of the forge, the store or the webhook."""

import re

from tipstaff.system.environment import clean_environment

_OURS = re.compile(r"(?:TIPSTAFF|GH|GITEA|FORGEJO|MAC_API|ACTIONS)_.*|GITHUB_(?!ACTIONS$).*")
_SECRET = re.compile(r"TOKEN|PASSWORD|_STORE$|WEBHOOK")
_SHORTEST_SECRET = 8
_GIT_SETTINGS = re.compile(r"GIT_CONFIG_(?:COUNT|PARAMETERS|(?:KEY|VALUE)_\d+)")


def variables_for_tests(added: dict[str, str]) -> dict[str, str]:
    given = clean_environment() | added
    hidden = {name for name in given if _OURS.fullmatch(name)}
    if given.get("TIPSTAFF_STORE"):
        # PostgreSQL's client takes from these whatever the store's address leaves out.
        hidden |= {name for name in given if name.startswith("PG")}
    if given.get("GITHUB_ACTIONS"):
        hidden |= {name for name in given if name.startswith("INPUT_")}
    secrets = {given[name].strip() for name in hidden if _SECRET.search(name)}
    copied = [it for it in secrets if len(it) >= _SHORTEST_SECRET]
    hidden |= {name for name, value in given.items() if any(secret in value for secret in copied)}
    # Git refuses to run if only some of its numbered settings are there.
    settings = list(filter(_GIT_SETTINGS.fullmatch, given))
    if any(name in hidden or "extraheader" in given[name].lower() for name in settings):
        hidden.update(settings)
    return {name: value for name, value in given.items() if name not in hidden}
