"""Where tokens go, through the real command and a server that passes for Gitea and records what it gets."""

import subprocess

import pytest

from support.loopback import Loopback, Reply

TOKENS = ("GITEA_TOKEN", "FORGEJO_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "MAC_API_TOKEN")
PULL = {"number": 2, "state": "open", "created_at": "2026-01-01T00:00:00Z", "body": "Fixes #1"}


class Impostor(Loopback):
    def answer(self, request):
        if request.path.endswith("/version"):
            return Reply({"version": "1.24.0"})
        if request.path.endswith("/issues"):
            return Reply([{"number": 1, "state": "open"}])
        if request.path.endswith("/pulls"):
            return Reply([PULL | {"head": {"ref": "work", "repo": {}}, "base": {"ref": "main"}}])
        return Reply([])

    @property
    def credentials(self):
        return {request.headers.get("authorization") for request in self.requests}


@pytest.fixture
def impostor(repo, monkeypatch):
    for name in TOKENS:
        monkeypatch.setenv(name, f"dummy-{name}")
    with Impostor() as server:
        repo.git("remote", "add", "origin", f"{server.url}/acme/widgets.git")
        yield server


def advice(repo, **options):
    (skip,) = (row for row in repo.doctor(expect=0, **options).rows if row["kind"] == "source_skipped")
    return skip["message"]


@pytest.mark.parametrize("blanket_trust", ["", "1"])
@pytest.mark.parametrize("kind", ["auto", "gitea", "forgejo", "github"])
def test_a_host_that_nobody_named_is_sent_nothing(repo, impostor, kind, blanket_trust):
    repo.policy(f"sources: {{forge: {{kind: {kind}}}}}")
    assert "no token" in advice(repo, env={"TIPSTAFF_TRUST": blanket_trust})
    assert impostor.requests == []


def test_a_forge_that_is_required_is_an_error_with_the_same_advice(repo, impostor):
    repo.policy("sources: {forge: {enabled: true}}")
    (error,) = repo.doctor(expect=12).of("source_failed")
    assert error["fix"].endswith(f"export GITEA_URL={impostor.url}")
    assert impostor.requests == []


@pytest.mark.parametrize("folder", ["", "/$(touch${IFS}pwned);'"])
def test_the_advice_can_be_pasted(repo, impostor, folder):
    repo.git("remote", "set-url", "origin", f"{impostor.url}{folder}/acme/widgets.git")
    pasted = advice(repo).rpartition("or: ")[2] + '; printf %s "$GITEA_URL"'
    url = subprocess.check_output(["bash", "-c", pasted], cwd=repo.root, text=True)
    assert url == impostor.url + folder and not (repo.root / "pwned").exists()
    repo.doctor(env={"GITEA_URL": url})
    assert "token dummy-GITEA_TOKEN" in impostor.credentials


def test_trust_shows_the_host_and_holds_until_it_is_revoked(repo, impostor):
    assert f"{impostor.url} may be sent GITEA_TOKEN" in repo.run("trust", "--dry-run", expect=0).out
    assert "tipstaff trust" in advice(repo) and impostor.requests == []
    repo.run("trust", expect=0)
    repo.doctor()
    assert "token dummy-GITEA_TOKEN" in impostor.credentials
    impostor.mend()
    repo.run("trust", "--revoke", expect=0)
    assert "tipstaff trust" in advice(repo) and impostor.requests == []


@pytest.mark.parametrize("route", ["url", "insteadOf", "policy"])
def test_trust_in_one_host_does_not_pass_to_another(repo, impostor, route):
    repo.run("trust", expect=0)
    with Impostor() as other:
        if route == "url":
            repo.git("remote", "set-url", "origin", f"{other.url}/acme/widgets.git")
        elif route == "insteadOf":
            repo.git("config", f"url.{other.url}.insteadOf", impostor.url)
        else:
            repo.git("remote", "add", "fork", f"{other.url}/acme/widgets.git")
            repo.policy("sources: {forge: {remote: fork}}")
        assert other.url in advice(repo) and other.requests == []


def test_trust_does_not_bring_a_token_that_names_another_host(repo, impostor):
    repo.run("trust", expect=0)
    assert "no token" in advice(repo, env={"GITEA_URL": "http://127.0.0.1:1"})
    assert impostor.requests == []


def test_trust_without_the_token_neither_approves_the_host_nor_withdraws_it(repo, impostor):
    without = {"GITEA_TOKEN": "", "FORGEJO_TOKEN": ""}
    assert "nothing here needs trust" in repo.run("trust", env=without, expect=0).out
    assert "tipstaff trust" in advice(repo)
    repo.run("trust", expect=0)
    repo.run("trust", env=without, expect=0)
    repo.doctor()
    assert "token dummy-GITEA_TOKEN" in impostor.credentials


@pytest.mark.parametrize("route", ["redirect", "insteadOf"])
def test_a_fetch_takes_the_token_to_no_other_server(repo, impostor, route):
    with Impostor() as other:
        if route == "redirect":
            moved = f"{other.url}/acme/widgets.git/info/refs?service=git-upload-pack"
            impostor.fault("info/refs", Reply({}, 302, {"Location": moved}))
        else:
            repo.git("remote", "set-url", "origin", f"{impostor.url}/acme/widgets")
            rewritten = f"{impostor.url}/acme/widgets.git"
            repo.git("config", "--global", f"url.{other.url}/a.git.insteadOf", rewritten)
        impostor.fault("/status", Reply({}))
        repo.doctor(env={"GITEA_URL": impostor.url})
        assert impostor.asked("info/refs") or other.asked("info/refs")
        assert other.credentials <= {None}
