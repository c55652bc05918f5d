from collections.abc import Iterator

from tipstaff.api import ENOUGH, Finding, JudgeAudit, Skip


def biased_judge(judge_audits: list[JudgeAudit]) -> Iterator[Finding]:
    if not any(map(_can_show_bias, judge_audits)):
        raise Skip(f"too few verdicts: it takes {ENOUGH} from one judge; `tipstaff judge audit` counts them")
    for audit in judge_audits:
        if audit.biases:
            yield Finding(
                kind="biased_judge",
                subject=audit.judge_model,
                message="; ".join(bias.message for bias in audit.biases),
                fix="put another model before it, under judge.models or judge.endpoints in the policy",
                reproduce="tipstaff judge audit",
                evidence=audit.row(),
                parts=tuple(bias.kind for bias in audit.biases),
            )


def _can_show_bias(audit: JudgeAudit) -> bool:
    counts = {name: it.count if it else 0 for name, it in audit.measures.items()}
    return max(counts["first_shown"], min(counts["own_pass_rate"], counts["other_pass_rate"])) >= ENOUGH
