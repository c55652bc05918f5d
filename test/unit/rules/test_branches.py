"""Both sides of each condition of the rules on branches."""

from support.records import SECOND, ago, findings, pull, said, table
from tipstaff.model.branches import Branch, Collision, Commit
from tipstaff.model.idle_branches import IdleBranch
from tipstaff.model.prices import Cost

IDLE = 20_000


def commit(id="c1", author="Test <test@example.com>", trailers=()):
    return Commit(id, (), ago(IDLE), ago(IDLE), author, "Add it", trailers)


def branch(name="claude/a", **fields):
    usual = {"tip": "c1", "state": "stranded", "local": True, "commits": (commit(),), "files": ("a.py",)}
    fields = usual | fields
    return Branch(name=name, last_at=ago(IDLE), **{"remainder": fields["commits"]} | fields)


def idle(of=None, cost=None, pulls=(), **fields):
    pulls = None if pulls is None else list(pulls)
    return IdleBranch(branch=of or branch(), cost=cost or Cost(), pull_requests=pulls, **fields)


def records(*items):
    idle_branches = [item for item in items if isinstance(item, IdleBranch)]
    return {"idle_branches": idle_branches, "branches": [getattr(item, "branch", item) for item in items]}


def credited(key, value):
    return idle(branch("work", commits=(commit(), commit("c0", trailers=((key, value),)))))


@table(
    {
        **{
            name: (idle(branch(name)), True)
            for name in ("claude/a", "codex/a", "copilot/a", "cursor/a", "worktree-a")
        },
        **{name: (idle(branch(name)), False) for name in ("work", "claude-a", "fix/claude/a")},
        "logged spend": (idle(branch("work"), Cost(1)), True),
        "an agent's worktree": (idle(branch("work", worktree="/h/.codex/worktrees/1/shop")), True),
        "an agent's trailer": (credited("Co-Authored-By", "Claude <noreply@anthropic.com>"), True),
        "in another case": (credited("assisted-by", "OpenAI Codex (model: GPT-5)"), True),
        "a link to a session": (credited("Claude-Session", "a link"), True),
        "an agent as author": (idle(branch("work", commits=(commit(author="Cursor Agent <a@b>"),))), True),
        "a person of that name": (credited("Co-Authored-By", "Claude <claude@example.com>"), False),
        "an accepted suggestion": (credited("Co-Authored-By", "Copilot Autofix <a@b>"), False),
        "another trailer": (credited("Reviewed-By", "Codex"), False),
    }
)
def test_only_an_agents_branch_is_stranded(given, expected):
    assert len(findings("stranded_work", **records(given))) == expected


STRANDED = ["WARN claude/a"]
PUSHED = branch(pushed=True, remotes=("origin",))
DIRTY = {"worktree": "/w", "uncommitted": ("b.py",)}
ON_TOP = {"name": "b", "tip": "c2", "commits": (commit("c2"), commit())}


def merged(minutes):
    return [pull(state="merged", merged_at=ago(minutes))]


@table(
    {
        "an open pull request": ([idle(pulls=[pull()])], []),
        "a closed one": ([idle(pulls=[pull(state="closed")])], STRANDED),
        "one merged at its last commit": ([idle(PUSHED, pulls=merged(IDLE))], []),
        "one merged before that": ([idle(PUSHED, pulls=merged(IDLE + SECOND))], STRANDED),
        "one merged without what was never pushed": ([idle(pulls=merged(5))], STRANDED),
        "no forge to ask": ([idle(PUSHED, pulls=None)], STRANDED),
        "unpushed_work has it": ([idle(is_unpushed_work=True)], []),
        "an active branch carries it on": ([idle(), branch(state="active", **ON_TOP)], []),
        "but not its uncommitted part": ([idle(branch(**DIRTY)), branch(state="active", **ON_TOP)], STRANDED),
        "one in review carries it on": ([idle(), idle(branch(**ON_TOP), pulls=[pull()])], []),
        "one that is idle too": ([idle(), idle(branch(**ON_TOP))], STRANDED),
        "a branch that others land on": ([idle(branch("develop"), Cost(5))], []),
        "a tool's data, apart from the trunk's history": ([idle(branch(files=()))], []),
        "it may have landed": (
            [idle(branch(state="unknown", files=(), reason="shallow"))],
            ["SKIP claude/a"],
        ),
        "its tip is on the trunk either way": ([idle(branch(state="unknown", files=(), fork="c1"))], []),
        "the only copy comes first": ([idle(PUSHED), idle(branch("codex/b"))], ["WARN codex/b", *STRANDED]),
    }
)
def test_stranded_work(given, expected):
    assert said("stranded_work", **records(*given)) == expected


@table(
    {
        "not pushed": (idle(pulls=None), "1 commit to a.py; this is the only copy"),
        "pushed": (idle(PUSHED), "1 commit to a.py; its commits are on origin"),
        "pushed in part": (
            idle(branch(remotes=("origin",))),
            "1 commit to a.py; this is the only copy of its last commits",
        ),
        "pushed, with changes": (
            idle(branch(pushed=True, remotes=("origin",), **DIRTY)),
            "1 commit to a.py, and uncommitted changes to b.py in /w;"
            " its commits are on origin, but this is the only copy of the rest",
        ),
        "landed, with changes": (
            idle(branch(pushed=True, landed_as="c9", remainder=(), **DIRTY)),
            "uncommitted changes to b.py in /w; this is the only copy",
        ),
        "priced": (
            idle(cost=Cost(500_000, usd=2.5)),
            "1 commit to a.py; it cost 500,000 tokens (about $2.50 at list prices); this is the only copy",
        ),
        "unpriced": (
            idle(cost=Cost(9, unpriced_tokens=9)),
            "1 commit to a.py; it cost 9 tokens; this is the only copy",
        ),
        "no forge to ask": (
            idle(PUSHED, pulls=None),
            "1 commit to a.py; its commits are on origin; pull requests were not read",
        ),
    }
)
def test_it_says_what_is_at_stake(given, expected):
    (found,) = findings("stranded_work", **records(given))
    assert found.message == f"idle for 13 days, and not landed: {expected}"
    assert found.evidence["only_copy"] == ("only copy" in expected)


@table({"twenty": (20, [f"codex/{number}" for number in range(20)]), "twenty-one": (21, ["origin/*"])})
def test_a_heap_on_the_remote_is_one_finding_and_hides_nothing_of_this_clone(given, expected):
    remote = {"local": False, "pushed": True, "remotes": ("origin",)}
    heap = [idle(branch(f"codex/{number}", **remote)) for number in range(given)]
    found = findings("stranded_work", **records(idle(), idle(branch("paid", **remote), Cost(5)), *heap))
    assert [it.subject for it in found] == ["claude/a", "paid", *expected]


def collision(one, other, *files):
    return Collision(branch(one, state="active"), branch(other, state="active"), files)


@table(
    {
        "none": ([], []),
        "a pair": ([collision("a", "b", "x", "y")], ["a would conflict with b in x, y"]),
        "the other was worked on last": ([collision("b", "a", "x")], ["a would conflict with b in x"]),
        "one with two": (
            [collision("a", "b", "x"), collision("c", "a", "y")],
            ["a would conflict with b, c in x, y"],
        ),
        "a release's branch": ([collision("release/2.4", "a", "x")], []),
        "a bot's branch": ([collision("a", "dependabot/npm/x", "package.json")], []),
    }
)
def test_colliding_work(given, expected):
    assert [f"{it.subject} {it.message}" for it in findings("colliding_work", collisions=given)] == expected
