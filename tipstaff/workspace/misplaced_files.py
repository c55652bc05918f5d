"""Files and variables that were plainly meant to limit `act`, and that nothing reads."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches

from tipstaff.errors import Invalid, ParseError
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_yaml
from tipstaff.git.trees import Tree
from tipstaff.model.policy import Policy
from tipstaff.workspace.misplaced_keys import fill_emptied_lists
from tipstaff.workspace.paths import OWN_PACK, OWN_POLICY, WAIVERS
from tipstaff.workspace.policy import VARIABLES, leaves, shipped_policy_text

_FOLDERS = ("ai", "repo", "tipstaff", "config", "github")
_FOLDERS_IN_OURS = ("local", "rules", "policy", "policies", "validators", "knowledge")
_NAMES = ("policy", "policies", "tipstaff", "tipstaffpolicy", "waivers")
_NAMES_IN_OUR_FOLDERS = ("config", "settings", "act")
_ENDINGS = r"(?:\.(?:local|override))?(?:\.(?:ya?ml|yam|ymal|json|toml|txt))*"
_SECTIONS = ("judgement.", "agents.", "sources.", "budgets.")
_ACT_SECTION = r"""(?m)^\W*act["'\]]? *(?::|\.|$)"""
_LIMITING_VARIABLES = (
    "MAC_JUDGEMENT_ENABLED",
    "MAC_JUDGEMENT_MAX_ACTIONS_PER_CYCLE",
    "MAC_JUDGEMENT_MAX_REDEPLOYS_PER_DAY",
)


def misplaced_files(tree: Tree, policy: Policy) -> Iterator[Invalid]:
    """Finds waivers and settings in files that are not read. A copy like `policy.yaml.orig` is allowed."""
    for path in _suspect_files(tree, ""):
        if path in (WAIVERS, OWN_POLICY, policy.path):
            continue
        try:
            text = decode(tree.read(path), errors="replace")
        except ParseError:
            continue
        if re.search(r"(?m)^waivers *:", text) and "fingerprint" in text:
            yield Invalid(f"{path} holds waivers, but only {WAIVERS} is read", fix=f"move them to {WAIVERS}")
        elif key := _ignored_setting(path, text, policy):
            home = policy.path or OWN_POLICY
            yield Invalid(
                f"{path} sets {key}, but that file is not read as the policy",
                fix=f"move its settings to {home}, and delete it",
            )


def misspelt_variables() -> Iterator[Invalid]:
    for name in sorted(os.environ.keys() - VARIABLES.keys()):
        spelling = name.upper().replace("_PER_HOUR", "_PER_CYCLE")
        near = get_close_matches(spelling, _LIMITING_VARIABLES, n=1, cutoff=0.92) if "MAC" in spelling else []
        if near and os.environ[name].strip() and not os.environ.get(near[0], "").strip():
            yield Invalid(f"the variable {name} is not read; did you mean {near[0]}?")


def _suspect_files(tree: Tree, folder: str, depth: int = 0) -> Iterator[str]:
    for name in tree.names(folder):
        path = f"{folder}/{name}".lstrip("/")
        stem = re.sub(f"{_ENDINGS}$", "", name.strip().lower()).lstrip(".")
        if "." in stem or stem.endswith("~"):
            continue
        stem = re.sub(r"[\W_]", "", stem)
        is_beside = folder in (".ai", OWN_PACK) and stem in _FOLDERS_IN_OURS
        if is_beside or (depth < 2 and get_close_matches(stem, _FOLDERS, cutoff=0.75)):
            yield from _suspect_files(tree, path, depth + 1)
        if get_close_matches(stem, _NAMES, cutoff=0.82) or (_is_ours(path) and stem in _NAMES_IN_OUR_FOLDERS):
            yield path


def _is_ours(path: str) -> bool:
    return path.startswith(f"{OWN_PACK}/") or "tipstaff" in path.lower()


def _ignored_setting(path: str, text: str, policy: Policy) -> str:
    """Finds a key of ours that the text sets otherwise than the shipped policy and the one in force do."""
    # Beside the policy's own place, a file of nearly its name can be meant for nothing else.
    resembles_policy = path.lower().startswith(f"{OWN_PACK}/pol")
    try:
        data = parse_yaml(text).data
    except ParseError:
        return "keys of ours" if resembles_policy or re.search(_ACT_SECTION, text) else ""
    if isinstance(inner := data.get("tipstaff"), dict):
        data = inner
    fill_emptied_lists(data)
    in_force = dict(leaves(policy.values))
    shipped = dict(leaves(parse_yaml(decode(shipped_policy_text())).data))
    for key, value in leaves(data):
        if value == {} or (key, value) in in_force.items() or (key, value) in shipped.items():
            continue
        # Other tools' policies have `rules` and `agents` too, so there it takes a whole key of ours.
        is_ours = key.startswith(("act.", "rules.tipstaff.")) or (
            key.startswith(_SECTIONS) and key in in_force
        )
        is_ours |= resembles_policy or (
            _is_ours(path) and (key.startswith("rules.") or f"act.{key}" in in_force)
        )
        if is_ours:
            return key
    return ""
