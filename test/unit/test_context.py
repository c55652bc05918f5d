"""What a context is given when it is made, and what it remembers of its records."""

import pytest

from tipstaff.errors import Unavailable
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Record

ANSWER = Record(lambda context: "loaded")


def test_a_variant_takes_its_own_overrides_and_inherits_none(repo):
    repo.policy("act: {max_actions_per_hour: 1}")
    own = repo.context()
    given = own.variant(
        "local",
        policy=own.shipped_policy,
        provided={ANSWER: "given"},
        only_sources=lambda it: it.name == "beads",
    )
    assert (ANSWER(given), given.policy.path, [it.name for it in given.sources]) == ("given", "", ["beads"])
    again = given.variant()
    assert (ANSWER(again), again.policy, again.sources) == ("loaded", own.policy, own.sources)
    assert (again.reach, again.now, again.tree) == ("local", own.now, own.tree)


@pytest.mark.parametrize("name", ["policy", "sources", "notes", "trust", "cache", "tree", "now"])
def test_a_context_cannot_be_changed(repo, name):
    with pytest.raises(AttributeError, match="make a variant"):
        setattr(repo.context(), name, None)


def test_a_record_has_the_gaps_of_those_it_is_built_from_unless_it_is_unaffected_by_them(repo):
    @Record
    def sources(context):
        for name in ("beads", "claude"):
            context.note_failure(name, Unavailable("is broken"))

    whole = Record(sources)
    logs = Record(sources, unaffected_by=lambda context, name: name == "beads")
    built_on_logs = Record(logs)
    context = repo.context()
    for record, names in (built_on_logs, ["claude"]), (whole, ["beads", "claude"]):
        record(context)
        assert [gap.subject for gap in context.gaps(record)] == names
    assert [note.subject for note in context.notes] == ["beads", "claude"]


@pytest.mark.parametrize("deferred", [False, True])
def test_a_deferred_cache_writes_at_each_flush_and_not_before(tmp_path, deferred):
    cache = Cache(str(tmp_path), deferred=deferred)
    for before, value in (None, 1), (1, 2):
        cache.save("count", value)
        assert cache.load("count", int) == (before if deferred else value)
        cache.flush()
        assert cache.load("count", int) == value
