"""`tipstaff judge` in this process, and an OpenAI-compatible server for it to ask."""

import io
import json
from contextlib import chdir, redirect_stderr, redirect_stdout
from types import SimpleNamespace

import typer

from support.loopback import Loopback, Reply
from support.sandbox import Run
from tipstaff.cli.commands.judge import group
from tipstaff.engine.check import check
from tipstaff.errors import TipstaffError
from tipstaff.model.wording import with_fix

BY_CLAUDE = "\n\nCo-Authored-By: Claude Opus 4.7 <noreply@anthropic.com>"
GPT = "gpt-5.4"
_COMMAND = typer.main.get_command(group)


def judge(repo, *arguments, expect=0, as_json=True):
    out, err = io.StringIO(), io.StringIO()
    with chdir(repo.root), redirect_stdout(out), redirect_stderr(err):
        try:
            code = _COMMAND.main([*map(str, arguments), *["--json"] * as_json], standalone_mode=False) or 0
        except TipstaffError as error:
            code = error.exit_code
            err.write(with_fix(error.message, error.fix))
    assert code == expect, out.getvalue() + err.getvalue()
    return Run(SimpleNamespace(returncode=code, stdout=out.getvalue(), stderr=err.getvalue()))


def change(repo, message="Add a discount" + BY_CLAUDE, path="cart.py", text="total = 1\n"):
    repo.write(path, text)
    return repo.commit(message)


def objections(repo):
    """Lists what `doctor` has against the verdicts."""
    found = check(repo.context()).findings
    return [(it.level, it.kind) for it in found if it.category == "judge" and it.level not in ("OK", "SKIP")]


def filled(schema, scores, name=""):
    """Scores by name, else as `scores["*"]`, and ranks the candidates as they were shown."""
    if schema["type"] == "object":
        return {name: filled(part, scores, name) for name, part in schema["properties"].items()}
    if schema["type"] == "number":
        return scores.get(name, scores["*"])
    return "Sound." if schema["type"] == "string" else schema["items"]["enum"]


class ChatServer(Loopback):
    """`texts` change the next replies, `served` is the model that answers, and `absent` ones are 404."""

    def __init__(self):
        super().__init__()
        self.texts, self.absent, self.served = [], set(), None
        self.scores = {"*": 0.9}
        self.usage = {"prompt_tokens": 1000, "completion_tokens": 100}

    def answer(self, request):
        if request.method == "GET":
            return Reply({"data": []})
        if (model := request.body["model"]) in self.absent:
            return Reply({"error": {"message": f"model {model} not found"}}, 404)
        text = json.dumps(filled(request.body["response_format"]["json_schema"]["schema"], self.scores))
        text = self.texts.pop(0).replace("REPLY", text) if self.texts else text
        return Reply(
            {"model": self.served or model, "choices": [{"message": {"content": text}}], "usage": self.usage}
        )

    @property
    def briefs(self):
        return [request.body["messages"][0]["content"] for request in self.asked("POST")]

    def configure(self, repo, more="", **models):
        """An endpoint for each name, in a policy that is saved in the trunk's checkout, unseen by git."""
        repo.write(".git/info/exclude", ".ai\n")
        repo.policy(self.policy(more, **models))

    def policy(self, more="", **models):
        endpoints = {
            name: {"url": f"{self.url}/v1"} | (it if isinstance(it, dict) else {"model": it})
            for name, it in models.items()
        }
        return f"judge:\n  endpoints: {json.dumps(endpoints)}\n  {more}\n"

    def configure_trunk(self, repo, more="", **models):
        """Commits such a policy on main, and comes back."""
        branch = repo.git("branch", "--show-current")
        if branch != "main":
            repo.git("switch", "--quiet", "main")
        repo.policy(self.policy(more, **models))
        repo.commit("Set the judges", at="2026-01-01T00:00:00Z")
        repo.git("switch", "--quiet", branch)
