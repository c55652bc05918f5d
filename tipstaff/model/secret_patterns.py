"""Where secrets stand in commands and messages. Each pattern's group `secret` is what gets masked.

Every repeat that could start again at each letter is bounded, so a long text takes time in proportion.
"""

SECRET_WORD = (
    r"(?i:token(?!iz|s\b)|secret|(?<!by)(?<!com)pass(?!ed|es|ing|thr|with|ive)|pwd|credential|cookie|signature"
    r"|key(?!word|board|s\b)|auth(?!or(?!iz))|bearer|mnemonic|webhook|connection[-_]?string|licen[sc]e|pw\b"
    r"|(?<![a-z])(?:pw|psk|pin|t?otp|creds?|pat|jwt|dsn|salt|sig|sas|hmac|session[-_]?id)(?![a-z]))"
)
_NAME = rf"(?=[\w.-]{{0,60}}?{SECRET_WORD})[\w.-]{{1,80}}+"
# A quote that is never closed runs to the end. One that is followed by a space closes an outer text.
_QUOTED = r"""\\"(?:(?!\\").)*+(?:\\")?|\$?"(?:\\.|[^"\\])*+"?|\$?'[^']*+'?"""
_BARE = r"""\$\([^)\n]{0,300}\)|\\[^"\n]|[^\s"';&|\\]|[;&|](?=[^\s;&|])(?<![&|]{2})"""
_WORD = rf"""(?:{_QUOTED}|{_BARE})(?:{_BARE}|(?=["'][^\s,;)\]}}])(?:{_QUOTED}))*+"""
_VALUE = rf"(?P<secret>{_WORD})"
_OPERAND = rf"(?!-){_VALUE}"
_REST = rf"(?P<secret>{_WORD}(?:[ \t]+{_WORD})*+)"
_OPTIONS = r"(?:-\S+[ \t]+){0,8}+"
_ORDINARY = (
    r"(?:a|an|and|are|as|at|authentication|be|by|can|cannot|could|does|error|expired|failed|file|for|from|found"
    r"|given|has|in|incorrect|invalid|is|list|login|logout|may|missing|must|not|of|on|or|provided|rejected"
    r"|required|set|should|status|supplied|that|the|to|was|will|with|wrong|create|get|add|put|delete|generic)\b"
)
_HARMLESS_VARIABLES = r"\w{0,80}(?:PATH|_DIR|_ENV|_LEVEL|_FILE|HOME|FLAGS|HOST|PORT)|LANG|LC_ALL|TZ|TERM|SKIP"

_NAMED = (
    # NAME=VALUE, "name": "value" and their like.
    rf"""(?<![\w.-]){_NAME}\\?["']?\]?[ \t]*(?::=|=>|=(?!=)|:(?![:/]|\d+:)(?<!\.\w\w:))[ \t]*{_VALUE}""",
    rf"""(?P<quote>["']){_NAME}[ \t]*(?:=|:(?!:))[ \t]*(?P<secret>(?:(?!(?P=quote)).){{1,500}}+)""",
    rf"(?m)^[ \t>-]{{0,40}}{_NAME}(?::| =)[ \t]+(?P<secret>.+)",
    rf"<{_NAME}>(?P<secret>[^<]{{1,500}})</",
    rf"""["']{_NAME}["'],[ \t]*(?P<secret>{_QUOTED})""",
    r"""(?i)\b(?:authorization|cookie)["']?[ \t]*:[ \t]*(?P<secret>[^"'\n]+)""",
    # Any variable may hold a secret, whatever it is called.
    rf"(?<![\w.$-])(?!(?:{_HARMLESS_VARIABLES})=)[A-Z][A-Z\d_]{{1,80}}+="
    rf"(?!(?:\d{{1,3}}|true|false)(?![^\s;\"'])){_VALUE}",
    rf"(?i)\b(?:set|setx|setenv|add|put|config|write|store)[ \t]+{_OPTIONS}(?:\S{{1,80}}[ \t]+)?"
    rf"""["']?(?:\S{{0,80}}[/:])?{_NAME}["']?[ \t]+{_OPTIONS}{_OPERAND}""",
    rf"(?i)(?<![\w/-])(?:\w[\w-]{{0,30}}pass(?:word|wd|phrase)|pass(?:word|wd|phrase)|requirepass|pass|pwd|psk"
    rf"|token|secret|bearer|basic|auth|api[ _-]?key)[ \t]+(?:(?:is|was|to)[ \t]+)?"
    rf"(?!{_ORDINARY}|[<>(]|\d>){_OPERAND}",
    rf"(?i)\bpassword for \S{{1,100}} ?=[ \t]*{_VALUE}",
    rf"(?i)(?<![\w/-])(?:\./)?login(?:\.\w\w)?[ \t]+(?!{_ORDINARY}|[<>(-]|\d>){_REST}",
    rf"(?i)\b(?:identified(?: with \w+)? (?:by|as)|password\(|encrypted by)[ \t]*{_VALUE}",
    r"(?i)(?:login|auth\w{0,12}|credentials?|passw\w{0,8}|connect|hashpw)[ =]{0,3}\("
    r"""(?P<secret>b?["'][^)\n]{0,300})""",
)

