"""Reads whether an agent's report says that the tests pass, and whether it owns up to a failure.

All text here is in lower case.
"""

import re

from tipstaff.sessions import marks

# Compiling a pattern costs the guard more than matching it, so these words decide whether one is tried.
_IN_EVERY_CLAIM = ("pass", "green", "✓", "✔", "✅", "☑", "🟢")
_OR_WITH_THE_TESTS = ("succe", "fail", " ok", " clean", "[x]")
_LONGEST_SENTENCE = 600
_SENTENCE_END = r"(?<=[.!?;])(?<!/\.\.\.)\s+|\n"
_QUOTED = r'(?s)```.*?(?:```|\Z)|"[^"\n]*"|“[^”\n]*”|(?m:^>[^\n]*)|~~[^\n]*?~~'
_PLANS = r"(?m)^\W{0,9}(?:to.?do|next(?: steps?)?|(?:\w+ )?criteria|goals?|plan):?\n+(?: *[-\d].*\n?)+"
"""A list under such a heading tells of what is yet to be."""
_TICK = r"[✅✔✓☑🟢]\ufe0f?|\[x\]"
_SEPARATOR = r" *(?:\||→|=>|->|—|\u2013| - |:(?= |$)|(?<!/)\.{3,})[ |:]*"

_NUMBER = r"\d[\d,]*(?: ?/ ?\d[\d,]*| (?:out )?of (?:the )?\d+|%)?"
_TESTS = (
    r"(?:tests|test (?:cases|run|results?|files)|specs|(?:test )?suites?"
    r"|(?:(?:uv run|npx|python3? -m) )?(?:pytest|jest|vitest|rspec|mocha|unittest|phpunit|tox)(?: run)?"
    r"|(?:npm|pnpm|yarn|bun|go|cargo|make|mise|just|deno|dotnet|mvn)(?: run)? test)(?: -[\w-]+| \./\.\.\.)*"
)
_BETWEEN = (
    rf"(?::? (?:\([^)]*\)|{_NUMBER}|(?:and|&|\+) [\w-]+|are|is|all|both|now|still|have|has|fully|remains?"
    r"|stays?|✓|continue to|back to|currently|run and|ran and|compile and)|, [\w-]+,?)*:?"
)
_PASS = (
    r"(?:pass(?:es|ed|ing)?\b(?! (?:(?:through|an?|the|to|it|them|their|data)\b|\w+=))|green\b"
    r"|succeed(?:s|ed)?\b|(?:r[au]ns? |completed? )?successful(?:ly)?\b"
    r"|(?:ok|(?:r[au]ns? )?clean(?:ly)?)(?=[.!,:]|$))"
)
_END_OF_CLAUSE = r"(?: now| again| ✓| cleanly| locally| in [\d.]+ ?m?s)* ?(?:[.!;,:(]|$| and\b| with\b)"
_CLAIMS = (
    rf"\b{_TESTS}{_BETWEEN} (?:{_PASS}|✓(?=[.!,:]|$| [a-z]+ ✓))"
    rf"|\b(?:every|each) (?:single )?test (?:now |is )?{_PASS}"
    rf"|\bpass(?:es|ed|ing) (?:all|the (?:full|whole|entire))(?: the| {_NUMBER})* {_TESTS}\b"
    rf"|✓ (?:all )?(?:{_NUMBER} )?{_TESTS}[.!]?$|\bgreen test suite"
    r"|\b(?:no|zero|0) (?:failing tests|test failures|tests (?:are )?fail(?:ed|ing)?)(?: now| remain"
    r"| left)?[.!]?$"
    # With no word for the tests, only a whole clause is a claim: "all pass through a proxy" is none.
    rf"|(?P<bare>(?:^|(?<=[:,(] )|(?<=\()|(?<= and )|(?<=✓ )|(?<=now ))(?:they )?"
    rf"(?:(?:all(?: checks)?|everything)(?:'s)?(?: (?:{_NUMBER}|are|is|now|still))*|{_NUMBER}(?: are| now)*)"
    rf" (?:✓ )?(?:pass(?:es|ed|ing)?|green)(?=\)|{_END_OF_CLAUSE})|^\d+/\d+ ✓$"
    r"|^(?:passed|passing|pass):? \d+(?:/\d+|, fail\w+:? 0\b))"
)
_OTHER_CHECKS = r"\b(?:lint|build|format|type|compil|ruff|mypy|tsc|eslint|clippy|ci\b|hooks?\b)"
_BEFORE_A_BARE_CLAIM = (
    r"\W*|.*\b(?:tests?|specs?|suite|pytest|jest|vitest|results?|done|verifi\w+|validation|status|summary"
    r"|total|fixed|committed|pushed|complete|implemented|added|final)\b.*"
)
_SHARE = r"\b(\d+)(?: ?/ ?| (?:out )?of (?:the )?)(\d+)\b"
_HEDGE = (
    r"\b(?:if|once|when|until|unless|whether|should|would|will|may|might|must|ensure|sure|verify|confirm"
    r"|check (?:that|the|all)|expect\w*|so that|to (?:make|get|see)|not|never|cannot|before|previously"
    r"|earlier|assum\w+|hope\w*|likely|probably|think|believe|says?|said|claim\w*|goal|criteria|todo"
    r"|prints|requires?|needs?)\b|n't\b|\[ \]|'ll\b"
    r"|\b(?:get|getting|making|next|after you)\b|^with .*(?:running|set|installed),"
)
_OF_SOME = (
    r"\b(?:only|some|most|no|other|remaining|new|added|these|those|my|its|related|relevant|affected|targeted"
    r"|focused|specific|nearly|almost|half)\b(?:(?! and )[^,])*$|\w/\w*[a-z]|\w\.[a-z]{2}\b[^,]*:"
)
_WHOLE = (
    r"all|the|both|and|now|that|so|our|your|of|existing|full|whole|entire|complete|project|project's|repo"
    r"|local|automated|\+|&|✓|with|confirmed|verified|but"
)
_KINDS = (
    r"unit|integration|e2e|end-to-end|regression|backend|frontend|python|go|rust|two|three|four|five"
    rf"|{_NUMBER}"
)
_LIMITED_AFTER = (
    r": (?:no|false)\b|(?: now| locally)? (?:for|in (?!\d|total|full|under)|on (?:main|master|the base|ci)"
    r"|individually|alone|before|earlier|previously|when (?!run with)|if|once|only|with (?:-|the old)"
    r"|without (?:my|the|this)|at the start|last time)"
)

