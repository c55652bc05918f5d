"""What makes a repository's own rules easy to live with."""

import pytest

from support.pack import add_rule
from tipstaff.errors import ParseError
from tipstaff.git.trees import Index
from tipstaff.records.files import load_files


@pytest.mark.parametrize("staged", [False, True])
def test_texts_passes_over_what_is_not_text(repo, staged):
    repo.write("a/logo.png", b"\x89PNG\r\n\0")
    repo.write("a/photo.jpg", b"\xff\xd8\xff\xe0")
    repo.write("a/notes.txt", "one\r\n".encode("utf-16"))
    repo.write("b.txt", "two")
    (repo.root / "a/link").symlink_to("nowhere")
    repo.git("add", "--all")
    context = repo.context()
    files = load_files(context.variant("tree", *[Index(context.repo)] * 2) if staged else context)
    assert list(files.texts("a")) == [("a/notes.txt", "one\n")]
    with pytest.raises(ParseError, match=r"logo\.png") as raised:
        files.text("a/logo.png")
    assert "texts()" in raised.value.fix


def test_untrusted_validators_block_a_commit_with_one_line_that_says_what_to_do(repo):
    for name in ("one", "two"):
        add_rule(repo, name, "pass")
    repo.git("add", "--all")
    line, _summary = repo.run("watch", "--hook", "pre-commit", expect=15).out.splitlines()
    assert line.endswith(
        "read .ai/repo/validators/one.py, .ai/repo/validators/two.py, then run: tipstaff trust"
    )