_ADDRESSES = (
    r"://(?P<secret>[^\s\"']{1,300})@",
    r"""://[^\s?#"']{1,500}+[?#](?P<secret>[^\s"']+)""",
    r"""(?:://[^\s/]{0,100}hook[^\s/]{0,100}/|/webhooks?/|://[^\s/]{1,99}/(?:hooks/|bot))(?P<secret>[^\s"']+)""",
    r"(?<![\w:/.-])[\w.-]{1,60}+:(?!//)(?P<secret>[^\s@]{1,200}+)@[\w(]",
)

IN_ANY_COMMAND = (
    rf"(?<![\w-])(?=-)(?!--no-|[\w-]{{1,60}}-(?:stdin|file)\b){_NAME}[ \t]+(?!--?[a-z-]+(?!\S)){_VALUE}",
    rf"(?<!\S)--?(?:password|passphrase|token|secret)[ \t]+{_VALUE}",
    rf"(?<!\S)--?(?:[a-z]{{1,10}}-)?user(?:name)?[ =][\"']?[^\s:%]{{0,80}}[:%]{_VALUE}",
    rf"\b(?:echo|printf)[ \t]+{_OPTIONS}(?P<secret>{_WORD}(?:[ \t]+{_WORD}){{0,8}}+)[ \t]*"
    rf"(?=\|(?!\|)|>.{{0,80}}(?:{SECRET_WORD}|\.env|\.netrc|\.npmrc))",
    rf"<<<[ \t]*{_VALUE}",
)

_PASSWORD_SHAPES = (
    # Upper case, lower case and digits in one word; digits among the letters; or a symbol among them.
    r"(?<![^\W_])(?=[^\W_]{0,40}[A-Z])(?=[^\W_]{0,40}[a-z])(?=[^\W_]{0,40}\d)(?P<secret>[^\W_]{8,}+)(?!\.[a-z])",
    r"""(?<![^\s"'=])(?=[A-Za-z]{0,20}\d)(?=[^\s"']{0,40}[A-Z])(?=[^\s"']{0,40}[a-z])"""
    r"""(?P<secret>[^\s"']{8,60}+)(?<!\.[a-z]{2})(?<!\.[a-z]{3})(?![^\s"'])""",
    r"(?<![\w/.-])(?![\da-f]+\b)(?P<secret>(?:[a-z]{0,12}+\d{1,6}+(?=[a-z])){2,8}[a-z\d]{1,40}+)(?![/.])",
    r"(?<![\w/.-])(?!python|sqlite|base\d|flake|node\d|ubuntu|debian|alpine|postgres|mysql|float|uint)"
    r"(?P<secret>[A-Za-z]{5,20}+\d{1,8}+[!?#$%*]{0,4})(?![\w/.-])",
    r"""(?<![^\s"'=:])(?=[^\s"']{0,40}\d)(?=[^\s"']{0,40}[A-Za-z][!#$%^&*@][A-Za-z\d!])"""
    r"""(?P<secret>[A-Za-z\d][\w!#$%^&*@]{7,60}+)(?![^\s"'])""",
)

ANYWHERE = (*_NAMED, *_ADDRESSES, *_PASSWORD_SHAPES)

