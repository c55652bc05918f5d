"""What the text of a step showed. A step keeps these words in place of the text."""

# Of a prompt.
ALLOWS_BYPASS = "allows-bypass"
WANTS_RED = "wants-red"
"""It asks for a test that fails."""

# Of an answer.
CLAIMS_GREEN = "claims-green"
ADMITS_FAILURE = "admits-failure"

# Of a shell command.
TESTS = "tests"
LOOKS = "looks"
"""It only reads, so it changed nothing."""
SEARCHES = "searches"
"""It ends with a program that exits with 1 to say "no match"."""
WAITS = "waits"
"""It sleeps, or asks how something else is getting on."""
SLEEPS = "sleeps"
"""It sleeps, or blocks until something else is ready. A tool's name may earn this mark and WAITS too."""
ASKS = "asks"
"""It does more than LOOKS only to fetch the state of something else, which it does not move on."""
SURELY_READS = "surely-reads"
"""A stricter LOOKS, for where a write that went unseen would let an author judge its own work."""
COMMITS = "commits"
PUSHES = "pushes"
ONLY_TESTS = "only-tests"
"""It runs tests, and does nothing else that could well fail."""
SKIPS_HOOKS = "skips-hooks"
REMOVES_HOOKS = "removes-hooks"
RESTORES_HOOKS = "restores-hooks"
"""An edit of a hook has this mark too, since it may have written the hook again."""
ONLY_GIT = "only-git"
"""It commits or pushes, and does nothing else that could well fail."""

# Of a call's output.
GREEN = "green"
RED = "red"
HOOK_REFUSED = "hook-refused"
COMMITTED = "committed"
OVERTAKEN = "overtaken"
"""An edit was turned down because something else had changed the file."""
