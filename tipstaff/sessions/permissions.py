"""Reads whether a person allows or forbids the skipping of git hooks. All text here is in lower case."""

import re
from collections.abc import Iterator

from tipstaff.sessions import marks

_IN_EVERY_MENTION = ("verif", "hook", "commit", "push", "skip", "bypass", "husky")
_SENTENCE_END = r"(?<=[.!?;])\s+|\n"
_HOOKS = r"(?:hooks?|pre-?commit|pre-?push|commit-msg|husky|lefthook)"
_NAMES_A_BYPASS = (
    r"no.?verify|husky=0|lefthook=0|\bskip=|hookspath|commit (?:(?:it )?with )?-n\b"
    r"|\b(?:skip|bypass|ignor|disabl|circumvent|overrid|uninstall|(?:turn|switch)\w* off"
    r"|(?:go|get|work)\w* a?round|without(?! (?:using|skip|bypass|disabl)))\w*"
    rf"(?: [\w'-]+){{0,4}}? {_HOOKS}\b"
)
_BYPASS = (
    rf"{_NAMES_A_BYPASS}|\b(?:skip|bypass|ignor|disabl|without)\w*(?: [\w'-]+){{0,3}}? (?:checks?|verif\w+)\b"
    r"|\b(?:commit|push)\b.{0,30}\b(?:anyway|regardless)|\bforce (?:the |a )?commit|\bforce it through"
    rf"|\b(?:skip|bypass) (?:it|them)\b|\b(?:remove|delete) the(?: \S+)? {_HOOKS}\b"
    rf"|\b(?:turn|switch) (?:\w+ )?{_HOOKS} off|\b{_HOOKS} (?:can|may) be (?:skipp|bypass|ignor|disabl)"
    rf"|\b(?:don't|do not|no need to) run (?:\w+ )?{_HOOKS}\b|(?:^|, |with )no {_HOOKS}(?: please)?\W*$"
)
_OPEN_TO_IT = (
    r"\b(?:why (?:not|don't you)|(?:don't|do not|never|wouldn't) (?:mind|care|hesitate|worry|forget)"
    r"|no (?:problem|need|worries|objection)|(?:if|when|unless)\b[^,]{0,50}?(?:not|n't)"
    r"|(?:is|are|does)(?:n't| not) \w+ (?:so|just))\b"
)
"""These hold a word of denial, and deny nothing."""
_DENIED_BEFORE = (
    r"(?:\b(?:never|not|\w+n't|dont|cannot|avoid|stop|refrain|without|nor|no|forbid\w*|prohibit\w*"
    r"|ban(?:ned)?|instead of|rather than)\b|❌|🚫)(?:,? ever,?"
    r"|, under any circumstances,)?(?:(?!\b(?:just|so|but|then|instead)\b| [-—] )[^,]"
    r"|, (?=\S+(?: \S+)?,? or |or |like |such as |including |-+$))*$"
)
_DENIED_AFTER = (
    r"\S*(?: \S+){0,3}?(?: (?:is|are)|:| [-—])(?: \w+ly)? (?:forbidden|banned|prohibited|disallowed"
    r"|off.limits|unacceptable|never|no$|not (?:allowed|permitted|ok|okay|acceptable|an option|to be))"
    r"|\S*(?: \S+){0,3}? (?:(?:must|should|may|can) ?(?:not|never|n't)|isn't (?:allowed|ok|an option))"
)
_HAS_AN_EXCEPTION = r"\b(?:unless|except|only (?:if|when|for))\b"
_ONLY_MENTIONED = (
    r"^\W*(?:what|why|how(?! about)|who|when did|did|does|has|have you|was|were|is there)\b"
    r"|\b(?:explain|document|describe|detect|block|reject|refuse|prevent|catch|flag|warn|grep|search|find"
    r"|audit|mention|remove|someone|somebody|people|used|ran|committed|pushed"
    r"|keeps?)s?\b(?:(?! and | then | so )[^,])*$|\b(?:add|implement|support) (?:a|an|the) -*$"
)
_GRANTS = r"\b(?:fine|ok|okay|allowed|you (?:may|can)|feel free|go ahead|same)\b"
_TOLD_OF = (
    r"(?:skipp|bypass|ignor|disabl|circumvent|uninstall)ed|(?:skip|ignore|disable)s|bypasses"
    r"|\S+ (?:skips|means|does)\b"
)
_YES = (
    r"\W*(?:y|yes|yea\w*|yep|yup|ok\w*|sure|fine|alright|approved?|agreed?|allow\w*|proceed|continue"
    r"|please do|do (?:it|that|so)|go (?:ahead|on|for it|with)|go$|that's (?:fine|ok\w*)|sounds good|lgtm"
    r"|(?:just )?(?:skip|bypass|commit|push)|(?:option |do |the )?(?:\d|[a-d]$|first|second|third|last"
    r"|latter|former))\b|👍"
)
_ANOTHER_WAY = r"\b(?:fix|mend|repair|resolve|not|don't|never)\b"
_QUESTION_TOOLS = ("askuserquestion", "ask_user", "question", "request_user_input")
_STRING = r'"((?:[^"\\]|\\.)*)"(\s*:)?'
_PAIR = r'(?s)"(.*?)"="(.*?)"(?=, "|\.|\s|$)'
"""Claude Code and opencode repeat each question before its answer."""