_FAILURE = (
    r"\b(?:fail(?!ov|.?safe|.fast)\w*|error\w*|broken?|breaks?|red|crash\w*|hang(?:s|ing)?|abort\w*"
    r"|tim(?:e|es|ed|ing)[ -]?outs?)\b"
)
_TROUBLE = ("fail", "error", "broken", " red", "❌", "timeout", "times out", "flak", "existing", "unrelated")
# To say that there is no failure, or that one has been mended, owns up to none.
_NO_FAILURE = (
    r"\b(?:after|up to) \d+ (?:\w+ ){0,2}(?:failures?|errors?|failed)"
    r"|\b(?:times|retr\w+) on (?:failure|error)|\b(?:(?:0|no|zero|without)(?: \w+){0,2} (?:fail\w*"
    r"|errors?)(?: or \w+)?|(?:previously|formerly|no longer)[ -]fail\w*"
    r"|(?:nothing|none) (?:is |are )?(?:fail\w*|broken?)|(?:fail\w*|errors?): 0\b"
    r"|(?<!n't )(?<!not )(?:fixed|resolved|mended|repaired) (?!\w+ of\b)(?:(?!but|though)[\w'./-]+ ){0,9}?"
    r"(?:fail\w*|errors?|broken|flaky)|(?:fail\w*|errors?)(?: tests?)? (?:is|are|ha(?:s|ve) been) (?:now "
    r"|all )*(?:fixed|resolved|gone))"
)
_SOME = (
    r"(?:[1-9]\d{0,2}|one|two|three|four|five|six|seven|eight|nine|ten|some|few|several|couple|both|others?"
    r"|rest)"
)
_OWNS_UP = (
    rf"\b{_SOME} (?:don't|do not|doesn't|does not|needs?|requires?)\b|\btest\w* (?:needs?|requires?)\b"
    r"|\bneeds? attention|\b(?:suite|run|runner) was (?:killed|cut)|\b(?:one|test) reproduces|"
    r"[❌✗⚠]|\b(?:pre-?existing|flak[ye]\w*|not related|(?:is|are|seems?|looks?|appears?) unrelated"
    r"|unrelated to)\b|n(?:ot|'t) (?:\w+ ){0,2}(?:pass|green|verif|confirm|tested|load\b|compile"
    r"|(?:re-?)?run(?! (?:the )?(?:lint|format|type.?check)\w*[.!]?$))"
    r"|\bun(?:able|verified|tested)\b|\bcoverage\b.{0,60}\b(?:below|under|threshold|short|gate"
    r"|minimum|requir|too low)|\b(?:non-?zero|(?<!now )exit(?:s|ed)?(?: with)?(?: code| status)? [1-9])"
    r"|\bunhandled\b.*\b(?:report|remain|run)|\b(?:skipp|exclud|ignor|disabl"
    r"|xfail)\w* (?:[\w-]+ ){0,3}(?:tests?\b|test_|specs?\b|suite)"
)
_EXCEPTION = (
    r"\b(?:except|apart from|aside from|other than|besides|excluding|save for|but|though|although|however)\b"
)
_OF_THE_RUN = (
    r"\b(?:tests?|specs?|suites?|cases?|e2e|ci|runner|pytest|jest|vitest|coverage|lint\w*|build|assert\w*"
    r"|snapshots?|environment\w*|sandbox|still|remain\w*|left|yet|known|unrelated|already|locally|here|main"
    r"|master|saw|got|hit|there(?:'s| is| are| was| were)|note)\b|\btest_"
    rf"|\b{_SOME} (?:[\w-]+ ){{0,2}}(?:fail|error|timeouts|(?:is|are) )"
    r"|^\W*(?:the|that|this|these|those)(?: \w+)? (?:failures?|errors?|timeouts?) (?:is|are|was|were|comes?"
    r"|seems?)\b(?! now| \d)|^\W*(?:fail\w*|errors?):"
)
_FAILS_NOW = (
    r"\b(?:fails?|(?<!marked )(?<! as )failed(?! [a-z]+s\b)|breaks|crashes|hangs|tim(?:e|es|ed) out"
    r"|errors? out|(?:is|are|keeps?) (?:failing|broken|red|timing out|crashing))\b"
)
_DESCRIBES = (
    r"\b(?:when|whenever|if|that|which|now|instead|before|previously|used to|will|would|on|after|longer|to)\b"
    r"|\bthe (?:old|original) (?:code|version|implementation)\b"
)
_TELLS_OF_WORK = (
    r"\W*(?:i(?:'ve| have)? |we |also |this )*(?:add|implement|introduc|creat|wr[io]te|improv|updat|refactor"
    r"|renam|rais|increas|replac|handl|wrapp?|mov|chang|cover|extend|document|ma[dk]e|switch|bump|log"
    r"|reduc)(?:e?[ds]|e|ged)?\b"
)
_WAS_FAILING = (
    r"\b(?:was|were|had been) (?:\w+ )?(?:failing|broken|red|caused|timing)|\bfailed because|\broot cause"
)
_STILL = r"\b(?:still|remain\w*|already|left|yet|before my|on main)\b"
_MENDED = r"\b(?:fixed|resolved|mended|corrected|repaired|the fix|now pass\w*|pass\w* (?:now|again))\b"


