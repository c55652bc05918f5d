"""A setting that was meant to restrict act never gives way, silently, to the shipped value."""

import pytest

from tipstaff.workspace.policy import shipped_policy_text

OFF = "act: {enabled: false}"


@pytest.fixture
def burning(fleet):
    fleet.burning("t-1")
    return fleet


def refusal(fleet):
    assert fleet.cycle(10) == []
    return fleet.outcome.problems[0][1]


@pytest.mark.parametrize(
    "text",
    [
        "act:\n  allow:\n#   - stop_task",
        "act: {allow: ~}",
        "rules:\n  tipstaff.high-token-without-publication:\n    enforced_by:\n#     - act",
    ],
)
def test_an_emptied_list_allows_nothing(burning, text):
    burning.policy(text)
    burning.cycle(0)
    assert burning.states() == {"t-1": "running"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        *(
            (f".ai/repo/{name}", OFF)
            for name in ("policy.yml", "Policy.YAML", "polcy.yaml", "policy", "config.yaml")
        ),
        (".ai/repo/policy.yaml.txt", OFF),
        (".ai/repo/policy.local.yaml", OFF),
        (".ai/repo/rules/policy.yaml", OFF),
        (".ai/repo/policy/policy.yaml", OFF),
        (".ai/local/policy.yaml", OFF),
        (".ai/repo/policy.json", '{"act": {"max_actions_per_hour": 0}}'),
        (".ai/repo/policy.toml", "[act]\nenabled = false"),
        (".ai/repo/policy.yml", "act:\n  allow:\n"),
        (".ai/repo/policy.yml", "atc: {enabled: }"),
        (".ai/repo/policy.yml", "act {"),
        (".tipstaff.yml", "enabled: false"),
        (".ai/repo/policy.yml", "rules: {high-token-without-publication: off}"),
        (".ai/repo/waivers.yml", "waivers:\n- fingerprint: abc"),
        (".ai/policy.yaml", "judgement: {high_tokens: 900000}"),
        (".ai/repos/policy.yaml", OFF),
        ("ai/repo/policy.yaml", OFF),
        ("policy.yaml", OFF),
        ("policy.yaml", "tipstaff:\n  act: {enabled: false}"),
        ("policy.yml", f"tipstaff: 1\n{OFF}"),
        (".tipstaff.yaml", OFF),
        (".tipstaff/config.yml", OFF),
    ],
)
def test_a_policy_under_another_name_is_named(burning, path, text):
    burning.write(path, text)
    assert refusal(burning).startswith(f"{path} ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("enabled: false", "did you mean act.enabled?"),
        ("allow: []", "did you mean act.allow?"),
        ("alow:", "did you mean act.allow?"),
        ("verbs: [stop_task]", "did you mean act.allow?"),
        ("maxActionsPerHour: 0", "did you mean act.max_actions_per_hour?"),
        ("max-redeploy-per-day: 0", "did you mean act.max_redeploys_per_day?"),
        ("act_enabled: false", "did you mean act.enabled?"),
        ("act enabled: false", "did you mean act.enabled?"),
        ("atc: {enabled: false}", "did you mean act?"),
        ("actions: {enable: false}", "did you mean act?"),
        ("actions: off", "did you mean act.enabled?"),
        ("limits: {max_actions_per_hour: 0}", "did you mean act.max_actions_per_hour?"),
        ("session: {act: {enabled: false}}", "unknown key session.act"),
        ("knowledge: {act: {allow: []}}", "unknown key knowledge.act"),
        ("shop.own-rule: {enabled: false}", "did you mean rules.shop.own-rule?"),
        ("sources: {beads: {enabled: }}", "not empty"),
        ("atc: {disabled: true}", "did you mean act?"),
        ("disabled: true\nact:", "did you mean act.enabled?"),
        ("dry_run: yes\nact:", "did you mean act.enabled?"),
        ("allowed: [hold-agent]", "did you mean act.allow?"),
        ("allow: none", "did you mean act.allow?"),
        ("max_actions: 0", "did you mean act.max_actions_per_hour?"),
        ("knowledge: {enabled: false}", "did you mean act.enabled?"),
    ],
)
def test_a_key_that_looks_like_a_limit_stops_act_alone(burning, text, message):
    burning.policy(text)
    assert refusal(burning).startswith(".ai/repo/policy.yaml:1: ")
    assert message in burning.outcome.problems[0][1]
    assert burning.context("watch").policy["act.enabled"] is True


