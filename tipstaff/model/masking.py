"""A command as it may be stored and shown: one short line, with no secret."""

import re
from functools import cache

_SHOWN = 120
_EXAMINED = 600
_HIDDEN = "***"

_WORDS = ("token", "secret", "pass", "pwd", "key", "credential", "auth", "cookie", "signature")
_NAME = (
    r"[\w.-]{0,40}(?:token|secret|passw|pwd|pass\b|key|credential|auth(?!or\b)|cookie|signature)[\w.-]{0,40}"
)
_VALUE = r"""(?:"[^"]*"?|'[^']*'?|[^\s"';&|]+)"""
# Each group of patterns comes with words of which a line must hold one. Most commands are spared them all.
_BY_NAME = {
    ("://",): (
        r"(://)[^\s/]+(?=@)",
        r"(://[^\s/]*hook[^\s/]*/|/webhooks?/|://[^\s?]+\?)[^\s\"']+",
    ),
    ("authorization", "cookie", "bearer"): (
        r"(?i)((?:authorization|cookie)[\"']?\s*:\s*)[^\"']+",
        r"(?i)(\bbearer\s+)[^\s\"']+",
    ),
    _WORDS: (
        rf"(?i)((?<![\w.-]){_NAME}\\?[\"']?\s*(?:=|:(?![:\d]))\s*){_VALUE}",
        rf"(?i)((?<!\S)--?{_NAME}\s+)(?!-){_VALUE}",
        rf"(?i)(\b(?:set|add|put)\s+{_NAME}\s+(?:-\S+\s+)?){_VALUE}",
    ),
    ("curl", "mysql", "mariadb", "passw", "sshpass", "login", "redis-cli", "sudo", "secret"): (
        rf"(\bcurl\b.*?\s(?:-u|--user)[ =]?){_VALUE}",
        rf"(\b(?:mysql\w*|mariadb|sshpass|login)\b.*?\s-p ?|\bredis-cli\b.*?\s-a ){_VALUE}",
        rf"(\b(?:echo|printf)\s+){_VALUE}(?=\s*\|.*(?:login|sudo -S|secret|passw))",
    ),
}
_BY_SHAPE = (
    r"\b(?:(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf|pypi)[-_](?=[\w-]*[\dA-Z])[\w-]{12,}"
    r"|(?:AKIA|ASIA)[A-Z\d]{12,}|AIza[\w-]{20,}|eyJ[\w-]{10,}[\w.-]*)"
    r"|(?<![A-Za-z\d+])(?=[A-Za-z\d+]{32})(?=[A-Za-z+]*\d)(?=[\d+]*[A-Za-z])[A-Za-z\d+]+=*"
)
_compiled = cache(re.compile)


def shown_command(command: str) -> str:
    """Only the first line, since the others may be a file's content. Masking comes before cutting."""
    line, _, rest = command.strip()[:_EXAMINED].partition("\n")
    lower_case = line.lower()
    for words, patterns in _BY_NAME.items():
        for pattern in patterns if any(map(lower_case.__contains__, words)) else ():
            line = _compiled(pattern).sub(lambda secret: secret[1] + _HIDDEN, line)
    line = _compiled(_BY_SHAPE).sub(_HIDDEN, line)
    if not line.isprintable():
        line = "".join(letter if letter.isprintable() else " " for letter in line)
    return f"{line[: _SHOWN - 1].rstrip()}…" if rest or len(line) > _SHOWN else line
