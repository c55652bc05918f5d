"""Where each vendor's program is, and what it would sign in with, as far as its settings show."""

import json
import os
import re
import shutil
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.formats.jsonl import value_at

_PACKAGES = {"codex": "@openai/codex", "gemini": "@google/gemini-cli", "claude": "@anthropic-ai/claude-code"}
_CLAUDE_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
)
_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?([^\s"'#]+)""")


class Login(Struct):
    source: str = ""
    """A variable, a file or a setting. Empty if the program could not sign in."""
    fault: str = "it has no key and no login file"
    fix: str = ""
    aliases: dict[str, str] = {}
    """Variables that the program reads, each with the one that holds the key instead."""
    provider: str = ""
    """Codex only: the provider that it is pointed at, if that is not OpenAI."""
    by_chatgpt: bool = False
    """Codex only: such a login reaches only the models of its catalogue."""

    def variables(self) -> dict[str, str]:
        return {name: os.environ[holder] for name, holder in self.aliases.items()}


def install_command(vendor: str) -> str:
    return f"npm install --global {_PACKAGES[vendor]}"


def program_of(name: str) -> str:
    if path := shutil.which(name):
        return os.path.abspath(path)
    raise Unavailable(f"the {name} program is not on PATH", fix=install_command(name))


def find_login(vendor: str) -> Login:
    return {"codex": _codex, "gemini": _gemini, "claude": _claude}[vendor]()


def codex_servers() -> list[str]:
    """Returns the names of the MCP servers in Codex's settings, the user's and the system's."""
    files = (f"{folder}/config.toml" for folder in (_codex_folder(), "/etc/codex"))
    return sorted(
        {name for it in files for name in _section(_read_settings(it, tomllib.loads), "mcp_servers")}
    )


def _codex_folder() -> str:
    return os.environ.get("CODEX_HOME") or "~/.codex"


def _codex() -> Login:
    folder = _codex_folder()
    settings = _read_settings(f"{folder}/config.toml", tomllib.loads)
    profile = _section(settings, "profiles", str(settings.get("profile")))
    name = str(profile.get("model_provider") or settings.get("model_provider") or "openai")
    other, provider = "" if name == "openai" else name, _section(settings, "model_providers", name)
    if other and not provider.get("requires_openai_auth"):
        if (key := str(provider.get("env_key") or "")) and not _first_set(key):
            return Login(fault=f"its provider {name} needs {key}", fix=f"set {key}", provider=other)
        return Login(f"the provider {name}", provider=other)
    if _first_set("CODEX_API_KEY"):
        return Login("CODEX_API_KEY", provider=other)
    if _read_text(path := f"{folder}/auth.json").strip():
        stored = _read_settings(path)
        return Login(
            path, provider=other, by_chatgpt=bool(stored.get("tokens") and not stored.get("OPENAI_API_KEY"))
        )
    # `codex exec` does not look at OPENAI_API_KEY itself. A login comes first, as it does there.
    if _first_set("OPENAI_API_KEY"):
        return Login("OPENAI_API_KEY", aliases={"CODEX_API_KEY": "OPENAI_API_KEY"}, provider=other)
    return Login(fix="set OPENAI_API_KEY or log in with `codex login`", provider=other)


def _gemini() -> Login:
    home = os.environ.get("GEMINI_CLI_HOME") or "~"
    # It loads the first of these that exists, and a variable that is already set wins.
    files = (f"{home}/.gemini/.env", f"{home}/.env")
    file = next((path for path in files if os.path.isfile(os.path.expanduser(path))), files[0])
    variables = dict(_ASSIGNMENT.findall(_read_text(file))) | dict(os.environ)
    settings = _read_settings(f"{home}/.gemini/settings.json")
    method = _section(settings, "security", "auth").get("selectedType") or settings.get("selectedAuthType")
    project, key = (
        _first_set("GOOGLE_CLOUD_PROJECT", among=variables),
        _first_set("GEMINI_API_KEY", among=variables),
    )
    if method == "vertex-ai" or (not method and variables.get("GOOGLE_GENAI_USE_VERTEXAI") == "true"):
        error_at_key = project and _first_set("GOOGLE_CLOUD_LOCATION", among=variables)
        return Login(
            "Vertex AI" if error_at_key or _first_set("GOOGLE_API_KEY", among=variables) else "",
            "it is set to use Vertex AI, without a key or a project",
            "set GOOGLE_API_KEY, or GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION",
        )
    if method != "oauth-personal" and key:
        return Login(key if key in os.environ else f"{key} in {file}")
    if method != "oauth-personal" and _first_set("GOOGLE_API_KEY"):
        # Outside Vertex AI it starts only with the other name.
        return Login("GOOGLE_API_KEY", aliases={"GEMINI_API_KEY": "GOOGLE_API_KEY"})
    fix = "set GEMINI_API_KEY" + (
        ", and choose it with /auth in `gemini`" if method == "oauth-personal" else ""
    )
    if method != "gemini-api-key" and _read_text(path := f"{home}/.gemini/oauth_creds.json").strip():
        return Login(
            path if project else "", "it has only a personal Google login, which is no longer served", fix
        )
    return (
        Login(fault="it is set to log in with Google", fix=fix)
        if method == "oauth-personal"
        else Login(fix=fix)
    )


def _claude() -> Login:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = moved or "~/.claude"
    if name := _first_set(*_CLAUDE_VARIABLES):
        return Login(name)
    settings = _read_settings(path := f"{folder}/settings.json")
    if name := _first_set(*_CLAUDE_VARIABLES, among=_section(settings, "env")) or _first_set(
        "apiKeyHelper", among=settings
    ):
        return Login(f"{name} in {path}")
    # The file also keeps the logins of MCP servers, and those outlast Claude's own.
    if _read_text(path := f"{folder}/.credentials.json").strip() and list(_read_settings(path)) != [
        "mcpOAuth"
    ]:
        return Login(path)
    # On macOS the login itself is in the keychain.
    if _first_set(
        "oauthAccount", "primaryApiKey", among=_read_settings(path := f"{moved or '~'}/.claude.json")
    ):
        return Login(f"the account in {path}")
    return Login(fix="set ANTHROPIC_API_KEY or log in with `claude auth login`")


def _first_set(*names: str, among: Mapping[str, Any] = os.environ) -> str | None:
    """Gives the first of these names that has a value."""
    return next(
        (it for it in names if str(among.get(it) or "").strip().lower() not in ("", "0", "false")), None
    )


def _read_text(path: str) -> str:
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _read_settings(path: str, parse: Callable[[str], Any] = json.loads) -> dict[str, Any]:
    """Reads a program's settings, which are empty if unreadable: the program complains of that itself."""
    try:
        return _section(parse(_read_text(path)))
    except (ValueError, RecursionError):
        return {}


def _section(value: Any, *keys: str) -> dict[str, Any]:
    return found if isinstance(found := value_at(value, *keys), dict) else {}
