"""One run's view of a repository: its files, policy and time, and the records loaded so far."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Generic, TypedDict, TypeVar, Unpack

from tipstaff.errors import EXIT_UNAVAILABLE, Refused, TipstaffError
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder, Tree
from tipstaff.model.finding import Finding
from tipstaff.model.policy import Policy
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.policy import load_policy, policy_path, read_policy_file
from tipstaff.workspace.registry import Reach, Registry, SourceSpec
from tipstaff.workspace.trust import OWN_GUARDED_KEYS, Trust, guarded_keys, needs_trust

T = TypeVar("T")


class Record(Generic[T]):
    """A loader that runs at most once a context. Its failure, and the gaps in it, are remembered too."""

    def __init__(
        self, load: Callable[["Context"], T], *, unaffected_by: Callable[["Context", str], bool] | None = None
    ) -> None:
        """`unaffected_by` tells, from a source's name, that the record is whole even if that source fails."""
        self.load = load
        self.unaffected_by = unaffected_by

    def __call__(self, context: "Context") -> T:
        return context.get(self)


class Overrides(TypedDict, total=False):
    """What a run may give a context, in place of what the context would find for itself."""

    policy: Policy
    provided: Mapping[Record[Any], Any]
    """The values of records that are not to be loaded."""
    only_sources: Callable[[SourceSpec], bool]
    cache: Cache
    trust: Trust