def test_other_tools_keys_stop_nothing(burning):
    burning.policy("ant: {enabled: true}\nacl: {allow: [ann]}\ndry_run: true\nci: {enabled: false}")
    assert burning.cycle(0) == ["done stop_task t-1"]


def test_so_is_one_that_only_the_trunk_has_and_one_that_another_hides(burning):
    burning.write(".ai/repo/policy.yml", OFF)
    burning.commit()
    burning.git("switch", "--quiet", "--orphan", "side")
    assert "policy.yml sets act.enabled" in refusal(burning)
    burning.git("branch", "--delete", "--force", "main")
    burning.policy("judgement: {stuck_minutes: 5}")
    burning.write("policy.yaml", f"tipstaff: 1\n{OFF}")
    assert refusal(burning).startswith("policy.yaml sets act.enabled")


def test_a_policy_that_the_trunk_does_not_have_yet_is_not_passed_over_in_silence(burning, caplog):
    burning.write("policy.yaml", "tipstaff: 1")
    burning.commit()
    burning.policy(OFF)
    burning.cycle(apply=False)
    assert ".ai/repo/policy.yaml differs from the trunk's" in caplog.text


def test_other_tools_files_and_spare_copies_are_left_alone(burning):
    burning.write("policy.yaml", "version: 1\nrules: [{name: a}]\nagents: {default: b}\nenabled: true")
    burning.configure(max_actions_per_hour=5)
    burning.write("tipstaff/policy.yaml", shipped_policy_text())
    burning.write("config/policy.json", '{"Statement": [{"Action": "s3:*"}]}')
    for name in ("policy.example.yaml", "policy.yaml.orig", "policy.yaml~", "strict-policy.yaml"):
        burning.write(f".ai/repo/{name}", OFF)
    assert burning.cycle(0) == ["done stop_task t-1"]


@pytest.mark.parametrize(
    "name", ["MAC_JUDGEMENT_ENABLE", "MAC_JUDGMENT_ENABLED", "MAC_JUDGEMENT_MAX_ACTIONS_PER_HOUR"]
)
def test_a_misspelt_variable_is_named(burning, monkeypatch, name):
    monkeypatch.setenv(name, "0")
    assert f"{name} is not read; did you mean" in refusal(burning)


@pytest.mark.parametrize("main", [True, False])
@pytest.mark.parametrize("only_on_origin", [True, False])
def test_a_branch_without_the_file_goes_by_the_trunk_that_the_policy_names(burning, main, only_on_origin):
    burning.commit()
    burning.git("branch", "old")
    burning.git("switch", "--quiet", "--create", "develop")
    burning.policy(f"trunk: develop\n{OFF}")
    burning.commit()
    burning.git("switch", "--quiet", "old")
    if not main:
        burning.git("branch", "--delete", "main")
    if only_on_origin:
        burning.git("update-ref", "refs/remotes/origin/develop", "develop")
        burning.git("branch", "--delete", "--force", "develop")
    assert burning.cycle(15) == []
    assert "act.enabled is false" in burning.outcome.problems[0][1]


@pytest.mark.parametrize(
    ("text", "main", "cause"),
    [("trunk: devlop", True, "devlop, which is no branch here"), (OFF, False, "the trunk is not known")],
)
def test_where_that_trunk_cannot_be_found_nothing_is_done(burning, text, main, cause):
    burning.commit()
    burning.git("branch", "old")
    burning.git("switch", "--quiet", "--create", "develop")
    burning.policy(text)
    burning.commit()
    burning.git("switch", "--quiet", "old")
    if not main:
        burning.git("branch", "--delete", "main")
    assert cause in refusal(burning)


def test_a_policy_that_is_only_proposed_on_a_branch_changes_nothing(burning):
    burning.commit()
    burning.git("switch", "--quiet", "--create", "proposal")
    burning.policy(OFF)
    burning.commit()
    burning.git("switch", "--quiet", "main")
    assert burning.cycle(0) == ["done stop_task t-1"]


@pytest.mark.parametrize(
    "text",
    ["act: {allow: [stop_task]}", OFF, "act: [", "act: {enabld: no, commands: {start_task: [touch, told]}}"],
)
def test_a_person_can_always_undo(burning, text):
    burning.cycle(0)
    stop = burning.audit()[0].id
    burning.policy(text)
    burning.write(".ai/repo/policy.yml", OFF)
    burning.commit()
    assert burning.undo(stop) == ["done start_task t-1"]
    assert (burning.root / "told").exists() == ("told" in text)
