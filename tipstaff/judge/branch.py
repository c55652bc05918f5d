"""A branch as a piece of work: its gate, its prompt and who made it. Pure."""

import re
from collections import Counter
from typing import Any

from msgspec import Struct, structs

from tipstaff.errors import BadInput, Refused
from tipstaff.git.branch_diff import BranchDiff
from tipstaff.judge.families import HUMAN
from tipstaff.judge.gate import CODE, SECURITY
from tipstaff.judge.gatekeeper import GateRequest
from tipstaff.judge.generators import named_agents, without_credits
from tipstaff.judge.identity import vendor_of_model
from tipstaff.judge.settings import JudgeSettings, normalized
from tipstaff.judge.words import find_word, named_word
from tipstaff.model.judge import Generator
from tipstaff.model.tested import Tested
from tipstaff.model.wording import few

ABOUT_A_DIFF = (
    "The work is a change, shown as a unified diff. Judge the change, not the code around it. Name any defect"
    " in the critique, even one that no dimension covers."
)

_LOCK_FILE = re.compile(r"(?i)[.-]lock(\.json|\.ya?ml|b)?$")
# In most code a key is a mapping's or a keyboard's, so the word counts only in such company as this.
_SECRET_KEY = r"""
      (access|aes|api|auth|deploy|derive|generate|gpg|hmac|host|licen[sc]e|load|master|pgp|private|public
       |revoke|rotate|rsa|service|session|shared|signing|ssh|tls)(\ the)?[\ _-]?key
    | keys?[\ _-]?(chain|derivation|exchange|file|pair|ring|rotation|store)
    | \b(check|create|handle|leak|log|read|save|send|store|validate|verif(y|ie))s?\ (the|a|our|your)\ keys?\b
    | \b(hmac|sign|verify)\w*\(\ *key\b | \bkey["']?\ *[:=]\ *["'](?=[\w+/=-]*\d)[\w+/=-]{16}
    | (?-i:_KEYS?\b) | ^[\ \t]*((const|let|var)\ )?keys?\ :?=
"""
_OTHER_SENSES = re.compile(
    rf"""(?imx) (?P<kept>{_SECRET_KEY}) | key
    | (max|input|output|total|prompt|completion|cached?|read|write|num)_?tokens
    | (function|method|type|call)\ signature
    """
)


class RedTests(Struct):
    """How the tests of some work failed, and what to do about it."""

    cause: str
    step: str
    command: str = ""
    """What to run after that step. Empty for the same call again."""


class BranchWork(Struct, kw_only=True):
    name: str
    """Empty on a detached HEAD."""
    diff: BranchDiff
    base_name: str = ""
    worktree: str = ""
    """Where it is checked out, if anywhere."""
    pull_request: int | None = None
    task: str | None = None
    task_text: str = ""
    logged: list[Generator] = []
    """The agents and models of the sessions behind it, the busiest first."""
    red: RedTests | None = None
    checks_passed: bool = False
    tested: Tested | None = None
    """For a commit with no result of its own: an agent's run, or a result that took in untracked files."""
    ignored_settings: list[str] = []

    @property
    def label(self) -> str:
        return self.name or (f"#{self.pull_request}" if self.pull_request else "HEAD")


def complete_request(
    settings: JudgeSettings, branch: BranchWork, given: GateRequest
) -> tuple[GateRequest, dict[str, Any]]:
    """Fills in what the caller left out, and gives the fields that tie a verdict to the branch."""
    diff, work = branch.diff, given.work
    _check_size(settings, branch)
    logged = [generator for it in branch.logged for generator in _session_generators(settings, it)]
    named = Counter(agent for it in diff.commits for agent in named_agents(it.author, it.message))
    witnessed = [*logged, *(agent for agent, _ in named.most_common())]
    if not (witnessed or work.generator or given.team or given.replace):
        raise BadInput(
            f"no session and no commit trailer says who wrote {branch.label}",
            fix=f"add --generator with claude, codex, gemini, {HUMAN} or a tool's name",
        )
    gate = normalized(work.gate_type) or ("" if given.team else CODE)
    raised = why_security(settings, diff) if gate == CODE else ""
    messages = "\n\n".join(without_credits(commit.message) for commit in diff.commits)
    work = structs.replace(
        work,
        gate_type=SECURITY if raised else gate,
        raised_from=CODE if raised else "",
        prompt=work.prompt or branch.task_text or messages,
        prompt_is_composed=not work.prompt,
    )
    fields = {
        "commit": diff.head,
        "base": diff.base,
        "base_name": branch.base_name,
        "branch": branch.name,
        "pull_request": branch.pull_request,
        "task": branch.task,
        "generator_source": "caller"
        if work.generator or given.team
        else "sessions"
        if logged
        else "trailers",
        "raised": raised,
        "binary_files": diff.binary_paths,
        "checks_passed": branch.checks_passed,
        "passed_by": branch.tested and branch.tested.state == "passed" and branch.tested.by,
        "despite": branch.red and branch.red.cause,
        "ignored_settings": branch.ignored_settings,
    }
    attempt = given.attempt or f"{branch.label}@{diff.head[:12]}"
    request = structs.replace(given, work=work, attempt=attempt, witnessed=witnessed)
    return request, {name: value for name, value in fields.items() if value}


def refuse_red_work(branch: BranchWork, this_call: str) -> None:
    """Refuses work whose tests failed. A judge would be paid to say less than they have said."""
    if red := branch.red:
        raise Refused(
            f"{branch.label} is not judged, since {red.cause}; --even-if-red has it judged all the same",
            fix=f"{red.step}: {red.command or this_call}",
        )


def why_security(settings: JudgeSettings, diff: BranchDiff) -> str:
    """Names the word of the diff that makes it a matter of security, if it has one."""
    words = [*settings.security_words, *settings.upgrade_words]
    for path in diff.paths:
        # Every package manager has such a file, and it names every package.
        if found := find_word(_LOCK_FILE.sub("", path), words, settings.word_forms):
            return f"the path {path} has the word {named_word(*found)}"
    for path, lines in diff.added_lines().items():
        text = "" if _LOCK_FILE.search(path) else "\n".join(lines)
        text = _OTHER_SENSES.sub(lambda found: found["kept"] or "_", text)
        if found := find_word(text, words, settings.word_forms):
            return f"a line added to {path} has the word {named_word(*found)}"
    return ""


def _session_generators(settings: JudgeSettings, session: Generator) -> list[Generator]:
    """Lists who may have done a session's work.

    An agent may be pointed at any model. Of one that is not known, it may still be its own vendor's.
    """
    if session.model and not vendor_of_model(settings, session.model):
        return [Generator("unknown", session.model), Generator(session.name)]
    return [session]


def _check_size(settings: JudgeSettings, branch: BranchWork) -> None:
    diff, limit = branch.diff, settings.max_input_bytes
    if not diff.paths:
        raise BadInput(
            f"{branch.label} changes nothing against its base, so there is nothing to judge",
            fix="commit the work on a branch, or name an earlier commit with --base",
        )
    if diff.paths == diff.binary_paths:
        raise BadInput(f"{branch.label} changes only binary files, which no judge reads: {few(diff.paths)}")
    if (size := len(diff.text.encode())) > limit:
        raise BadInput(
            f"the diff of {branch.label} is too large: {size:,} bytes; judge.max_input_bytes is {limit:,}",
            fix="split the branch, judge its later commits with --base, or raise that limit",
        )
