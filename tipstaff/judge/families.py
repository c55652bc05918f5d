"""The names of vendors, of their models, and of the tools that run any vendor's model."""

import re
from functools import lru_cache

from tipstaff.errors import suggestion

HUMAN = "human"

# A vendor is a family of models. After its name come its maker, its own tools, and its lines of models.
_FAMILIES = {
    "codex": "openai chatgpt gpt",
    "gemini": "google agy antigravity jules gemma codegemma",
    "claude": "anthropic claudecode haiku sonnet opus fable",
    "deepseek": "",
    "glm": "zhipu zai chatglm",
    "grok": "xai",
    "kimi": "moonshot moonshotai",
    "llama": "meta codellama",
    "minimax": "",
    "mistral": "mistralai mixtral codestral devstral magistral ministral",
    "phi": "",
    "qwen": "alibaba qwq",
}
_VENDOR_OF = {word: vendor for vendor, words in _FAMILIES.items() for word in (vendor, *words.split())}
TOOLS = (
    *("aider", "amp", "augment", "cline", "cody", "continue", "copilot", "crush", "cursor", "devin", "droid"),
    *("goose", "junie", "kilo", "kiro", "ollama", "opencode", "openhands", "pi", "roo", "warp", "windsurf"),
    *("lovable", "replit", "tabnine", "trae", "zed"),
)
"""Their name does not say whose model did the work."""
_KNOWN_NAMES = (*_VENDOR_OF, HUMAN, *TOOLS)


def words_of(name: str) -> list[str]:
    return re.findall(r"[a-z]+", name.lower())


@lru_cache(maxsize=256)
def known_vendor(name: str) -> str | None:
    """Gives the vendor of a name such as `OpenAI`, `claude-code` or `gpt-5.4`."""
    first = next(iter(words_of(name)), "")
    return HUMAN if first in (HUMAN, "person") else _VENDOR_OF.get(first)


def known_tool(name: str) -> str | None:
    """Gives the tool in a name such as `GitHub Copilot` or `cursor-agent`."""
    return next((word for word in words_of(name) if word in TOOLS), None)


def near_miss(name: str) -> str:
    """Gives `; did you mean claude?` for a name that is a slip away from a known one."""
    if known_vendor(name) or known_tool(name):
        return ""
    return suggestion(next(iter(words_of(name)), ""), _KNOWN_NAMES, 0.75)


@lru_cache(maxsize=256)
def model_family(model: str) -> str | None:
    """Gives a model's vendor.

    A gateway may put anything before a model's name, as in `prod-claude-opus` or `azure/o3`.
    """
    name = model.strip().lower().rpartition("/")[2]
    if re.match(r"((openai|azure|prod|dev)[-._:])*o\d\b", name):
        return "codex"
    # Before a slash stands a provider or a protocol, such as `openai/`, which says nothing of the model.
    words = (word for word in words_of(name) if word not in ("openai", "google"))
    return next((_VENDOR_OF[word] for word in words if word in _VENDOR_OF), None)
