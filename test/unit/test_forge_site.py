"""Which forge a remote is on, and which token it gets. Nothing here opens a connection."""

import shutil

import pytest

from tipstaff.adapters.forges.remote import parse_remote, through_ssh_alias
from tipstaff.adapters.forges.site import find_site


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    """Writes a program into the only folder on PATH, so that the user's own gh and ssh are not run."""
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return write


@pytest.fixture
def site(monkeypatch):
    def find(url, variables="", kind="auto"):
        for pair in variables.split():
            monkeypatch.setenv(*pair.split("="))
        return find_site(parse_remote(url), kind, chosen=False, gh_seconds=60)

    return find


@pytest.mark.parametrize(
    ("url", "web"),
    [
        ("https://github.com/acme/widgets", "https://github.com"),
        ("https://user:pw@GitHub.com/acme/widgets.git/", "https://github.com"),
        ("git@github.com:acme/widgets.git", "https://github.com"),
        ("ssh://git@ssh.github.com:443/acme/widgets.git", "https://github.com"),
        ("git://github.com/acme/widgets", "https://github.com"),
        ("ssh://git@git.test:2222/acme/widgets.git", "https://git.test"),
        ("http://git.test:3000/forge/acme/widgets.git", "http://git.test:3000/forge"),
        ("http://[::1]:3000/acme/widgets.git", "http://[::1]:3000"),
    ],
)
def test_a_remote_is_read_in_every_spelling(url, web):
    remote = parse_remote(url).at_depth(2)
    assert (remote.site.url, remote.repository) == (web, "acme/widgets")


def test_a_path_keeps_its_depth_until_the_make_of_forge_is_known():
    remote = parse_remote("https://git.test/group/team/widgets.git").at_depth(None)
    assert (remote.site.url, remote.repository) == ("https://git.test", "group/team/widgets")


@pytest.mark.parametrize(
    "url",
    [
        "../widgets",
        "/srv/acme/widgets.git",
        "file:///srv/acme/widgets",
        r"C:\acme\widgets",
        "ext::program acme/widgets",
        "https://git.test/widgets",
        "https://git.test/acme/..",
        "https://git.test:port/acme/widgets",
    ],
)
def test_a_remote_that_names_no_hosted_repository_is_no_forge(url):
    assert parse_remote(url) is None


@pytest.mark.parametrize(
    ("host", "variables", "api"),
    [
        ("github.com", "GH_TOKEN=right GITHUB_TOKEN=b", "https://api.github.com"),
        ("github.com", "GH_TOKEN= GITHUB_TOKEN=right", "https://api.github.com"),
        ("acme.ghe.com", "GH_HOST=acme.ghe.com GH_TOKEN=right", "https://api.acme.ghe.com"),
        ("ghe.test", "GH_HOST=ghe.test GH_TOKEN=right", "https://ghe.test/api/v3"),
        ("ghe.test", "GH_HOST=ghe.test GH_TOKEN=a GH_ENTERPRISE_TOKEN=right", "https://ghe.test/api/v3"),
        ("ghe.test", "GITHUB_SERVER_URL=https://ghe.test GITHUB_TOKEN=right", "https://ghe.test/api/v3"),
        ("git.test", "GITEA_URL=git.test GITEA_TOKEN=right GH_TOKEN=b", "https://git.test/api/v1"),
        ("git.test", "GITEA_URL=http://git.test:30/x/ FORGEJO_TOKEN=right", "http://git.test:30/x/api/v1"),
        (
            "git.test",
            "GITHUB_SERVER_URL=https://git.test GITHUB_API_URL=https://git.test/api/v1 GITHUB_TOKEN=right",
            "https://git.test/api/v1",
        ),
    ],
)
def test_a_host_gets_its_own_token(site, host, variables, api):
    found = site(f"git@{host}:acme/widgets.git", variables)
    assert (found.api.url, found.token.secret) == (api, "right")


