from collections.abc import Iterator

from tipstaff.api import Finding, Ranking, counted


def best_of_not_debiased(rankings: list[Ranking]) -> Iterator[Finding]:
    for ranking in rankings:
        if cause := _fault(ranking):
            yield Finding(
                kind="best_of_not_debiased",
                subject=ranking.name,
                message=cause,
                fix="choose again: tipstaff judge run FILE... --replace --attempt SUBJECT",
                evidence={"ranking": ranking.event, "replayed_winners": ranking.replayed_winners},
            )


def _fault(ranking: Ranking) -> str:
    count = len(ranking.candidates)
    if ranking.seed is None and count > 2:
        return f"{counted(count, 'candidate')} were ranked with no seed, so their order may have decided it"
    if ranking.replay_fault:
        return f"it cannot be replayed: {ranking.replay_fault}"
    if ranking.seed is None and ranking.ballots < 2:
        return "two candidates were judged in one order only, with no seed"
    if ranking.winner not in ranking.replayed_winners:
        replayed = " or ".join(winner or "a tie" for winner in ranking.replayed_winners)
        return f"recorded {ranking.winner or 'a tie'} as the result, but replay gives {replayed}"
    return ""
