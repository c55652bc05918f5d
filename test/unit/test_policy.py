import pytest

from support.pack import REGISTRY
from tipstaff.errors import BadInput, InvalidPolicy, Refused
from tipstaff.formats.yaml import parse_yaml
from tipstaff.git.trees import CommitTree
from tipstaff.workspace.policy import build_policy, leaves, shipped_policy_text
from tipstaff.workspace.trust import guarded_keys


def policy(text="", **variables):
    return build_policy(shipped_policy_text(), REGISTRY, "p.yaml", text.encode(), variables)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("judgment: {}", "did you mean judgement?"),
        ("Knowledge: {}", "did you mean knowledge?"),
        ("knowledge: {candidate_max_files: 1}", "did you mean candidates_max_files?"),
        ("sources: {beads: {enable: false}}", "did you mean enabled?"),
        ("act: {allow: [stop_tasks]}", "did you mean stop_task?"),
        ("rules: {a: {clas: advisory}}", "did you mean class?"),
        ("stuck_minutes: 5", "did you mean judgement.stuck_minutes?"),
        ("act.enabled: false", "write enabled indented under `act:`"),
        ("judgement: {stuck_minutes: -1}", "must be a number from 0"),
        ("judgement: {stuck_minutes: .nan}", "must be a number"),
        ("judgement: {stuck_minutes: 2h}", "not '2h'"),
        ("judgement: {stuck_minutes: }", "not empty"),
        ("judgement: {stalled_fraction: 10}", "from 0 to 1"),
        ("knowledge: {candidates_max_files: 1.5}", "whole number"),
        ("knowledge: {candidates_max_files: true}", "whole number"),
        ("act: {redeploy_command: make deploy}", "must be a list"),
        ("sources: {forge: {branch_pattern: '('}}", "regular expression"),
        ("judgement: {act: {enabled: false}}", "unknown key judgement.act"),
        ("tipstaff.stuck-reviewing: off", "did you mean rules.tipstaff.stuck-reviewing?"),
        ("act: {enabled: }", "not empty"),
        ("act: {max_actions_per_hour: }", "not empty"),
        ("act: {allow: ''}", "must be"),
        ("act: {allow: [~]}", "not empty"),
        ("act: {allow: none}", "must be"),
        ("ACT: {enabled: false}", "did you mean act?"),
        ("budget: {session: 5}", "did you mean budgets?"),
        ("budget: 5", "did you mean budgets?"),
        ("guards: {end_loop: false}", "did you mean guard?"),
        ("price: {m: {input: 1, output: 2}}", "did you mean prices?"),
        ("act: off", "must be a mapping"),
        ("tipstaff: 2", "must be 1"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(InvalidPolicy) as raised:
        policy(f"# ours\n{text}\n")
    (problem,) = raised.value.problems
    assert problem.message.startswith("p.yaml:2: ") and message in problem.message


def test_a_validators_own_section_may_have_nearly_the_name_of_a_newer_one_of_ours():
    own = policy("budget: {bundle_kb: 200}\nguards: [a]\nprice: {currency: EUR}")
    assert (own["budget.bundle_kb"], own["guards"], own["price.currency"]) == (200, ["a"], "EUR")


def test_a_validators_own_section_may_have_the_very_name_of_a_newer_one_of_ours(repo):
    repo.policy("budgets: {bundle_kb: 200}\nguard: {paths: [a]}\nprices: {currency: EUR}")
    own = repo.context().policy
    assert (own["budgets.bundle_kb"], own["guard.paths"], own["guard.end_loops"]) == (200, ["a"], False)
    for command in ("doctor", "usage", "guard", "status"):
        repo.run(command, expect=0)


def test_every_mistake_is_named_at_once():
    with pytest.raises(InvalidPolicy) as raised:
        policy("judgment: {}\nact: {enabled: maybe}\n")
    assert [problem.line for problem in raised.value.problems] == [1, 2]


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("", "act.enabled", True),
        ("act:\n  # nothing yet", "act.enabled", True),
        ("act: {enabled: No}", "act.enabled", False),
        ("act: {allow: []}", "act.allow", []),
        ("judgement: {high_tokens: 1_000_000}", "judgement.high_tokens", 1_000_000),
        ("judgement: {stuck_minutes: '30'}", "judgement.stuck_minutes", 30),
        ("agents: {fleet: [007, no]}", "agents.fleet", ["007", "no"]),
        ("act: {allow: }", "act.allow", []),
        ("session: {enabled: false, allow: [a], actions: [a]}", "session.enabled", False),
        ("ci: {actions: {enabled: false}, apply: false}", "ci.apply", False),
        ("allow: [MIT]\nenabled: true", "allow", ["MIT"]),
        ("shop: {contact: true, max_retries_per_day: 2}", "shop.contact", True),
        ("trunk: 1.10", "trunk", "1.10"),
        ("session:\n  brief: a: b", "session.brief", "a: b"),
    ],
)
def test_a_value_takes_the_type_of_its_key(text, key, value):
    assert policy(text)[key] == value


def test_the_environment_comes_last():
    found = policy("act: {enabled: true}", MAC_JUDGEMENT_ENABLED="0", MAC_JUDGEMENT_REDEPLOY_CMD="make 'a b'")
    assert (found["act.enabled"], found["act.redeploy_command"]) == (False, ["make", "a b"])
    with pytest.raises(BadInput, match="MAC_JUDGEMENT_TOO_MANY_GATES must be"):
        policy(MAC_JUDGEMENT_TOO_MANY_GATES="many")


def test_macs_variables_are_read_as_mac_reads_them(repo, monkeypatch):
    script = repo.write("my deploy.sh", "")
    monkeypatch.setenv("MAC_JUDGEMENT_REDEPLOY_CMD", str(script))
    assert repo.context().trusted("act.redeploy_command") == [str(script)]
    with pytest.raises(BadInput, match="not '-5'"):
        policy(MAC_JUDGEMENT_INTERVAL_SECONDS="-5")


def test_the_shipped_policy_marks_exactly_the_keys_that_need_trust():
    text = shipped_policy_text().decode()
    document, lines = parse_yaml(text), text.split("\n")
    comments = {key: lines[document.line_of(key) - 1].partition("#")[2] for key, _ in leaves(document.data)}
    for source, settings in REGISTRY.settings().items():
        comments |= {f"sources.{source}.{key}": setting.help for key, setting in settings.items()}
    assert {key for key, comment in comments.items() if "trusted" in comment} == set(guarded_keys(REGISTRY))


def test_the_trunks_command_is_refused_until_it_is_trusted_from_any_branch(repo):
    repo.policy("act: {redeploy_command: [make]}")
    trunk = repo.commit()
    repo.git("switch", "--quiet", "--create", "side")
    repo.policy("act: {redeploy_command: [other]}")

    def command():
        return repo.context("act", configuration=CommitTree(repo.context().repo, trunk)).trusted(
            "act.redeploy_command"
        )

    with pytest.raises(Refused):
        command()
    repo.run("trust", expect=0)
    assert command() == ["make"]