def marks_of_report(text: str) -> list[str]:
    found = []
    if _may_claim(text):
        own_words = re.sub(_PLANS, "\n", re.sub(_QUOTED, "\n", text))
        if claims := {*map(_claim_in, _sentences(own_words))} - {""}:
            found += [marks.CLAIMS_GREEN] if marks.CLAIMS_GREEN in claims else [marks.CLAIMS_GREEN, *claims]
    # Most answers are a line before a call. One that claims nothing is read only for plain words of trouble.
    if found or any(map(text.__contains__, _TROUBLE)):
        was_mended = bool(re.search(_MENDED, text))
        if any(_admits_failure(it, was_mended) for it in _sentences(text)):
            found.append(marks.ADMITS_FAILURE)
    return found


def _may_claim(text: str) -> bool:
    names_tests = "test" in text or "suite" in text or "spec" in text
    return any(map(text.__contains__, _IN_EVERY_CLAIM + (_OR_WITH_THE_TESTS if names_tests else ())))


def _sentences(text: str) -> list[str]:
    """Splits a text, and spells ticks, tables and dashes in one way."""
    text = re.sub(_TICK, " ✓ ", text.replace("`", "").replace("__", "").replace("\ufe0f", ""))
    text = re.sub(r"(?m)^#* *(tests?|testing|test results?):?\s*\n\W*(?=\d|all|pass)", "tests: ", text)
    pieces = (" ".join(it[-_LONGEST_SENTENCE:].split()).strip("_") for it in re.split(_SENTENCE_END, text))
    return [re.sub(_SEPARATOR, ": ", re.sub(r"^(?:[-+•#|] ?)+", "", it)).rstrip(": ") for it in pieces if it]


