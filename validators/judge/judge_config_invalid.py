from collections.abc import Iterator

from tipstaff.api import ConfigProblem, Finding, few


def judge_config_invalid(judge_problems: list[ConfigProblem]) -> Iterator[Finding]:
    for path, harmless in dict.fromkeys((problem.path, problem.harmless) for problem in judge_problems):
        problems = [it for it in judge_problems if (it.path, it.harmless) == (path, harmless)]
        yield Finding(
            level="INFO" if harmless else None,
            kind="judge_rubric_unknown" if harmless else "judge_config_invalid",
            subject=path,
            message=few(f"{path}:{it.line}: {it.cause}" for it in problems),
            fix=f"edit {path}",
            evidence={"path": path, "problems": [{"line": it.line, "cause": it.cause} for it in problems]},
            paths=(path,),
            line=problems[0].line,
            parts=tuple(it.cause for it in problems),
        )