class Context:
    """It is not changed after it is made. To look at anything differently, make a `variant`."""

    def __init__(
        self,
        repo: Repo,
        load_registry: Callable[[], Registry],
        reach: Reach = "network",
        *,
        now: datetime | None = None,
        tree: Tree | None = None,
        configuration: Tree | None = None,
        policy_file: str | None = None,
        **overrides: Unpack[Overrides],
    ) -> None:
        self.repo = repo
        self._load_registry = load_registry
        self.reach = reach
        """How far this run may look. With `tree`, it judges only what a committer can mend."""
        self.now = now or datetime.now(UTC)
        self.tree = tree or Folder(repo.root)
        """The files being checked: the work tree, or in a hook the index or a commit."""
        self.configuration = configuration or self.tree
        """Where policy, rules, validators and waivers are read: for `act`, the trunk."""
        self.policy_file = policy_file
        self.cache = overrides.get("cache") or Cache.of(repo)
        self._overrides = overrides
        self._source_notes: list[Finding] = []
        self._loaded: dict[Record[Any], tuple[Any, Exception | None, list[Finding]]] = {
            record: (value, None, []) for record, value in overrides.get("provided", {}).items()
        }
        self._loading: list[list[Finding]] = []
        """The gaps found so far in each record that is being loaded, the innermost last."""

    def __setattr__(self, name: str, value: object) -> None:
        """Refuses a change. A record that was loaded before it would go on telling of the old value."""
        if name in vars(self) or hasattr(Context, name):
            raise AttributeError(f"a context's {name} cannot be changed; make a variant of the context")
        super().__setattr__(name, value)

    def variant(
        self,
        reach: Reach | None = None,
        tree: Tree | None = None,
        configuration: Tree | None = None,
        **overrides: Unpack[Overrides],
    ) -> "Context":
        """Makes a context for the same call at the same time. It inherits no records, notes or overrides."""
        return Context(
            self.repo,
            lambda: self.registry,
            reach or self.reach,
            now=self.now,
            tree=tree or self.tree,
            configuration=configuration or self.configuration,
            policy_file=self.policy_file,
            **overrides,
        )

    @cached_property
    def registry(self) -> Registry:
        """Loaded late, so that an agent's ordinary call imports no plug-in."""
        return self._load_registry()

    @cached_property
    def sources(self) -> list[SourceSpec]:
        """Those that are looked for. Offline, one on the network is found, and reported as skipped."""
        sources = self.registry.tree_sources if self.reach == "tree" else self.registry.sources.values()
        return list(filter(self._overrides.get("only_sources"), sources))

    @property
    def source_notes(self) -> list[Finding]:
        """What loaders have said about their sources so far."""
        return list(self._source_notes)

    @cached_property
    def _plugin_notes(self) -> list[Finding]:
        return [broken_plugin(name, cause) for name, cause in self.registry.broken.items()]

    @property
    def notes(self) -> list[Finding]:
        """The plug-ins that were left out, and then `source_notes`."""
        return self._plugin_notes + self._source_notes

    @property
    def offline(self) -> bool:
        return self.reach != "network"

    @property
    def sees_work_tree(self) -> bool:
        return isinstance(self.tree, Folder)

    @cached_property
    def policy(self) -> Policy:
        if "policy" in self._overrides:
            return self._overrides["policy"]
        work_tree = Folder(self.repo.root)
        if self.policy_file:
            shown = self.repo.relative(self.policy_file) or self.policy_file
            return load_policy(self.cache, self.registry, shown, read_policy_file(work_tree, shown))
        for tree in (self.configuration, work_tree):
            if path := policy_path(tree):
                return load_policy(self.cache, self.registry, path, read_policy_file(tree, path))
        return load_policy(self.cache, self.registry)

    @cached_property
    def shipped_policy(self) -> Policy:
        return load_policy(self.cache, self.registry, environment=False)

    @cached_property
    def trust(self) -> Trust:
        return self._overrides.get("trust") or Trust(self.repo.common_dir, self.repo.git_dir)

    @property
    def policy_is_operators(self) -> bool:
        """A policy named with `--policy` from outside the work tree did not come with the clone."""
        return os.path.isabs(self.policy.path)

    def trusted(self, key: str) -> Any:
        """Gives the value of a policy key that names a command or a URL, and refuses if it is not trusted."""
        if key not in OWN_GUARDED_KEYS and key not in guarded_keys(self.registry):
            raise LookupError(f"{key} is not declared as a key that needs trust")
        value = self.policy[key]
        guarded = needs_trust(key, self.policy, self.shipped_policy) and not self.policy_is_operators
        if guarded and not self.trust.covers(key, value):
            raise Refused(f"{key} in {self.policy.path} is not trusted", fix="read it, then: tipstaff trust")
        return value

    def get(self, record: Record[T]) -> T:
        if record not in self._loaded:
            self._loaded[record] = self._load(record)
        value, error, gaps = self._loaded[record]
        if self._loading:
            self._loading[-1].extend(gaps)
        if error:
            raise error
        return value  # type: ignore[no-any-return]

    def _load(self, record: Record[T]) -> tuple[T | None, Exception | None, list[Finding]]:
        gaps: list[Finding] = []
        self._loading.append(gaps)
        try:
            value, error = record.load(self), None
        except Exception as failure:
            value, error = None, failure
        finally:
            self._loading.pop()
        if record.unaffected_by:
            gaps = [gap for gap in gaps if not record.unaffected_by(self, gap.subject)]
        return value, error, gaps

    def loaded(self, record: Record[T]) -> T | None:
        """Gives a record's value, if something has asked for it and it could be read."""
        return self._loaded[record][0] if record in self._loaded else None

    def close(self) -> None:
        """Closes what the records hold open, such as the store."""
        for value, _, _ in self._loaded.values():
            if isinstance(value, AbstractContextManager):
                value.__exit__(None, None, None)

    def gaps(self, record: Record[Any]) -> list[Finding]:
        """Lists the notes about what this record, or any that it was built from, is missing."""
        return self._loaded[record][2] if record in self._loaded else []

    def note(self, finding: Finding) -> None:
        """Reports on a source. After an ERROR, no rule that uses the record is shown as passed."""
        self._source_notes.append(finding)
        if finding.level == "ERROR" and self._loading:
            self._loading[-1].append(finding)

    def note_gap(self, source: str) -> None:
        """Marks the record that is being loaded as lacking part of a source. A rule of its own says why."""
        message = f"{source} could not be read in full"
        self._loading[-1].append(
            Finding(level="SKIP", kind="source_partial", subject=source, message=message)
        )

    def note_failure(self, source: str, error: TipstaffError) -> None:
        """Reports a source that could not be read, or read whole, so that the others may go on."""
        self.note(
            Finding(
                level="ERROR",
                category="sources",
                kind="source_failed",
                subject=source,
                message=error.message,
                fix=error.fix,
                reproduce="tipstaff sources",
                exit_code=error.check_exit_code,
            )
        )


def broken_plugin(name: str, cause: str) -> Finding:
    return Finding(
        level="ERROR",
        category="sources",
        kind="plugin_broken",
        subject=name,
        message=f"the plug-in {name} was left out: {cause}",
        fix="upgrade or uninstall the package that provides it",
        reproduce="tipstaff doctor",
        exit_code=EXIT_UNAVAILABLE,
    )
