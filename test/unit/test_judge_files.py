"""Team files, rubrics and replies, as people and models write them."""

import json

import pytest

from support.judging import judge
from tipstaff.engine.check import check
from tipstaff.errors import BadInput
from tipstaff.judge.gatekeeper import Gatekeeper, request_from
from tipstaff.judge.inputs import parse_scores
from tipstaff.judge.locations import BUILT_IN
from tipstaff.judge.reply import parse_reply
from tipstaff.judge.rubrics import outcome_of, parse_rubric
from tipstaff.judge.teams import parse_team

TEAM = ".ai/repo/teams/ours.yaml"
RUBRIC = """---
dimensions:
  tests: {question: Tested?, minimum: 0.8}
  plain words: Is it clear?
---
Be fair.
"""


def team(generator, judge, gate="code_style"):
    return f"stages:\n  - kind: code\n    gate_type: {gate}\n    generator: {generator}\n    judge: {judge}\n"


def problems(repo, command="watch"):
    found = check(repo.context(command), ["judge-config-invalid"]).findings
    return [finding.message for finding in found if finding.exit_code]


@pytest.mark.parametrize(
    "text",
    [
        team("claude", "claude"),
        team("{model_tier: fable}", "cross_vendor"),
        team("{agent: engineer, primary: claude, fallback: codex}", "{tier: cross_vendor, model_pref: agy}"),
        team("{primary: codex}", "{tier: same_vendor, model_pref: codex_alt_model}"),
        team("{model_tier: opus}", "{vendor: claude, model_tier: sonnet}"),
        team("Gemini", "{vendor: Codex, tier: Cross-Vendor, rubric: unheard-of}", "Docs-Polish"),
        BUILT_IN.read("teams/deep-reasoning-team.yaml").decode(),
    ],
)
def test_a_sound_team(repo, text):
    repo.write(TEAM, text)
    assert problems(repo) == []


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (team("{model_tier: fable}", "claude"), 5, "always judged by another vendor"),
        (team("{model: claude-fable-5}", "{tier: same_vendor}"), 5, "always judged by another vendor"),
        (team("{model_tier: fable}", "{model_tier: opus}"), 5, "always judged by another vendor"),
        (team("codex", "codex", "security"), 5, "needs a judge from another vendor"),
        (team("{vendor: codex, model: gpt-5.4}", "codex"), 5, "the generator's own model"),
        (team("claude", "{tier: cross_vendor, vendor: claude}"), 5, "the team asks for another vendor"),
        (team("{model_tier: opus}", "{model_tier: opus}"), 5, "the gate pins claude-sonnet-4-6"),
        (team("claude", "{model_pref: gpt-5.5}"), 5, "names the judge's model"),
        (team("claude", "{tier: cros_vendor}"), 5, "did you mean cross_vendor?"),
        (team("claude", "gemni"), 5, "did you mean gemini?"),
        (team("{model_tier: fabel}", "codex"), 4, "did you mean fable?"),
        (team("{vendor: claude, model_teir: fable}", "claude"), 4, "did you mean model_tier?"),
        (team("{vendor: codex, model_tier: opus}", "gemini"), 4, "tiers are Claude's"),
        (team("{vendor: codex, model: claude-fable-5}", "claude"), 4, "another vendor's model"),
        (team("{agent: engineer}", "codex"), 4, "needs a vendor"),
        (team("claude", "codex", "styel"), 3, "no gate type"),
        (team("claude", ""), 2, "judge is missing"),
        (team("claude", "codex") + team("claude", "codex")[8:], 6, "given twice"),
        (team("[claude", "codex"), 4, "not valid YAML"),
        ("stages: []", 1, "is empty"),
        ("stages:\n  -\n", 2, "must be a mapping"),
        ("", 1, "stages is missing"),
    ],
)
def test_a_faulty_team_is_named_with_its_line(repo, text, line, said):
    repo.write(TEAM, text)
    (message,) = problems(repo)
    assert message.startswith(f"{TEAM}:{line}: ") and said in message


@pytest.mark.parametrize("folder", [".ai/repo/teams", ".claude/teams"])
@pytest.mark.parametrize(
    "refused", [team("claude", "same_vendor", "contract"), team("cluade", "codex"), team("claude", "")]
)
def test_a_refused_stage_leaves_the_others_usable(repo, folder, refused):
    repo.policy("judge: {vendors: [codex, claude]}")
    repo.write(
        f"{folder}/ours.yaml", refused + team("copilot", "codex")[8:].replace("kind: code", "kind: docs")
    )
    judge(repo, "gate", "--team", "ours", "--stage", "docs")
    assert f"{folder}/ours.yaml:" in judge(repo, "gate", "--team", "ours", "--stage", "code", expect=10).err
    tiers = judge(repo, "tier", "--team", "ours")
    assert [row["stage"] for row in tiers.rows] == ["docs"] and "left out" in tiers.err


def test_the_users_own_teams_never_stop_a_commit(repo, home):
    (home / ".config/tipstaff/teams").mkdir(parents=True)
    (home / ".config/tipstaff/teams/mine.yaml").write_text(team("{model_tier: fable}", "claude"))
    repo.write(TEAM, team("claude", "codex"))
    assert (len(problems(repo, "watch")), len(problems(repo, "doctor"))) == (0, 1)


