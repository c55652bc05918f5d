"""Runs the real Claude Code, Codex, Gemini CLI and Copilot CLI against a `ScriptedModel`.

Each gets a scratch home, dummy keys and an environment that holds nothing else.
"""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

from support.sandbox import PROJECT, tool
from support.waiting import wait_for

AGENTS = ("claude", "codex", "gemini", "copilot")
MODELS = {
    "claude": "claude-opus-5-6",
    "codex": "gpt-6.3-astra",
    "gemini": "gemini-3.1-pro-preview-customtools",
    "copilot": "gpt-4.1",
}
"""What each program uses when it is given no model, as its log names it. Offline, Copilot needs one."""
WITHOUT_CODE_MODE = ("--model", "gpt-5.4")
"""Options for a model of Codex's that calls each tool directly."""
_OPTIONS = {
    "claude": "-p --allowedTools Bash,Write,Edit,Read,Agent --output-format json",
    "codex": "exec --json -s workspace-write --trust --dangerously-bypass-hook-trust",
    "gemini": "--allowed-tools run_shell_command -o json",
    "copilot": "--allow-all-tools",
}
_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}
_LATE_LOGS = {
    "claude": (".claude/projects/**/*.jsonl", '"tool_use_id":"{}"'),
    "copilot": (
        ".copilot/session-state/*/events.jsonl",
        '"tool.execution_complete","data":{{"toolCallId":"{}"',
    ),
}
"""The logs that are written on a timer, and how each shows a call's result. The others are not late."""
_program = cache(tool)


def agent_environment(model, home):
    """Points all the programs at the model. Settings that are in the home already are kept."""
    home = Path(home)
    for folder in (".codex", ".gemini"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    (home / ".codex/config.toml").write_text(
        f'openai_base_url = "{model.url}/v1"\nchatgpt_base_url = "{model.url}"\n'
        "check_for_update_on_startup = false\n[analytics]\nenabled = false\n"
        "[features]\nplugins = false\napps = false\ndaemon_auto_start = false\ndaemon_updates = false\n"
    )
    settings = home / ".gemini/settings.json"
    present = json.loads(settings.read_text()) if settings.exists() else {}
    settings.write_text(json.dumps(_GEMINI_SETTINGS | present))
    folders = [os.path.dirname(shutil.which(name)) for name in ("node", "git")]
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([*folders, os.defpath]),
        "GIT_CONFIG_NOSYSTEM": "1",
        "HTTP_PROXY": model.url,
        "HTTPS_PROXY": model.url,
        "NO_PROXY": "127.0.0.1",
        "ANTHROPIC_API_KEY": "not-a-key",
        "ANTHROPIC_BASE_URL": model.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "OPENAI_API_KEY": "not-a-key",
        "CODEX_API_KEY": "not-a-key",
        "GEMINI_API_KEY": "not-a-key",
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
        "COPILOT_PROVIDER_API_KEY": "not-a-key",
        "COPILOT_MODEL": MODELS["copilot"],
        # It unpacks itself there, which takes seconds.
        "COPILOT_CACHE_HOME": str(PROJECT / ".tools/copilot/cache"),
    }


def agent_command(agent, *options, prompt="Do the work."):
    before_prompt = {"claude": ["--"], "codex": [], "gemini": ["-p"], "copilot": ["-p"]}[agent]
    # Copilot takes this option only for a new session.
    trust = ["--trust-folder"] if agent == "copilot" and "--continue" not in options else []
    return [_program(agent), *_OPTIONS[agent].split(), *trust, *options, *before_prompt, prompt]


def logged(agent, home):
    """All that Claude Code or Copilot CLI has written to its logs so far."""
    return "".join(log.read_text(errors="replace") for log in Path(home).glob(_LATE_LOGS[agent][0]))


@contextmanager
def in_step_with_log(agent, model, home, prompt):
    """Has the model answer only once the log holds the prompt and the results that the request tells of.

    A real model is slower than the log. An instant one gets many calls ahead, by a number that varies.
    """
    earlier_prompts, missed = logged(agent, home).count(prompt), []

    def wait(request):
        calls = re.findall(r'"tool_(?:use|call)_id": "(\w+)"', request.conversation)
        results = [_LATE_LOGS[agent][1].format(it) for it in calls]

        def is_logged():
            text = logged(agent, home)
            return text.count(prompt) > earlier_prompts and all(it in text for it in results)

        try:
            wait_for(lambda: missed or not request.offers_tools or is_logged(), 30, pause=0.01)
        except AssertionError:  # Raised in the server, it would only make the program ask again.
            missed.append(calls)

    usual, model.before_answer = model.before_answer, wait
    try:
        yield
    finally:
        model.before_answer = usual
    assert not missed, f"{agent} did not log the prompt, or the result of one of {missed[0]}"


def run_agent(
    agent, model, folder, home, *options, prompt="Do the work.", env=None, timeout=180, outruns_log=False
):
    """One headless run on the default model. `options` come last, as in `--model NAME` or `resume --last`."""
    waits = agent in _LATE_LOGS and not outruns_log
    with in_step_with_log(agent, model, home, prompt) if waits else nullcontext():
        return subprocess.run(
            agent_command(agent, *options, prompt=prompt),
            cwd=folder,
            env=agent_environment(model, home) | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
