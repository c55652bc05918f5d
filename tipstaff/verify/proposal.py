"""Proposes a command that runs a project's tests, from its own files. Nothing is run."""

import re
import shlex
from collections.abc import Iterator
from itertools import product

from tipstaff.git.trees import Tree
from tipstaff.verify.project_files import ProjectFiles
from tipstaff.verify.proposal_node import node_setup, propose_for_node, script_call
from tipstaff.verify.proposal_parts import Proposal, is_fit_to_run, is_idle, joined, shell, whole_script
from tipstaff.verify.proposal_python import propose_for_python, python_launcher, python_setup
from tipstaff.verify.recipes import read_recipes

_TASK_RUNNERS = {"just": "just", "make": "make", "task": "task", "mise": "mise run"}
_SCRIPT_NAMES = ("test", "tests", "run_tests", "run-tests", "runtests")
_SCRIPTS = [
    f"{folder}{name}{ending}"
    for folder in ("script/", "scripts/", "bin/", "")
    for name in _SCRIPT_NAMES
    for ending in ("", ".sh")
]
_LAST_RESORTS = ("test", "tests", "check")
"""`check` is GNU's name for the tests, and other projects' name for the linters."""
_ADMITS_IT = r"(?i)\b(?:no|none|not|todo|skip\w*|exit [1-9]\d*|false)\b"
_BUNDLE = "bundle check || bundle install"
_COMPOSER = "test -d vendor || composer install"
_ECOSYSTEMS = (
    (("Cargo.toml", r"(?m)^\[workspace", "cargo test --workspace", ""), ("Cargo.toml", "", "cargo test", "")),
    (("go.mod", "", "go test ./...", ""),),
    (
        ("gradlew", "", "./gradlew test", ""),
        ("mvnw", "", "./mvnw test", ""),
        ("pom.xml", "", "mvn test", ""),
        ("build.gradle", "", "gradle test", ""),
        ("build.gradle.kts", "", "gradle test", ""),
        ("build.sbt", "", "sbt test", ""),
    ),
    (
        (".rspec", "", "bundle exec rspec", _BUNDLE),
        ("spec/spec_helper.rb", "", "bundle exec rspec", _BUNDLE),
        ("bin/rails", "", "bin/rails test", _BUNDLE),
        ("Rakefile", r"TestTask\.(new|create)|task\W+test\b(?!:\w)", "bundle exec rake test", _BUNDLE),
    ),
    (("mix.exs", "", "mix test", "test -d deps || mix deps.get"),),
    (
        ("composer.json", r'"test"\s*:\s*[\["]', "composer test", _COMPOSER),
        ("tests/Pest.php", "", "vendor/bin/pest", _COMPOSER),
        ("phpunit.xml", "", "vendor/bin/phpunit", _COMPOSER),
        ("phpunit.xml.dist", "", "vendor/bin/phpunit", _COMPOSER),
        ("phpunit.dist.xml", "", "vendor/bin/phpunit", _COMPOSER),
    ),
    (("Package.swift", r"\.testTarget", "swift test", ""),),
    (
        ("pubspec.yaml", "flutter_test:", "flutter test", ""),
        ("pubspec.yaml", r"(?m)^ +test:", "dart test", ""),
    ),
    (("gleam.toml", "", "gleam test", ""),),
    (("build.zig", r'step\(\s*"test"', "zig build test", ""),),
    (("stack.yaml", "", "stack test", ""),),
    (("dune-project", "", "dune runtest", ""),),
)
"""A file, what it must hold, the command, and the setup. Of each group, the first row that fits counts."""


def propose(tree: Tree) -> Proposal | None:
    """Gives the project's own entry point for tests, or else the usual command of each of its languages."""
    if broken_manifest(tree):
        return None
    files = ProjectFiles.of(tree)
    node = propose_for_node(files)
    others = [*filter(None, [propose_for_python(tree, files)]), *_by_table(files), *_dotnet(tree, files)]
    if own := _entry_point(files):
        command, source, script = own
        if launcher := python_launcher(files, script):
            command, script = [*launcher, *command], f"{launcher[0]} {script}"
        setups = [node_setup(files, script), python_setup(files, script)]
        setups += [it.setup for it in others if it.setup[:1] == ["sh"] and _calls(script, it)]
        return Proposal(command, joined(setups), source)
    if node:
        script = whole_script(read_recipes(files, "npm"), "test")
        others = [node, *(it for it in others if not _calls(script, it))]
    elif deno := _deno(files):
        others.append(deno)
    if not others:
        return _last_resort(files)
    # A gate that tested one language of two would pass work that it never ran.
    commands, setups = [it.command for it in others], [it.setup for it in others]
    return Proposal(joined(commands), joined(setups), " and ".join(it.source for it in others))