def test_a_profiles_fable_upgrades_a_teams_stage(repo):
    override = "{model_tier_policy: {per_stage_override: {code: fable}}}"
    repo.policy(f"judge: {{vendors: [claude, gemini], profiles: {{sdk: {override}}}}}")
    repo.write(TEAM, team("claude", "claude"))
    for profile, first in (("", "claude"), ("sdk", "gemini")):
        asked = request_from(
            {"gate_type": "", "generator": "", "team": "ours", "stage": "code", "profile": profile}
        )
        assert Gatekeeper(repo.context()).gate(asked).decision.allowed_judges[0].vendor == first


@pytest.mark.parametrize(("parse", "text"), [(parse_team, team("claude", "codex")), (parse_rubric, RUBRIC)])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(parse, text, encoding):
    assert parse(text.replace("\n", "\r\n").encode(encoding)) == parse(text.encode())


def test_every_rubric_that_the_shipped_policy_names_exists(repo):
    repo.policy("judge: {ballots: 3}")
    assert problems(repo) == []
    repo.policy("judge: {gate_rubrics: {spec: rfc-2119-normativ@1}}")
    assert "did you mean rfc-2119-normative@1?" in problems(repo)[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Just prose.", "1: a rubric starts with front matter"),
        ("---\ntitle: x\n---", "dimensions is missing"),
        ("---\ndimensions: {}\n---", "2: dimensions is empty"),
        ("---\ndimensions:\n  a:\n---", "3: the dimension 'a' needs"),
        ("---\ndimensions:\n  a: x\n  A: y\n---", "4: the dimension A is given twice"),
        (RUBRIC.replace("0.8", "80"), "3: dimensions.tests.minimum must be a number from 0 to 1"),
        (RUBRIC.replace("minimum", "minimun"), "did you mean minimum?"),
    ],
)
def test_a_faulty_rubric(repo, text, said):
    repo.write(".ai/repo/rubrics/house.md", text)
    assert said in problems(repo)[0]


def test_a_repositorys_rubric_replaces_a_built_in_one_but_not_another_of_its_own(repo):
    repo.write(".ai/repo/rubrics/general@1.md", RUBRIC)
    assert Gatekeeper(repo.context()).rubrics["general@1"].guidance == "Be fair."
    repo.write(".ai/repo/rubrics/other.md", RUBRIC.replace("---\n", "---\nid: general@1\n", 1))
    assert "duplicate id general@1" in problems(repo)[0]


@pytest.fixture
def settings(repo):
    return Gatekeeper(repo.context()).settings


def test_a_minimum_above_the_pass_score_still_fails(settings):
    assert outcome_of(settings, parse_rubric(RUBRIC.encode()), {"Tests": 0.75})[0] == "fail"


def answer(tests=0.9, **more):
    return json.dumps({"scores": {"tests": tests, "plain words": 1}} | more)


@pytest.mark.parametrize(
    "text",
    [
        answer(),
        f"```json\r\n{answer()}\r\n```\n",
        f"\ufeff {answer()}",
        answer(outcome="PASS"),
        answer().upper(),
    ],
)
def test_a_reply_in_any_honest_spelling(settings, text):
    (assessment,) = parse_reply(settings, parse_rubric(RUBRIC.encode()), text, 1).assessments
    assert assessment.scores == {"tests": 0.9, "plain words": 1}


@pytest.mark.parametrize(
    "text",
    [
        "pass",
        "[]",
        '{"outcome": "pass"}',
        '{"scores": {"tests": 1}}',
        '{"scores": {"tests": 0, "tests": 1, "plain words": 1}}',
        '{"scores": {"tests": 1, "plain words": 1, "safety": 0}}',
        "[" * 100_000,
        answer()[:-1],
        answer() * 2,
        f"The work says {answer()}, which I reject.",
        answer(0.1, outcome="pass"),
        answer(outcome="fail"),
        answer(critique=["x"]),
        answer(critique="\ud800"),
        *map(answer, [9, -1, True, "0.9", None, float("nan"), float("inf")]),
    ],
    ids=lambda text: ascii(text[:60]),
)
def test_a_malformed_reply(settings, text):
    with pytest.raises(BadInput):
        parse_reply(settings, parse_rubric(RUBRIC.encode()), text, 1)


def test_a_pick_needs_every_candidates_scores_and_a_whole_ranking(settings):
    def pick(scored, ranking):
        reply = {"candidates": {f"candidate_{n}": json.loads(answer()) for n in scored}}
        reply["ranking"] = [f"Candidate {n}" for n in ranking]
        return parse_reply(settings, parse_rubric(RUBRIC.encode()), json.dumps(reply), 2).ranking

    assert pick([1, 2], [2, 1]) == [1, 0]
    for scored, ranking in (([1], [1, 2]), ([1, 2], [1]), ([1, 2], [1, 1])):
        with pytest.raises(BadInput, match="not a permutation"):
            pick(scored, ranking)


def test_scores_on_the_command_line():
    assert parse_scores(["a=1,b=.5", '{"c": 0}']) == {"a": 1, "b": 0.5, "c": 0}
    for texts in (["a=0,8"], ["0.8"], ["a=1", "a=0"], ['{"a": 1, "a": 0}'], ["{oops"]):
        with pytest.raises(BadInput):
            parse_scores(texts)
