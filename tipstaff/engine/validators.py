"""Finds and loads the function that a rule points to."""

import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib.machinery import ModuleSpec
from types import ModuleType

from tipstaff.errors import Invalid, ParseError, Refused, Unavailable
from tipstaff.formats.digests import sha256_hex
from tipstaff.git.trees import Folder, Tree
from tipstaff.model.finding import Finding
from tipstaff.model.rule import Rule
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import OWN_VALIDATORS, built_in_root

Validator = Callable[..., Iterable[Finding] | None]
_MOST_FILES_NAMED = 3
"""With more files than this, a message names their folder."""


class _OwnPackage:
    """The validators folder as a package, so that `from ._shared import x` works and reads no disk."""

    def __init__(self, folder: str, sources: dict[str, bytes]) -> None:
        """Makes the package importable. `sources` go by their path below the folder."""
        self._folder = folder
        self._name = f"tipstaff_own_validators_{id(self)}"
        self._files = {self._module_name(path): (path, source) for path, source in sources.items()}
        sys.meta_path.insert(0, self)

    def load(self, path: str) -> ModuleType:
        return importlib.import_module(self._module_name(path))

    def _module_name(self, path: str) -> str:
        dotted = path.removesuffix(".py").replace(".", "_").replace("/", ".")
        return f"{self._name}.{dotted}".removesuffix(".__init__")

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_package = any(known.startswith(f"{name}.") for known in self._files)
        if not is_package and name not in self._files:
            return None
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, specification: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in self._files:
            path, source = self._files[module.__name__]
            module.__file__ = f"{self._folder}/{path}"
            exec(compile(source, module.__file__, "exec"), module.__dict__)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].replace("-", "_")


def _python_files(tree: Tree, folder: str) -> list[str]:
    return [path for path in tree.files(folder) if path.endswith(".py") and _stem(path)[:1] not in ("_", "")]


def _by_stem(paths: list[str]) -> dict[str, str]:
    """Indexes files by their stem. Of two with one stem, the first is kept."""
    return {_stem(path): path for path in reversed(paths)}


class Validators:
    def __init__(self, context: Context, tree: Tree) -> None:
        self._context = context
        self._tree = tree
        self.built_in = _python_files(Folder(built_in_root()), "validators")
        self._built_in_by_stem = _by_stem(self.built_in)
        self.own = _python_files(tree, OWN_VALIDATORS)

    @cached_property
    def _own_sources(self) -> dict[str, bytes]:
        """Read once, so that the bytes that were checked for trust are the bytes that run."""
        sources = {}
        # Helpers too, such as `_shared.py`: a validator may import them.
        paths = [path for path in self._tree.files(OWN_VALIDATORS) if path.endswith(".py")]
        for path, content in self._tree.read_many(paths).items():
            if isinstance(content, ParseError):
                raise Unavailable(content.message)
            sources[path] = content
        return sources

    def own_digests(self) -> dict[str, str]:
        return {path: sha256_hex(source) for path, source in self._own_sources.items()}

    def find_installed(self, rule: Rule) -> str | None:
        """Finds the file in a built-in rule's or a plug-in's pack that has its name, or its validator's."""
        pack = self._context.registry.packs.get(rule.plugin)
        files = (
            _by_stem(_python_files(Folder(pack), f"{pack}/validators")) if pack else self._built_in_by_stem
        )
        return files.get(_stem(rule.path)) or files.get(rule.validator)

    def find_own(self, rule: Rule) -> str | None:
        """Finds the file named after the validator or the rule, or else the one that defines the function."""
        for name in (rule.validator, _stem(rule.path)):
            for path in self.own:
                if _stem(path) == name:
                    return path
        definition = rb"(?m)^(\xef\xbb\xbf)?def " + re.escape(rule.validator.encode()) + rb"\("
        return next((path for path in self.own if re.search(definition, self._own_sources[path])), None)

    def load(self, rule: Rule, path: str) -> Validator:
        module = self._load_own(path) if path in self.own else load_installed(path)
        function: Validator | None = getattr(module, rule.validator, None)
        if not callable(function):
            raise Invalid(f"{path} defines no function {rule.validator}", fix=f"add it, or mend {rule.path}")
        return function

    def _load_own(self, path: str) -> ModuleType:
        if self._trusted_package:
            return self._trusted_package.load(path.removeprefix(f"{OWN_VALIDATORS}/"))
        first = ""
        if self._context.reach == "tree" and not isinstance(self._tree, Folder):
            # The user can read and trust only what is on disk, which may differ from what is staged.
            on_disk = Validators(self._context, Folder(self._context.repo.root))
            if path in on_disk.own:
                return on_disk._load_own(path)
            first = "check out the commit, or restore the staged validators, and "
        # Trust covers every file at once. The words are the same for each rule, so they are printed once.
        files = (
            ", ".join(self._own_sources)
            if len(self._own_sources) <= _MOST_FILES_NAMED
            else f"{OWN_VALIDATORS}/"
        )
        message = "not run: this repository's validators are new or changed, and not trusted"
        raise Refused(message, fix=f"{first}read {files}, then run: tipstaff trust")

    @cached_property
    def _trusted_package(self) -> _OwnPackage | None:
        if not self._context.trust.covers("validators", self.own_digests()):
            return None
        sources = {path.removeprefix(f"{OWN_VALIDATORS}/"): text for path, text in self._own_sources.items()}
        return _OwnPackage(self._context.repo.path(OWN_VALIDATORS), sources)


def load_installed(path: str) -> ModuleType:
    """Imports a plug-in's validator by its absolute path, or a built-in one by its path in the pack."""
    name = "tipstaff_" + re.sub(r"\W", "_", path.removesuffix(".py"))
    specification = importlib.util.spec_from_file_location(name, os.path.join(built_in_root(), path))
    assert specification and specification.loader
    module = sys.modules[name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def needs_of(validator: Validator) -> tuple[str, ...]:
    """Names the records that a validator asks for, which are its parameters."""
    parameters = inspect.signature(validator).parameters.values()
    return tuple(it.name for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD))
