import hashlib

import pytest

from tipstaff.formats.digests import sha1_hex, sha256_hex


@pytest.mark.parametrize("content", [b"", b"short", b"long" * 200_000, b"short again"], ids=len)
def test_a_digest_is_the_same_whichever_implementation_makes_it(content):
    assert sha1_hex(content) == hashlib.sha1(content).hexdigest()
    assert sha256_hex(content) == hashlib.sha256(content).hexdigest()