@pytest.mark.parametrize("kind", ["auto", "github", "gitea"])
@pytest.mark.parametrize(
    ("host", "variables"),
    [
        ("git.test", "GH_TOKEN=a GITHUB_TOKEN=a GH_ENTERPRISE_TOKEN=a"),
        ("github.com.git.test", "GH_TOKEN=a"),
        ("github.com@git.test", "GH_TOKEN=a"),
        ("other.ghe.com", "GH_TOKEN=a"),
        ("git.test", "GH_HOST=ghe.test GH_ENTERPRISE_TOKEN=a"),
        ("ghe.test:8443", "GH_HOST=ghe.test GH_ENTERPRISE_TOKEN=a"),
        ("github.com", "GITEA_TOKEN=a GH_ENTERPRISE_TOKEN=a"),
        ("github.com", "GITHUB_SERVER_URL=https://ghe.test GITHUB_TOKEN=a"),
        ("git.test", "GITEA_URL=https://mine.test GITEA_TOKEN=a"),
        ("git.test", "GITEA_TOKEN=a FORGEJO_TOKEN=a"),
        ("gitea.test", "GITEA_TOKEN=a"),
        ("git.test", "GITEA_URL=ftp://git.test GITEA_TOKEN=a"),
        ("git.test:8443", "GITEA_URL=https://git.test GITEA_TOKEN=a"),
        ("git.test", "GITEA_URL=https://git.test FORGEJO_URL=https://mine.test FORGEJO_TOKEN=a"),
        ("git.test", "GITHUB_SERVER_URL=https://git.test GITEA_TOKEN=a"),
        ("git.test", "GITHUB_SERVER_URL=mine.test GITHUB_API_URL=mine.test/api/v1 GITEA_TOKEN=a GH_TOKEN=a"),
    ],
)
def test_a_token_for_another_host_is_not_used(site, host, variables, kind):
    assert site(f"https://{host}/acme/widgets", variables, kind).token is None


@pytest.mark.parametrize(
    "variables", ["GITEA_URL=https://git.test GITEA_TOKEN=a", "GH_HOST=git.test GH_TOKEN=a"]
)
def test_a_token_for_an_https_site_is_not_sent_in_the_clear(site, variables):
    found = site("http://git.test/acme/widgets", variables)
    assert found.token and found.api.url.startswith("https://git.test/")


@pytest.mark.parametrize("variables", ["GITEA_URL={} GITEA_TOKEN=a", "GH_HOST={} GH_TOKEN=a"])
def test_nor_is_it_on_a_port_of_its_own(site, variables):
    found = site("http://git.test:3000/acme/widgets", variables.format("https://git.test:3000"))
    assert found.token and found.web.url == "https://git.test:3000"


def test_a_site_that_only_its_api_names_is_not_fetched_from_in_the_clear(site):
    found = site("http://ghe.test/acme/widgets", "GITHUB_API_URL=https://ghe.test/api/v3 GH_TOKEN=a")
    assert found.token and found.web.url == "https://ghe.test"


@pytest.mark.parametrize("host", ["ghe.test", "ghe.test:8443", "acme.ghe.com"])
def test_ghs_token_is_not_sent_in_the_clear(site, program, host):
    program("gh", "echo stored")
    found = site(f"http://{host}/acme/widgets")
    assert (found.token.secret, found.web.url, found.api.scheme) == ("stored", f"https://{host}", "https")


def test_a_trusted_url_does_not_get_the_token_of_the_host_in_gh_host(monkeypatch):
    monkeypatch.setenv("GH_HOST", "acme.ghe.com")
    monkeypatch.setenv("GH_TOKEN", "a")
    assert find_site(parse_remote("https://git.test/a/b"), "github", chosen=True, gh_seconds=60).token is None


def test_two_servers_each_get_their_own_token(site):
    both = "GITEA_URL=https://one.test GITEA_TOKEN=1 FORGEJO_URL=https://two.test FORGEJO_TOKEN=2"
    assert [site(f"git@{host}.test:a/b", both).token.secret for host in ("one", "two")] == ["1", "2"]


def test_other_makes_of_forge_are_left_alone(site):
    assert site("git@gitlab.com:acme/widgets.git", "GITEA_TOKEN=a") is None


def test_gh_is_asked_for_this_host_and_cannot_echo_another_hosts_token(site, program):
    program("gh", '[ "$*" = "auth token --hostname ghe.test" ] && echo "${GH_ENTERPRISE_TOKEN:-stored}"')
    assert site("git@ghe.test:acme/widgets", "GH_ENTERPRISE_TOKEN=other").token.secret == "stored"
    assert site("git@github.com:acme/widgets").token is None


@pytest.mark.parametrize(
    ("alias", "real", "web"),
    [
        ("github-work", "github.com", "https://github.com"),
        ("github.com-work", "ssh.github.com", "https://github.com"),
        ("forge", "git.test", "https://git.test"),
        ("github.git.test", "bastion.test", "https://github.git.test"),
    ],
)
def test_an_ssh_alias_leads_to_the_real_host(program, alias, real, web):
    program("ssh", f'[ "$*" = "-G -- {alias}" ] && printf "user git\\nhostname {real}\\n"')
    assert through_ssh_alias(parse_remote(f"git@{alias}:acme/widgets"), 60).site.url == web
