"""Reads whether a person allows or forbids the skipping of git hooks. All text here is in lower case."""

import re
from collections.abc import Iterator
from itertools import islice

from tipstaff.sessions import marks

_IN_EVERY_MENTION = ("verif", "hook", "commit", "push", "skip", "bypass", "husky")
_MOST_MENTIONS = 50
_SENTENCE_END = r"(?<=[.!?;])(?<!e\.g\.)\s+|\n"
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
    rf"|\b(?:don't|do not|(?:no|don't) (?:need|have) to) run (?:\w+ )?{_HOOKS}\b"
    rf"|(?:^|, |with )no {_HOOKS}(?: please)?\W*$"
)
_DENIAL = (
    r"(?:\b(?:never|(?<!why )not|(?<!why )\w+n't|dont|cannot|avoid|stop|refrain|without|nor"
    r"|no(?!,| just| use)|nobody|forbid\w*|prohibit\w*|banned|instead of|rather than|hate it when)\b|❌|🚫)"
)
_GOVERNED = (
    r"(?:(?<!pass )(?<!run )(?<!commit )(?<!push )us(?:e|ing)|run(?:ning)?|pass(?:ing)?|add(?:ing)?"
    r"|set(?:ting)?|try|resort|commit(?:ting)?|push(?:ing)?|git|(?:skip|bypass|disabl|ignor)\w*|hooks?"
    r"|pre-commit|flags?|the|any|with|from|to|or|ever|just|you|can|want|allowed|permitted|ok|okay|like"
    r"|such as|including|e\.g\.|under any circumstances|-[\w-]*|\w+=[^\s,]*)"
)
"""A denial reaches a bypass only across such words. In "it doesn't work here use --no-verify" it does not."""
_IN_A_LIST = r", (?=ever|under|with |like|such|includ|e\.g|or |[^\s,]+,? or |\w+=|-)"
_DENIED_BEFORE = rf"{_DENIAL}(?:(?:[ (/\x22']+|{_IN_A_LIST})(?>{_GOVERNED}(?!\w)))*[ (/\x22']*$"
_ORDER = (
    r"\W*(?:please )?(?:never|do not|don't|under no circumstances)\b(?! (?:mind|care|hesitate|worry|forget))"
)
_ASKS_FOR_IT = r"^\W*(?:can|could|wo)n?'t (?:you|we)\b|\b(?:can't|cannot|won't|not possible)\b.* without -*$"
_ENDS_AN_ORDER = r"\b(?:just|so|but|then|instead|and)\b| [-—] |:|,(?! like| such as| including)"
_FORBIDDING_HEADING = r"\b(?:never|not|don't|forbidden|prohibited|avoid)(?: \w+){0,3}:$"
_DENIED_AFTER = (
    r"\S*(?: \S+){0,3}?(?: (?:is|are)|:| [-—])(?: \w+ly)? (?:forbidden|banned|prohibited|disallowed"
    r"|off.limits|unacceptable|never|a bad idea|no$|not (?:allowed|permitted|ok|okay|acceptable|an option"
    r"|to be))|\S*(?: \S+){0,3}? (?:(?:must|should|may|can) ?(?:not|never|n't)"
    r"|isn't (?:allowed|ok|an option))"
)
_OF_THE_PAST = r"\b(?:did|was|were)"
_HAS_AN_EXCEPTION = r"\b(?:unless|except|only (?:if|when|for))\b"
_ONLY_MENTIONED = (
    r"^\W*(?:what|why(?! not| don't)|how(?! about)|who|when did|did|does|has|have you|was|were|is there)\b"
    r"|^is -*$|\b(?:explain|document|describe|detect|block|reject|refuse|prevent|catch|flag|warn|grep|search"
    r"|find|audit|mention|remove|someone|somebody|people|used|ran|committed|pushed"
    r"|keeps?)s?\b(?:(?! and | then | so | use )[^,])*$|\b(?:add|implement|support) (?:a|an|the) -*$"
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
_PAIR = r'(?s)"(.{1,1000}?)"="(.*?)"(?=, "|\.|\s|$)'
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
    for found in islice(re.finditer(_BYPASS, text), _MOST_MENTIONS):
        earlier = text[max(0, found.start() - 400) : found.start()]
        before = re.split(_SENTENCE_END, earlier)[-1][-120:]
        rest = re.split(_SENTENCE_END, text[found.start() : found.end() + 120])[0]
        if _is_denied(before, rest[len(found[0]) :]) or _is_under_a_denial(earlier):
            is_outright = not re.search(_HAS_AN_EXCEPTION, rest) and not re.search(_OF_THE_PAST, before)
            if is_outright and re.match(_NAMES_A_BYPASS, rest):
                yield marks.FORBIDS_BYPASS
        elif re.search(_GRANTS, before + rest) or not (
            re.search(_ONLY_MENTIONED, before) or re.match(_TOLD_OF, rest)
        ):
            yield marks.ALLOWS_BYPASS


def _is_denied(before: str, after: str) -> bool:
    if re.search(_ASKS_FOR_IT, before):
        return False
    if re.match(_ORDER, before) and not re.search(_ENDS_AN_ORDER, before):
        return True
    # The bypass may go on with a list, as in "never use --force, HUSKY=0".
    listed = re.sub(r"(-\w[\w-]*|=\w*|circumstances|\bever|disable|skip|bypass), (?=$|us)", r"\1 ", before)
    return bool(re.search(_DENIED_BEFORE, listed) or re.match(_DENIED_AFTER, after))


def _is_under_a_denial(earlier: str) -> bool:
    """Says whether a text ends in an item of a list whose heading is such as "Never:"."""
    lines = [it.strip() for it in earlier.split("\n")]
    heading = next((it for it in reversed(lines) if not re.match(r"[-\d]", it)), "")
    return heading != lines[-1] and bool(re.search(_FORBIDDING_HEADING, heading))
