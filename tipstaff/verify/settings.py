"""What the trunk's policy says of the tests."""

from tipstaff.model.verification import VerifySettings
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk_policy import on_trunk
from tipstaff.workspace.trust import VERIFY_KEYS


def verify_settings(context: Context) -> VerifySettings:
    """Gives the settings to one who only reads results, and so needs no trust."""
    own = on_trunk(context).policy["verify"]
    return VerifySettings(tuple(own["command"]), tuple(own["setup"]), own["timeout_minutes"], own["on_stop"])


def trusted_settings(context: Context) -> VerifySettings:
    """Gives the settings to one who runs them. Raises `Refused` if they are not trusted."""
    for key in VERIFY_KEYS:
        on_trunk(context).trusted(key)
    return verify_settings(context)
