import json
import runpy

import pytest
from hypothesis import given, strategies as st

from support.sandbox import PROJECT
from tipstaff.model.work import Task, Work
from tipstaff.records.abandoned_claims import load_abandoned_claims

dependency_cycle = runpy.run_path(str(PROJECT / "validators/tasks/dependency_cycle.py"))["dependency_cycle"]
_NAMES = st.sampled_from("abcdefgh")


def cycles(graph):
    tasks = {name: Task(name, "test", "open", depends_on=tuple(links)) for name, links in graph.items()}
    return [finding.evidence for finding in dependency_cycle(Work(tasks=tasks, live=list(tasks.values())))]


@given(st.dictionaries(_NAMES, st.lists(_NAMES, max_size=3), min_size=4))
def test_cycles_agree_with_brute_force(graph):
    reach = {name: set(links) for name, links in graph.items()}
    for _ in graph:
        reach = {name: seen.union(*(reach.get(link, ()) for link in seen)) for name, seen in reach.items()}
    knots = {tuple(b for b in sorted(graph) if b in reach[a] and a in reach[b]) for a in graph} - {()}
    found = cycles(graph)
    assert sorted(tuple(evidence["tasks"]) for evidence in found) == sorted(knots)
    for cycle in (evidence["cycle"] for evidence in found):
        assert all(b in graph[a] for a, b in zip(cycle, cycle[1:] + cycle[:1], strict=True))


@pytest.mark.parametrize(("last_links", "lengths"), [([], []), (["0"], [100_000])])
def test_a_chain_of_100000_does_not_overflow(last_links, lengths):
    order = [number * 7919 % 100_000 for number in range(100_000)]
    graph = {str(number): [str(number + 1)] for number in order} | {"99999": last_links}
    assert [len(evidence["cycle"]) for evidence in cycles(graph)] == lengths


def test_life_climbs_a_deep_family_and_a_circular_one_ends(repo):
    def row(name, parent, updated="2026-01-01T00:00:00Z"):
        links = [{"depends_on_id": parent, "type": "parent-child"}]
        return json.dumps({"id": name, "status": "in_progress", "updated_at": updated, "dependencies": links})

    rows = [row(f"a-{number}", f"a-{number - 1}") for number in range(5000)]
    rows += [row("a-last", "a-4999", "2026-06-01T00:00:00Z"), row("b-1", "b-2"), row("b-2", "b-1")]
    repo.write(".beads/issues.jsonl", "\n".join(rows))
    assert [claim.task.id for claim in load_abandoned_claims(repo.context())] == ["b-1", "b-2"]
