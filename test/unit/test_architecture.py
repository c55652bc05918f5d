"""What import-linter cannot see, and the one table of options."""

import ast
import re

import pytest
import typer

from support.sandbox import PROJECT
from tipstaff.cli.app import build_app
from tipstaff.cli.commands import NAMES, quick_command

# Each of these keeps a library, or another command, out of a call that has no use for it.
LATE_IMPORTS = {
    "cli/commands/__init__.py": "every other command",
    "cli/commands/act.py": "rich",
    "cli/commands/guard.py": "the engine and the store",
    "cli/commands/mcp.py": "mcp",
    "cli/commands/status.py": "rich",
    "cli/commands/verify.py": "the records",
    "views/usage.py": "the branches",
}
NEVER_IN_A_HOOK = ("act", "demo", "cli/commands", "views", "report/html", "system/http")


def imports(node):
    return [it for it in ast.walk(node) if isinstance(it, ast.Import | ast.ImportFrom)]


def test_validators_import_the_api_alone():
    lines = (
        line for file in PROJECT.glob("validators/*/*.py") for line in imports(ast.parse(file.read_text()))
    )
    assert {name for line in lines for name in re.findall(r"\btipstaff[\w.]*", ast.unparse(line))} == {
        "tipstaff.api"
    }


@pytest.mark.parametrize("package", NEVER_IN_A_HOOK)
def test_code_that_no_hook_runs_imports_at_the_top(package):
    for file in PROJECT.glob(f"tipstaff/{package}/**/*.py"):
        functions = (it for it in ast.walk(ast.parse(file.read_text())) if isinstance(it, ast.FunctionDef))
        is_allowed = str(file.relative_to(PROJECT / "tipstaff")) in LATE_IMPORTS
        assert any(map(imports, functions)) == is_allowed, file


def modules_named_as_text(source):
    """Finds `"tipstaff.a.b"`, `"tipstaff.a.b:name"`, and an f-string that starts as a module's name does."""
    for node in ast.walk(ast.parse(re.sub(r"getLogger\(.*\)", "getLogger()", source))):
        if isinstance(node, ast.JoinedStr):
            if re.match(r"f.(tipstaff\.\w+\.\{|tipstaff\.\{.*:|\{__(name|package)__\}\.)", ast.unparse(node)):
                yield ast.unparse(node)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"tipstaff(\.\w+)+(:\w+)?", str(node.value)):
            path = PROJECT / node.value.partition(":")[0].replace(".", "/")
            if path.is_dir() or path.with_suffix(".py").exists():
                yield node.value


def test_no_module_is_named_as_text():
    samples = ('"tipstaff.cli.app:run_app"', 'f"tipstaff.report.{it}:render"', 'f"{__name__}.{it}"')
    assert all(any(modules_named_as_text(sample)) for sample in samples)
    found = {str(it): list(modules_named_as_text(it.read_text())) for it in PROJECT.glob("tipstaff/**/*.py")}
    assert not {file: names for file, names in found.items() if names}


@pytest.mark.parametrize("package", ["cli", "report", "demo", "views", "act"])
def test_code_whose_edits_do_not_drop_the_cache_puts_nothing_into_it(package):
    for file in PROJECT.glob(f"tipstaff/{package}/**/*.py"):
        assert not re.search(r"cache\.(save|memo)|parse_files", file.read_text()), file


def test_usage_imports_the_branches_only_for_outcomes_and_no_other_command(repo):
    def imported(*options):
        run = repo.run("usage", *options, expect=0, env={"PYTHONPROFILEIMPORTTIME": "1"})
        return {line.rpartition("|")[2].strip() for line in run.err.splitlines()}

    modules = imported()
    assert {it for it in modules if ".cli.commands." in it} == {"tipstaff.cli.commands.usage"}
    assert not modules & {"typer", "tipstaff.records.branches"}
    assert "tipstaff.records.branches" in imported("--by", "outcome")


def test_each_command_has_a_module_and_is_listed():
    modules = {file.stem for file in PROJECT.glob("tipstaff/cli/commands/*.py") if "_" not in file.stem}
    assert set(typer.main.get_command(build_app()).commands) == set(NAMES) == modules
    for name in NAMES:
        assert list(typer.main.get_command(build_app(name)).commands) == [name]


@pytest.mark.parametrize("name", [*filter(quick_command, NAMES)])
def test_the_quick_parser_reads_every_option_as_typer_does(name):
    quick, slow = quick_command(name), typer.main.get_command(build_app(name)).commands[name]
    for option in quick.options:
        for flag in option.flags:
            valued = ([flag, "a=b"], [f"{flag}=a=b"], [f"{flag}="], [flag, "-x", flag, "y"])
            for arguments in valued if option.metavar else ([flag], [flag, flag]):
                expected = slow.make_context(name, list(arguments)).params[option.name]
                assert quick.parse(arguments) == {option.name: list(expected) if option.repeats else expected}
            assert quick.parse([flag] if option.metavar else [f"{flag}=yes"]) is None
