"""A command as it may be stored and shown: one short line, with no secret."""

import re

_SHOWN = 120
_EXAMINED = 600
_HIDDEN = "***"

_NAME = (
    r"[\w.-]{0,40}(?:token|secret|passw|pwd|pass\b|key|credential|auth(?!or\b)|cookie|signature)[\w.-]{0,40}"
)
_VALUE = r"""(?:"[^"]*"?|'[^']*'?|[^\s"';&|]+)"""
# Most commands hold none of these, and are spared the slower patterns.
_SUSPECT = r"token|secret|pass|pwd|key|cred|auth|cookie|signature|bearer|://|curl|mysql|maria|login|redis|[\w+=-]{20}"
_SECRETS = (
    r"(://)[^\s/]+(?=@)",
    r"(://[^\s/]*hook[^\s/]*/|/webhooks?/|://[^\s?]+\?)[^\s\"']+",
    r"(?i)((?:authorization|cookie)[\"']?\s*:\s*)[^\"']+",
    r"(?i)(\bbearer\s+)[^\s\"']+",
    rf"(?i)((?<![\w.-]){_NAME}\\?[\"']?\s*(?:=|:(?![:\d]))\s*){_VALUE}",
    rf"(?i)((?<!\S)--?{_NAME}\s+)(?!-){_VALUE}",
    rf"(?i)(\b(?:set|add|put)\s+{_NAME}\s+(?:-\S+\s+)?){_VALUE}",
    rf"(\bcurl\b.*?\s(?:-u|--user)[ =]?){_VALUE}",
    rf"(\b(?:mysql\w*|mariadb|sshpass|login)\b.*?\s-p ?|\bredis-cli\b.*?\s-a ){_VALUE}",
    rf"(\b(?:echo|printf)\s+){_VALUE}(?=\s*\|.*(?:login|sudo -S|secret|passw))",
    r"()\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf|pypi)[-_](?=[\w-]*[\dA-Z])[\w-]{12,}",
    r"()\b(?:(?:AKIA|ASIA)[A-Z\d]{12,}|AIza[\w-]{20,}|eyJ[\w-]{10,}[\w.-]*)",
    r"()(?<![A-Za-z\d+])(?=[A-Za-z+]*\d)(?=[\d+]*[A-Za-z])[A-Za-z\d+]{32,}=*",
)


def shown_command(command: str) -> str:
    """Only the first line, since the others may be a file's content. Masking comes before cutting."""
    line, _, rest = command.strip()[:_EXAMINED].partition("\n")
    if re.search(_SUSPECT, line.lower()):
        for secret in _SECRETS:
            line = re.sub(secret, rf"\1{_HIDDEN}", line)
    if not line.isprintable():
        line = "".join(letter if letter.isprintable() else " " for letter in line)
    return f"{line[: _SHOWN - 1].rstrip()}…" if rest or len(line) > _SHOWN else line
