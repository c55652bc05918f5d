"""Where packs live: the built-in one, and a repository's own."""

import os

import tipstaff

OWN_PACK = ".ai/repo"
OWN_POLICY = f"{OWN_PACK}/policy.yaml"
OWN_RULES = f"{OWN_PACK}/rules"
OWN_VALIDATORS = f"{OWN_PACK}/validators"
WAIVERS = f"{OWN_PACK}/waivers.yaml"


def built_in_root() -> str:
    """The top of a source checkout, or the copy that the wheel carries inside the package."""
    package = os.path.dirname(os.path.realpath(tipstaff.__file__))
    packed = os.path.join(package, "pack")
    return packed if os.path.isdir(packed) else os.path.dirname(package)
