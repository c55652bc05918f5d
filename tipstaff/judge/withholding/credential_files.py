"""Tells the files that exist to hold keys or credentials, by name or by content. Pure."""

import re

_BY_NAME = re.compile(
    r"""(?ix) (^|/) (
        (id|ssh_host)_(rsa|dsa|ecdsa|ed25519)[^/]* | [^/]+_(rsa|dsa|ecdsa|ed25519)
      | \.env([._-][^/]+)? | [^/]+\.env | \.dev\.vars
      | [._]netrc | \.(pgpass|git-credentials|htpasswd|pypirc|dockercfg|vault-token|vault_pass|s3cfg|boto)
      | \.my\.cnf | \.docker/config\.json | \.kube/config | [^/]*kubeconfig(\.ya?ml)? | \.codex/auth\.json
      | \.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|properties|csv|txt))?
      | client_secret[^/]*\.json
      | \.?secrets/[\w-]+(\.txt)?
      | [^/]+\.(key|pem|p8|p12|pfx|jks|keystore|ppk|kdbx|keytab|tfstate|tfstate\.backup)
    )$"""
)
_ONE_VALUE = re.compile(r"(?i)(^|[/._-])(password|passwd|secret|token|api[_-]?key)(\.txt)?$")
_SAMPLE = re.compile(
    r"""(?ix) [./_-](example|sample|template|tmpl|tpl|dist|defaults|schema)(\.(json|ya?ml|toml|ini|env|txt))?$
    | (^|/)(example|sample|template)\.env$"""
)
_ORDINARY = re.compile(
    r"""(?ix) (^|/)readme[^/]*$ | (^|/)\.github/workflows/
    | \.(pub|md|rst|html|[cm]?[jt]sx?|py|rb|go|rs|java|kt|php|sh|c|h|cc|cpp|cs)$"""
)
_KEY_FILE = re.compile(
    r"""(?x) \A\W{0,20}(-{4,5}\ ?BEGIN\ [A-Z0-9 ]*PRIVATE\ KEY|PuTTY-User-Key-File-\d)
    | \A\s*\{(?=[^{}]*"type":\s*"service_account")(?=[^{}]*"private_key":\s*"-----BEGIN[^"]{100})"""
)
_PUBLIC_BLOCK = re.compile(r"-----BEGIN [A-Z0-9 ]*(CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL)")


def is_sample(path: str) -> bool:
    """Returns whether the file shows what a real one would hold, as `.env.example` does."""
    return bool(_SAMPLE.search(path))


def is_credential_file(path: str, text: str) -> bool:
    """Returns whether the whole file must be withheld. Any other file loses only its secret values."""
    if _KEY_FILE.match(text) or (_ONE_VALUE.search(path) and len(text.split(maxsplit=1)) == 1):
        return True
    if not _BY_NAME.search(path) or _ORDINARY.search(path) or is_sample(path):
        return False
    is_public = _PUBLIC_BLOCK.search(text) and "PRIVATE KEY" not in text
    return not (is_public and path.lower().endswith((".pem", ".key")))
