"""Finds the policy in force."""

import os
import re

from tipstaff.errors import ParseError, Unavailable
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode
from tipstaff.git.trees import Tree
from tipstaff.model.policy import Policy
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.pack import OWN_POLICY, built_in_root
from tipstaff.workspace.policy_variables import VARIABLES
from tipstaff.workspace.registry import Registry

ROOT_POLICY = "policy.yaml"
POLICY_FILES = (OWN_POLICY, ROOT_POLICY)


def policy_path(tree: Tree) -> str | None:
    if tree.exists(OWN_POLICY):
        return OWN_POLICY
    if not tree.exists(ROOT_POLICY):
        return None
    try:
        text = decode(tree.read(ROOT_POLICY), errors="replace")
    except ParseError:
        return None
    # Other tools use this file name, and their file may not even be YAML that we can parse.
    return ROOT_POLICY if re.search(r"""(?m)(^|^\{ *|, *)["']?tipstaff["']? *: *["']?\d""", text) else None


def read_policy_file(tree: Tree, path: str) -> bytes:
    try:
        return tree.read(path)
    except ParseError as error:
        raise Unavailable(f"the policy {path} {error.cause}") from None


def shipped_policy_text() -> bytes:
    return read_bytes(os.path.join(built_in_root(), "policy.yaml"))


def load_policy(
    cache: Cache, registry: Registry, path: str = "", content: bytes = b"", *, environment: bool = True
) -> Policy:
    shipped = shipped_policy_text()
    variables = {name: os.environ.get(name, "").strip() for name in VARIABLES if environment}
    variables = {name: value for name, value in variables.items() if value}
    # mac takes its command as one path, which may hold spaces.
    if os.path.isfile(redeploy := variables.get("MAC_JUDGEMENT_REDEPLOY_CMD", "")):
        from shlex import quote

        variables["MAC_JUDGEMENT_REDEPLOY_CMD"] = quote(redeploy)

    def build() -> Policy:
        from tipstaff.workspace.policy_layers import build_policy

        return build_policy(shipped, registry, path, content, variables)

    # The cache already goes by the built-in sources' code.
    plugged_in = [(name, registry.sources[name].settings) for name in registry.source_owners]
    key = repr((quick_digest(shipped), path, quick_digest(content), variables, plugged_in, registry.broken))
    return cache.memo("policy" if environment else "shipped-policy", key, Policy, build)
