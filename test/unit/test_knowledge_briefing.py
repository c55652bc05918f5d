"""What of the knowledge reaches whoever starts work, and whoever searches."""

from support.knowledge import add_candidate, record_text
from tipstaff.model.knowledge import CURATED, id_in_name
from tipstaff.report.briefing import briefing_lines
from tipstaff.views.briefing import briefing_of
from tipstaff.views.curated import search_curated


def add_curated(repo, name, record_class="fact", body="", keys="", status="verified"):
    text = record_text(name).replace("class: fact\n", f"class: {record_class}\n{keys}")
    repo.write(f"{CURATED}/{name}.md", text.replace("candidate", status) + body)


def brief(repo):
    context = repo.context()
    briefing = briefing_of(context)
    return list(map(id_in_name, briefing.curated.records)), briefing_lines(briefing)


def test_constraints_and_records_about_the_branch_come_first_and_candidates_last(repo):
    add_curated(repo, "a-plain")
    add_curated(repo, "b-elsewhere", keys="about: docs\n")
    add_curated(repo, "c-folder", keys="about: src/\n")
    add_curated(repo, "d-mention", body="See file:lib/loose.py:12.\n")
    add_curated(repo, "e-constraint", "constraint")
    add_curated(repo, "f-constraint", "constraint")
    add_curated(repo, "g-both", "constraint", keys="relations: [{type: documents, target: 'file:src/a b'}]\n")
    add_curated(repo, "h-withdrawn", "constraint", status="superseded", keys="superseded_by: g-both\n")
    repo.write("docs/guide.md", "")
    repo.commit()
    repo.git("switch", "--quiet", "--create", "work")
    repo.write("src/a b", "")
    repo.commit()
    repo.write("lib/loose.py", "")
    add_candidate(repo, "guess")
    ids, lines = brief(repo)
    assert ids == [
        "g-both",
        "e-constraint",
        "f-constraint",
        "c-folder",
        "d-mention",
        "a-plain",
        "b-elsewhere",
    ]
    assert lines[3] == "  constraint: About g-both (g-both)"
    assert [line for line in lines if "guess" in line] == ["  guess (unreviewed, 2 days): About guess"]


def test_the_records_keep_to_the_stated_size_and_neither_sort_crowds_out_the_other(repo):
    for number in range(20):
        add_curated(repo, f"rule-{number}", "constraint")
    add_curated(repo, "near", keys="about: a.py\n")
    repo.write("a.py", "")
    repo.policy("knowledge: {briefing_characters: 200}")
    ids, lines = brief(repo)
    assert lines[2].startswith("knowledge: 5 of 21 reviewed records, within 200 characters")
    assert "near" in ids and len("\n".join(lines[3:8])) < 200 and lines[8].startswith("findings")


def test_the_queue_is_remarked_on_only_beyond_its_limits(repo):
    add_candidate(repo, "a", "2026-05-31")
    for cap, minutes, remarks in ((1, 2160, 0), (0, 2160, 1), (0, 2159, 2)):
        repo.policy(f"knowledge: {{candidates_max_files: {cap}, candidate_max_age_minutes: {minutes}}}")
        assert sum(line.startswith("the queue is") for line in brief(repo)[1]) == remarks


def test_search_wants_every_word_in_any_case_and_finds_only_reviewed_records(repo):
    add_curated(repo, "a", body="Use pnpm, never npm. Déjà vu.\n")
    add_curated(repo, "b", body="npm is slow.\n")
    add_curated(repo, "c", body="pnpm\n", status="candidate")
    for words, expected in (([], "ab"), (["NPM"], "ab"), (["npm DÉJÀ"], "a"), (["schema"], ""), ([".*"], "")):
        found, total = search_curated(repo.context(), words)
        assert ("".join(map(id_in_name, found)), total) == (expected, 2)
