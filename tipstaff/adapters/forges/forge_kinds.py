"""Each kind of forge: its hosts, and the variables that name its address and hold its tokens."""

from msgspec import Struct


class ForgeKind(Struct, frozen=True, kw_only=True):
    name: str
    hosts: tuple[str, ...] = ()
    """Its makers' own. One that starts with a dot stands for every host below it."""
    host_words: tuple[str, ...] = ()
    """Parts of a host's name that suggest this kind."""
    address_variables: tuple[str, ...] = ()
    token_variables: tuple[str, ...] = ()
    server_token_variables: tuple[str, ...] = ()
    """For a server that is not its makers'."""
    api_path: str = ""
    depth: int | None = None
    """How many folders a repository's path has; those before them belong to the site. None is any number."""

    def owns(self, host: str) -> bool:
        return any(host.endswith(it) if it[0] == "." else host == it for it in self.hosts)


GITHUB = ForgeKind(
    name="github",
    hosts=("github.com", ".ghe.com"),
    host_words=("github.",),
    address_variables=("GH_HOST", "GITHUB_SERVER_URL", "GITHUB_API_URL"),
    token_variables=("GH_TOKEN", "GITHUB_TOKEN"),
    server_token_variables=("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    api_path="/api/v3",
    depth=2,
)
GITEA = ForgeKind(
    name="gitea",
    host_words=("gitea", "forgejo", "codeberg.org"),
    address_variables=("GITEA_URL", "GITEA_SERVER_URL", "GITEA_HOST", "FORGEJO_URL"),
    token_variables=("GITEA_TOKEN", "FORGEJO_TOKEN"),
    api_path="/api/v1",
    depth=2,
)

OTHER_HOSTS = (
    "gitlab.com",
    "bitbucket.org",
    "azure.com",
    "visualstudio.com",
    "sr.ht",
    "googlesource.com",
    "amazonaws.com",
    "huggingface.co",
    "sourceforge.net",
    "launchpad.net",
    "kernel.org",
    "heroku.com",
    "gitee.com",
)
"""Of kinds that are not read, so that no token is offered to them."""
