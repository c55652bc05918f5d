"""Makes a tool's output plain, and reads what git and its hooks say in it."""

import re

_ESCAPE = r"\x1b(?:\[[\d;:?]*[A-Za-z]|\][^\a\x1b]*(?:\a|\x1b\\)|\(B)"
_VOLATILE = r"\d(?:[\d.:]{0,16} ?(?:ms|µs|s|secs?|seconds)\b|\d:\d\d:\d\d[\d.]*|x[\da-f]+)"
_COMMITTED = r"(?m)^\[[^\]\n]+ [\da-f]{7,}\] .*"
_HOOK_FAILED = (
    r"(?im)^(?!remote:).{0,200}?(?:\b(?:pre-commit|commit-msg|pre-push)\b.{0,40}\b(?:fail|exited|reject"
    r"|refus)|\bhook\b.{0,20}\b(?:failed|exited)|\.{5}Failed$)|^- hook id: |^🥊 \S+(?:: | \()"
    r"|^✗ \d+ failed.* · "
)
_GIT_ITSELF_FAILED = (
    r"(?m)^(?:fatal: |usage: git|error: unknown (?:option|switch)|remote: (?:error|fatal))"
    r"|nothing (?:added )?to commit|no changes added|empty commit message|unmerged files|ignored by one of"
    r"|failed to sign|failed to write commit|index\.lock|pathspec|who you are|not a git repository"
    r"|\[(?:remote )?rejected\]|no upstream|src refspec|Authentication failed|Permission denied \("
    r"|[Cc]ould not (?:read|resolve)|unable to access|timed out|no matches found|problem with the editor"
    r"|unexpected EOF while|syntax error near|: parse error near"
)
_AGENT_REFUSED = (
    r"(?i)\A.{0,200}(?:PreToolUse|BeforeTool|requires? approval|permission to use|requested permissions"
    r"|execution blocked|blocked by|denied by)"
)
_COULD_NOT_RUN = (
    r"(?im)command not found|: not found$|bad interpreter|cannot (?:run|exec|spawn)|exec format error"
    r"|\((?:code|exit) 12[67]\)|exit (?:status|code):? 12[67]\b|is not recognized as|\bENOENT\b"
    r"|^(?:env|\S*(?:sh|hooks/\S+|husky/\S+)): .*(?:no such file|permission denied|not permitted|t open)"
    r"|(?:executable|command|binary) \S+ (?:was )?not found|`[\w-]+` not found|not found in \$?PATH"
    r"|can(?:no|')t find \S+ in PATH|\bnot (?:yet |been )?(?:installed|configured|set up|initiali[sz]ed)\b"
    r"|no \S+ (?:file )?(?:was )?found|no config|find any valid config|invalid(?:config|manifest)error"
    r"|missing script|an unexpected error has occurred|python[\d.]*: no module named"
    r"|could not determine executable|cannot find (?:module|package) .*\n(?:.*\n){0,12}?.*MODULE_NOT_FOUND"
    r"|ModuleNotFoundError|cannot connect to the docker|could not resolve host|\bENOTFOUND\b"
    r"|read-only file system"
)
_FINDING = r"(?m)^\s*(?:--> )?\S+\.\w+[:(]\d+[:,]\d+\)?(?::| -| [A-Za-z]+\d*/|$)|^ +\d+:\d+ +error "
"""A linter's or a compiler's word on a place in a file."""
_TEST_WORD = r"(?<![/\w-])(?:tests?|specs?|pytest|jest|vitest|rspec|mocha|unittest)\b(?![/-]|\.\w)"
_HOOK_RAN_TESTS = (
    rf"(?im){_TEST_WORD}.{{0,100}}(?:passed|\bok\b|[✓✔✅])"
    rf"|(?:[✓✔✅]|\[(?:COMPLETED|SUCCESS)\]|\brunning\b|^[$>] ).{{0,40}}{_TEST_WORD}(?!.*skip)"
)


def plain(output: str) -> str:
    if "\x1b" in output:
        output = re.sub(_ESCAPE, "", output)
    return output.replace("\r\n", "\n").replace("\r", "\n")


def without_timings(output: str) -> str:
    return re.sub(_VOLATILE, "", output)


def split_at_commit(output: str) -> tuple[str, str] | None:
    """Gives what stands before and after git's report of a new commit, if there is one."""
    *before, after = re.split(_COMMITTED, output)
    return ("".join(before), after) if before else None


def agent_refused(output: str) -> bool:
    """Says whether a failed call never ran, since the agent's permissions or one of its hooks barred it."""
    return re.match(_AGENT_REFUSED, output) is not None


def hook_failed(output: str, git_failed: bool) -> bool:
    """Says whether a hook failed. Git does not tell, so any failure that nothing else explains counts."""
    if re.search(_HOOK_FAILED, output):
        return True
    return git_failed and not re.search(_GIT_ITSELF_FAILED, output)


def hook_is_broken(output: str) -> bool:
    """Says whether a hook failed for want of a program or a setting, and found nothing wrong in the work."""
    return bool(re.search(_COULD_NOT_RUN, output)) and not re.search(_FINDING, output)


def hook_ran_tests(output: str) -> bool:
    """Says whether a hook named tests among its checks. Hook managers hide the output of those that pass."""
    return re.search(_HOOK_RAN_TESTS, output) is not None


def file_changed_meanwhile(output: str) -> bool:
    return "modified since" in output