TOKENS = (
    r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>.*?)(?:-----END |\Z)",
    r"(?<![\w-])(?P<secret>(?:sk|pk|rk|gh[pousr]|github_pat|gl[a-z]{2,4}|xox[a-z]|xapp|npm|hf|pypi|whsec|shp[a-z]{2}"
    r"|do[opr]_v1|dckr_pat|sbp|gsk|xai|lin_api|ntn|tskey|AGE-SECRET-KEY)[-_](?=[\w-]{0,80}[\dA-Z])[\w-]{12,})",
    r"\b(?P<secret>(?:AKIA|ASIA)[A-Z\d]{12,}|AIza[\w-]{20,}|(?:eyJ|SG\.|hv[sb]\.|ya29\.)[\w-]{10,}[\w.-]*)",
    r"(?<![A-Za-z\d+])(?=[A-Za-z+]{0,40}\d)(?=[\d+]{0,40}[A-Za-z])(?P<secret>[A-Za-z\d+]{24,}=*)",
    # Base 64, whose slashes cut it into pieces that are too short for the pattern above.
    r"(?<![\w+/.-])(?=[\w+/]{0,60}\d)(?=(?:[a-z\d+/]{0,6}+[A-Z]){8})(?P<secret>[A-Za-z\d+/]{30,}+=*)(?![\w.-])",
)


def _flags(letters: str, *names: str) -> tuple[str, ...]:
    """Gives the patterns for the values of these short flags, and of these long options."""
    short = [rf"(?<!\S)-[{letters}][ =]?{_VALUE}"] if letters else []
    return (*short, *(rf"(?<!\S)--?{name}[ =]{_VALUE}" for name in names))


def _operands_after(count: int) -> tuple[str, ...]:
    """Gives the pattern for all that follows a program's options and first operands."""
    return (rf"\A[ \t]+(?:{_OPTIONS}{_WORD}[ \t]+){{{count}}}{_OPTIONS}{_REST}",)


AFTER_PROGRAM = {
    r"curl": (rf"(?<!\S)-[A-Za-z]{{0,6}}?[uUbE] ?{_VALUE}", *_flags("", "(?:proxy-)?user", "cert")),
    r"mysql\w*|mariadb[\w-]*|sshpass|login|mongo\w*|7z[az]?|u?n?rar|cqlsh|hydra|twine|rabbitmqadmin|snowsql"
    r"|influx|cypher-shell|xfreerdp|rdesktop|crackmapexec|evil-winrm|useradd|usermod": _flags("p"),
    r"sqlcmd|bcp|isql|osql|zip|unzip|ipmitool|mosquitto_\w+|ssh-keygen|security import": _flags("P"),
    r"ssh-keygen": _flags("N"),
    r"redis-cli|valkey-cli|keydb-cli|https?(?= )|xh": _flags("a"),
    r"ldap[a-z]+|(?:add|find)-(?:generic|internet)-password": _flags("ws"),
    r"(?:unlock|create)-keychain": _flags("p"),
    r"openssl": _flags("kK", "iv"),
    r"snmp[a-z]+": _flags("cAX"),
    r"smbclient|rpcclient|lftp": _flags("Uu"),
    r"codecov|login|auth": _flags("t"),
    r"nuget|choco": _flags("k"),
    r"secrets?|variables?|put-parameter|keyvault|appsettings|vault": (
        *_flags("b", "(?:body|value|data|text|string)"),
        rf"(?<![\w.-])(?:--from-literal[ =])?[\"']?[\w.][\w.-]{{0,80}}+={_VALUE}",
    ),
    r"config:set|env:set|from-literal": (rf"(?<![\w.-])[\w.]{{1,80}}+={_VALUE}",),
    r"sqlplus|expdp|impdp|rman": (rf"\s\w{{1,60}}/{_VALUE}",),
    r"expect": (rf"\bsend[ \t]+{_VALUE}",),
    r"unseal|openssl passwd|mkpasswd|ConvertTo-SecureString|add-authtoken|authtoken"
    r"|bw unlock|(?:redis|valkey)-cli.{0,200}? auth": _operands_after(0),
    r"htpasswd|wpa_passphrase|add_user|change_password|authenticate_user|net user|(?:user-)?secrets? set"
    r"|mosquitto_passwd|env:set|setuser": _operands_after(1),
    r"mc alias set": _operands_after(2),
}
"""By the programs, or other words, after which they apply to the rest of the line."""
