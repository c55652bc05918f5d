"""A rule, as its Markdown file declares it."""

from msgspec import Struct

COMMANDS = ("doctor", "watch", "act")


class Rule(Struct, kw_only=True):
    id: str
    version: int
    title: str
    description: str = ""
    statement: str = ""
    deprecated: bool = False
    blocking: bool = False
    depends_on: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    body: str = ""

    block: str = ""
    """`x-tipstaff`, `x-majordomus`, or empty for a rule that no program checks."""
    validator: str = ""
    category: str = ""
    enforced_by: tuple[str, ...] = ()
    may: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    declared_exit_code: int | None = None
    declared_blocking: bool = False
    declared_commands: tuple[str, ...] = ()
    """The class and `enforced_by` in the file, whatever the policy made of them."""
    lines: dict[str, int] = {}

    path: str = ""
    built_in: bool = False
    enabled: bool = True
    twins: tuple[str, ...] = ()
    """The majordomus rules, as `id@version`, that were merged into this one."""

    plugin: str = ""
    """The plug-in that it came with, if any."""

    @property
    def reference(self) -> str:
        return f"{self.id}@{self.version}"

    @property
    def name(self) -> str:
        """Gives the id without its namespace."""
        return self.id.partition(".")[2] or self.id

    @property
    def rule_class(self) -> str:
        return "blocking" if self.blocking else "advisory"

    def line_of(self, key: str) -> int:
        return self.lines.get(key) or self.lines.get(f"{self.block}.{key}") or self.lines.get(self.block, 1)

    def answers_to(self, name: str) -> bool:
        """Tells whether a user who types this name means this rule."""
        twin_ids = (twin.partition("@")[0] for twin in self.twins)
        names = (self.id, self.reference, self.name, self.validator, *self.twins, *twin_ids)
        return name.lower().replace("_", "-") in {known.lower().replace("_", "-") for known in names if known}