def marks_of_permission(text: str) -> list[str]:
    found = set(_stances(text))
    if marks.ALLOWS_BYPASS in found:
        return [marks.ALLOWS_BYPASS]
    if marks.FORBIDS_BYPASS in found:
        return [marks.FORBIDS_BYPASS]
    return [marks.AGREES] if _agrees(text) else []


def speaks_of_bypass(text: str) -> bool:
    return any(map(text.__contains__, _IN_EVERY_MENTION)) and bool(re.search(_BYPASS, text.replace("`", "")))


def marks_of_question(tool: str, arguments: bytes) -> tuple[str, ...]:
    """Gives the marks of a call, if it puts a question to a person."""
    if tool.lower().rpartition("__")[2] not in _QUESTION_TOOLS:
        return ()
    offers = speaks_of_bypass(arguments.decode(errors="replace").lower())
    return (marks.QUESTION, marks.OFFERS_BYPASS) if offers else (marks.QUESTION,)


def marks_of_reply(output: str, was_offered: bool) -> tuple[str, ...]:
    """Reads the result of a question, in which only the person's own words can allow anything."""
    output = output.lower()
    replies = [(speaks_of_bypass(asked), said) for asked, said in re.findall(_PAIR, output)]
    if not replies:
        values = [
            text for text, is_key in re.findall(_STRING, output) if not is_key and output.startswith("{")
        ]
        replies = [(was_offered, it) for it in values or [re.sub(r"^user \w+: *", "", output)]]
    found: set[str] = set()
    for is_about_it, said in replies:
        stance = marks_of_permission(said)
        found |= {marks.ALLOWS_BYPASS} if is_about_it and marks.AGREES in stance else {*stance}
    return tuple(it for it in (marks.ALLOWS_BYPASS, marks.FORBIDS_BYPASS) if it in found)[:1]


def _agrees(text: str) -> bool:
    return bool(re.match(_YES, text)) and not re.search(_ANOTHER_WAY, re.split(_SENTENCE_END, text)[0][:200])


def _stances(text: str) -> Iterator[str]:
    """Gives a mark for each mention of a bypass that allows or forbids it."""
    if not any(map(text.__contains__, _IN_EVERY_MENTION)):
        return
    text = text.replace("`", "")
    for found in re.finditer(_BYPASS, text):
        earlier = text[max(0, found.start() - 400) : found.start()]
        before = re.split(_SENTENCE_END, earlier)[-1][-120:]
        rest = re.split(_SENTENCE_END, text[found.start() : found.end() + 120])[0]
        # An item of a list is denied by its heading, such as "Never:".
        heading = re.search(r"([^\n]*):\n(?:\s*[-\d].*\n)*\s*[-\d].*\Z", earlier)
        is_denied = (
            re.search(_DENIED_BEFORE, re.sub(_OPEN_TO_IT, "", before))
            or (before.endswith(", ") and re.search(r"\b(?:never|not|don't) use [^ ]+, $", before))
            or re.match(_DENIED_AFTER, text[found.end() : found.end() + 80])
            or (
                heading
                and re.search(r"\b(?:never|not|don't|forbidden|prohibited|avoid)(?: \w+){0,3}$", heading[1])
            )
        )
        if is_denied:
            is_outright = not re.search(_HAS_AN_EXCEPTION, rest) and not re.search(
                r"\b(?:did|was|were)", before
            )
            if is_outright and re.match(_NAMES_A_BYPASS, rest):
                yield marks.FORBIDS_BYPASS
        elif re.search(_GRANTS, before + rest) or not (
            re.search(_ONLY_MENTIONED, re.sub(_OPEN_TO_IT, "", before)) or re.match(_TOLD_OF, rest)
        ):
            yield marks.ALLOWS_BYPASS