def broken_manifest(tree: Tree) -> str:
    """Says what is wrong with a manifest, if anything. Without it, the other files would mislead."""
    return next(filter(None, map(ProjectFiles.of(tree).fault, ("package.json", "pyproject.toml"))), "")


def _entry_point(files: ProjectFiles) -> tuple[list[str], str, str] | None:
    """Gives the command, the file and the text of a task or script that is named for the tests."""
    for runner, start in _TASK_RUNNERS.items():
        recipes = read_recipes(files, runner)
        for name in ("test", "tests"):
            script = whole_script(recipes, name)
            if is_fit_to_run(script) and not recipes[name].wants_arguments:
                return [*start.split(), name], recipes[name].path, script
    for path in _SCRIPTS:
        # A script that is not executable, as one saved on Windows, still says what reads it.
        found = re.match(r"#! ?\S*/(?:env )?((?:ba|z)?sh|python3|ruby|node)\b", script := files.text(path))
        reader = found[1] if found else "sh" if path.endswith(".sh") else ""
        if reader and is_fit_to_run(script):
            return [reader, path], path, script
    return None


def _last_resort(files: ProjectFiles) -> Proposal | None:
    """Gives a task that may not be the tests, or not yet. One that says there are none is passed over."""
    starts = {runner: start.split() for runner, start in _TASK_RUNNERS.items()}
    for name, runner in product(_LAST_RESORTS, [*starts, "npm"]):
        recipes = read_recipes(files, runner)
        script = whole_script(recipes, name)
        if not script.strip() or recipes[name].wants_arguments:
            continue
        command = [*starts[runner], name] if runner in starts else script_call(files, name)
        if name == "check" and runner == "make" and is_fit_to_run(script):
            return Proposal(command, [], recipes[name].path)
        if name != "check" and is_idle(script) and not re.search(_ADMITS_IT, script):
            return Proposal(command, [], f"{recipes[name].path}, where it tests nothing so far")
    return None


def _calls(script: str, proposal: Proposal) -> bool:
    """Tells whether a script already uses the tool that a proposal would."""
    tool = "pytest" if "pytest" in proposal.command else proposal.command[0].rpartition("/")[2]
    return bool(re.search(rf"\b{re.escape(tool)}\b", script))


def _by_table(files: ProjectFiles) -> Iterator[Proposal]:
    for rows in _ECOSYSTEMS:
        for path, holds, command, setup in rows:
            if files.has(path) and re.search(holds, files.text(path)):
                if setup == _BUNDLE and not files.first("Gemfile", "gems.rb"):
                    command, setup = command.removeprefix("bundle exec "), ""
                yield Proposal(shlex.split(command), shell(setup), path)
                break


def _dotnet(tree: Tree, files: ProjectFiles) -> Iterator[Proposal]:
    solutions = [it for it in tree.names("") if it.endswith((".sln", ".slnx"))]
    solutions = solutions or [it for it in tree.names("") if it.endswith((".csproj", ".fsproj"))]
    if len(solutions) == 1 and re.search("Test|Spec|[xn]unit", files.text(solutions[0])):
        yield Proposal(["dotnet", "test", solutions[0]], [], solutions[0])


def _deno(files: ProjectFiles) -> Proposal | None:
    if not (path := files.first("deno.json", "deno.jsonc")):
        return None
    # The file may hold comments, and is then searched as text.
    task = re.search(r'"test"\s*:\s*"(.*)"', files.text(path))
    if script := whole_script(read_recipes(files, "deno"), "test") or (task[1] if task else ""):
        return Proposal(["deno", "task", "test"], [], path) if is_fit_to_run(script) else None
    is_deno_only = not files.has("package.json")
    return Proposal(["deno", "test"], [], path) if is_deno_only else None
