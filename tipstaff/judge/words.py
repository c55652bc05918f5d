"""Finds listed words in a prompt: in any case, inflected, and inside identifiers."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

# Latin letters only, so that a word is also found between characters of a script without spaces.
_RUN = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏ]+")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_PREFIX = "(?:un|re|non|multi)?"
_ENDINGS = r"(?:e[drs]?|ing|(?:at)?ions?|ors?|c?y|ic(?:ally)?|t|tly|s)?"
_MOST_PARTS = 3
"""`OAuth`, `OpenID` and `JWTs` change case inside a word, so neighbouring parts are tried together."""


def find_word(text: str, words: Sequence[str], forms: Mapping[str, Sequence[str]]) -> tuple[str, str] | None:
    """Finds a listed word that the text has, and how the text spells it."""
    return next(_found_words(text, words, forms), None)


def listed_words(text: str, lists: Iterable[Sequence[str]], forms: Mapping[str, Sequence[str]]) -> str:
    """Returns only the text's listed words, in which `find_word` finds what it does in the whole text."""
    kept = []
    for words in lists:
        for word, spelling in _found_words(text, words, forms):
            # What `*` matched is the text's own, and so is kept only if it is a common ending.
            for form in (it for it in (word, *forms.get(word, ())) if it.endswith("*")):
                stem = re.escape(re.split(r"[ _-]", form[:-1])[-1])
                spelling = re.sub(rf"(?i)({stem})(?!{_ENDINGS}$).*", r"\1", spelling)
            kept.append(spelling)
    return ", ".join(dict.fromkeys(kept))


def _found_words(
    text: str, words: Sequence[str], forms: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, str]]:
    if not text or not words:
        return
    in_run, phrase = _matchers(tuple((word, *forms.get(word, ())) for word in words))
    for found in filter(None, map(in_run, _RUN.findall(text))):
        yield words[_index(found)], found[0]
    if phrase:
        for found in phrase.finditer(_CASE_CHANGE.sub(" ", text)):
            yield words[_index(found)], " ".join(found[0].split())


def named_word(word: str, spelling: str) -> str:
    word = word.removesuffix("*")
    return word if spelling.lower() == word else f'{word} ("{spelling}")'


def _index(found: re.Match[str]) -> int:
    return (found.lastindex or 1) - 1


def _pieces(run: str) -> Iterator[str]:
    parts = _CASE_CHANGE.split(run)
    for start in range(len(parts)):
        for end in range(min(len(parts), start + _MOST_PARTS), start, -1):
            yield "".join(parts[start:end])


@lru_cache(maxsize=16)
def _matchers(
    spellings: tuple[tuple[str, ...], ...],
) -> tuple[Callable[[str], re.Match[str] | None], re.Pattern[str] | None]:
    """Makes one matcher for a run of letters, and one for phrases. Each has a group for each word."""

    def groups(keep_pieces: bool) -> str:
        kept = ([form for form in forms if keep_pieces or not _is_piece(form)] for forms in spellings)
        return "|".join(f"({'|'.join(map(_inflected, forms)) or '(?!)'})" for forms in kept)

    single = re.compile(f"{_PREFIX}(?:{groups(True)})", re.IGNORECASE)

    @lru_cache(maxsize=1 << 16)
    def in_run(run: str) -> re.Match[str] | None:
        return next(filter(None, map(single.fullmatch, _pieces(run))), None)

    if all(_is_piece(form) for forms in spellings for form in forms):
        return in_run, None
    return in_run, re.compile(f"(?<![a-z])(?:{groups(False)})(?![a-z])", re.IGNORECASE)


def _is_piece(form: str) -> bool:
    return bool(_RUN.fullmatch(form.removesuffix("*")))


def _inflected(form: str) -> str:
    stem = r"[\s_.-]*".join(map(re.escape, re.split(r"[ _-]", form.lower().removesuffix("*"))))
    if form.endswith("*"):
        return f"{stem}[a-z]*"
    if stem.endswith("e"):
        return f"{stem[:-1]}(?:e|es|ed|ing)"
    if stem.endswith("y"):
        return f"{stem[:-1]}(?:y|ys|ies|ied|ying)"
    return f"{stem}(?:s|es|ed|ing)?"
