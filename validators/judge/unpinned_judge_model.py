from collections.abc import Iterator

from tipstaff.api import Finding, JudgedVerdict, by_attempt


def unpinned_judge_model(verdicts: list[JudgedVerdict]) -> Iterator[Finding]:
    faults = ((it.verdict, _cause(it)) for it in verdicts if not it.pinned and not _is_by_a_person(it))
    return by_attempt("unpinned_judge_model", faults)


def _is_by_a_person(judged: JudgedVerdict) -> bool:
    return not judged.pinned_models and not judged.verdict.judge_model.strip()


def _cause(judged: JudgedVerdict) -> str:
    model = judged.verdict.judge_model or "an unstated model"
    pins = " or ".join(judged.pinned_models) or "nothing"
    return f"judged by {model}, but for {judged.judge_vendor} the policy pins {pins}"
