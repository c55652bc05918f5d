"""The ways in which the installed git can keep references."""

import subprocess

import pytest

_HAS_REFTABLE = b"ref-format" in b"".join(
    subprocess.Popen(["git", "init", "-h"], stdout=subprocess.PIPE, stderr=subprocess.PIPE).communicate()
)


@pytest.fixture(params=["files", "reftable"] if _HAS_REFTABLE else ["files"])
def ref_format(request):
    """Options for `git init` and `git clone`."""
    return [f"--ref-format={request.param}"] if _HAS_REFTABLE else []
