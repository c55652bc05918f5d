"""The policy in force: the shipped one, with the repository's and the environment laid over it."""

from datetime import timedelta
from typing import Any

from msgspec import Struct

SHIPPED = "shipped"


class Policy(Struct):
    values: dict[str, Any]
    origins: dict[str, str] = {}
    """Where each dotted key that is not the shipped one was set: `path:line`, or `$VARIABLE`."""
    path: str = ""
    """The repository's policy file, if it has one."""

    def __getitem__(self, key: str) -> Any:
        """Gives the value of a dotted key, such as `judgement.stuck_minutes`."""
        value: Any = self.values
        for part in key.split("."):
            if not isinstance(value, dict) or part not in value:
                raise KeyError(key)
            value = value[part]
        return value

    def get(self, key: str, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default

    def minutes(self, key: str) -> timedelta:
        return timedelta(minutes=self[key])

    def declares(self, key: str) -> bool:
        """Tells whether the user set this key, if only to its default."""
        return key in self.origins

    def origin(self, key: str) -> str:
        return self.origins.get(key, SHIPPED)