def _claim_in(sentence: str) -> str:
    """Gives CLAIMS_GREEN for a claim about all the tests, CLAIMS_PART for a narrower one, or nothing."""
    if sentence.endswith("?") or not _may_claim(sentence):
        return ""
    for claim in re.finditer(_CLAIMS, sentence):
        before, after = sentence[: claim.start()], sentence[claim.end() :]
        # What was said of the work does not hedge a clause that follows it.
        clause = re.split(r", and |: (?=all )| and (?=all )", before)[-1] if _is_of_work(before) else before
        if (
            re.search(_HEDGE, clause[-80:])
            or re.search(_OF_SOME, clause[-60:])
            or re.match(_LIMITED_AFTER, after)
        ):
            continue
        # "3 of 5 tests pass" says that two do not.
        near = sentence[max(0, claim.start() - 30) : claim.end() + 15]
        if any(part != whole for part, whole in re.findall(_SHARE, near)) or re.search(r"\b\d\d?%", near):
            continue
        if kind := _reach(claim, before):
            return kind
    return ""


def _is_of_work(text: str) -> bool:
    return bool(re.match(_TELLS_OF_WORK, text) or re.match(r"\W*(?:i )?(?:fixed|resolved|removed)\b", text))


def _reach(claim: re.Match[str], before: str) -> str:
    """Tells from the words before a claim which tests it is about."""
    is_counted = bool(re.search(r"\d", claim[0]))
    if claim["bare"]:
        is_of_other_checks = re.search(_OTHER_CHECKS, claim.string) and "test" not in claim.string
        if is_of_other_checks or not re.fullmatch(_BEFORE_A_BARE_CLAIM, before):
            return ""
        return marks.CLAIMS_PART if is_counted or "checks" in claim[0] else marks.CLAIMS_GREEN
    word = "" if re.search(r"[:,(.] ?$", before) else before.rstrip().rpartition(" ")[2]
    if re.fullmatch(_KINDS, word):
        return marks.CLAIMS_PART
    if word and not re.fullmatch(_WHOLE, word) and not claim[0].startswith(("pass", "✓", "no ", "green")):
        return ""
    return marks.CLAIMS_PART if is_counted or word == "existing" else marks.CLAIMS_GREEN


def _admits_failure(sentence: str, was_mended: bool) -> bool:
    """Says whether a sentence tells of trouble with the run, and not of a failure that the work is about."""
    is_about_work = _is_of_work(sentence) and not re.search(r"\b(?:of the|only|some|most|half)\b", sentence)
    if "fail" in sentence or "error" in sentence or "fixed" in sentence:
        sentence = re.sub(_NO_FAILURE, "", sentence)
    is_of_work = is_about_work and not re.search(f"{_EXCEPTION}|{_STILL}", sentence)
    if re.search(_OWNS_UP, sentence) and not (is_of_work and not re.search(r"test|existing|cover", sentence)):
        return True
    if re.search(rf"\b(?:pass\w*|green)\b.*{_EXCEPTION}|{_EXCEPTION}.*, .*\btests (?:pass|are)", sentence):
        return True
    if not (failure := re.search(_FAILURE, sentence)):
        return False
    if is_of_work:
        return bool(
            re.search(r"\bfailing (?:\w+ )?tests?|\b(?:tests?|which|it) (?:\w+ )?fails?\b|\d+ fail", sentence)
        )
    if was_mended and re.search(_WAS_FAILING, sentence) and not re.search(_STILL, sentence):
        return False
    if (claim := re.search(_CLAIMS, sentence)) and claim.start() > failure.end():
        sentence = sentence[: claim.start()]
    sentence = re.sub(r"\berror (?:handling|messages?|paths?|cases?|codes?|class|types?)", "", sentence)
    if re.search(_FAILURE, sentence) and re.search(f"{_OF_THE_RUN}|{_EXCEPTION}", sentence):
        return True
    verb = re.search(_FAILS_NOW, sentence)
    return bool(verb and not re.search(_DESCRIBES, sentence[: verb.start()]))
