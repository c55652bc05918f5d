"""The test command that a project's files suggest."""

import json
import shlex
import subprocess

import pytest

from tipstaff.git.trees import Folder
from tipstaff.verify.proposal import propose

PLAIN_TEST = "def test_sum():\n    assert 1\n"
UNIT_TEST = "import unittest\nclass Sum(unittest.TestCase):\n    def test_sum(self): pass\n"


def package(test, **more):
    scripts = test if isinstance(test, dict) else {"test": test}
    return {"package.json": json.dumps({"scripts": scripts, "devDependencies": {"jest": "1"}} | more)}


def uv(project):
    return {"uv.lock": "", "pyproject.toml": project}


@pytest.fixture
def proposed(tmp_path):
    def write_and_propose(files):
        for path, content in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return propose(Folder(str(tmp_path)))

    return write_and_propose


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (package("jest"), "npm test"),
        (package("jest -w 2 --watchAll=false"), "npm test"),
        (package("jest") | {"yarn.lock": ""}, "yarn test"),
        (package("jest") | {"bun.lock": ""}, "bun run test"),
        (package("jest", packageManager="pnpm@9.0.0") | {"package-lock.json": "{}"}, "pnpm test"),
        (package("tsc && vitest"), "npm test -- --run"),
        (package("vitest") | {"pnpm-lock.yaml": ""}, "pnpm test --run"),
        (package("vitest run"), "npm test"),
        (package({"test": "npm run unit", "unit": "vitest"}), "env CI=true npm test"),
        (package("react-scripts test"), "npm test -- --watchAll=false"),
        (package({"test": "jest --watch", "test:ci": "jest"}), "npm run test:ci"),
        (package("jest") | {"Cargo.toml": ""}, "sh -c 'npm test && cargo test'"),
        (package("jest && cargo test") | {"Cargo.toml": ""}, "npm test"),
        (package("jest") | {"Makefile": "lint test: build\n\t@go test\nbuild:\n"}, "make test"),
        ({"Makefile": "test: unit\nunit:\n\tctest\n"}, "make test"),
        ({"Makefile": "test := 1\n.PHONY: test\nall:\n\tcc a.c\n", "go.mod": ""}, "go test ./..."),
        ({"justfile": "test *flags:\n  cargo test {{flags}}\n"}, "just test"),
        ({"justfile": "test name:\n  cargo test {{name}}\n", "Cargo.toml": ""}, "cargo test"),
        ({"Taskfile.yml": "tasks:\n  test:\n    cmds: [{task: unit}]\n  unit: go test\n"}, "task test"),
        ({"mise.toml": '[tasks.test]\nrun = ["go test"]\n'}, "mise run test"),
        ({"script/test": "#!/usr/bin/env bash\nrspec\n"}, "bash script/test"),
        (uv('[dependency-groups]\ndev = ["pytest>=8"]'), "uv run --frozen pytest"),
        (uv('[dependency-groups]\nqa = ["pytest"]'), "uv run --frozen --group qa pytest"),
        (uv('[project.optional-dependencies]\nt = ["pytest"]'), "uv run --frozen --extra t pytest"),
        (uv("") | {"tests/test_a.py": PLAIN_TEST}, "uv run --frozen --with pytest pytest"),
        ({"pyproject.toml": '[tool.poetry.group.dev.dependencies]\npytest = "*"'}, "poetry run pytest"),
        ({"pyproject.toml": '[tool.hatch.envs.default.scripts]\ntest = "pytest"'}, "hatch run test"),
        ({"pdm.lock": "", "pyproject.toml": '[tool.pdm.scripts]\ntest = "pytest"'}, "pdm run test"),
        ({"tox.ini": "[testenv]\ncommands = pytest\n"}, "tox -e py"),
        ({"tox.ini": "[flake8]\n", "test_a.py": PLAIN_TEST}, "python3 -m pytest"),
        ({"pytest.ini": "", "src/shop/__init__.py": ""}, "env PYTHONPATH=src python3 -m pytest"),
        ({"tests/test_a.py": UNIT_TEST}, "python3 -m unittest discover -s tests"),
        ({"tests/test_a.py": UNIT_TEST, "tests/test_b.py": PLAIN_TEST}, "python3 -m pytest"),
        ({"tests/no_package/test_a.py": UNIT_TEST}, "python3 -m pytest"),
        ({"manage.py": "DJANGO_SETTINGS_MODULE"}, "python3 manage.py test"),
        ({"poetry.lock": "", "Makefile": "test:\n\tA=1 pytest\n"}, "poetry run make test"),
        ({"uv.lock": "", "Makefile": "test:\n\tuv run pytest\n"}, "make test"),
        (package("npm run a && jest") | {"bun.lock": "", "package-lock.json": "{}"}, "npm test"),
        ({"Makefile": "check:\n\t./run-all\n"}, "make check"),
        ({"Makefile": "check:\n\tgo vet\n", "go.mod": ""}, "go test ./..."),
        ({"Makefile": "test:\n\t@echo ok\n", "go.mod": ""}, "go test ./..."),
        ({"test.sh": "prove t\n"}, "sh test.sh"),
        ({"scripts/run-tests": "#!/bin/bash\nprove t\n"}, "bash scripts/run-tests"),
        ({"tests/test_a.py": "from suites import *\n"}, "python3 -m pytest"),
        ({"setup.py": "", "tests/__init__.py": ""}, "python3 -m pytest"),
        ({"Cargo.toml": "[workspace]\n"}, "cargo test --workspace"),
        ({"gradlew": "", "build.gradle": ""}, "./gradlew test"),
        ({"mvnw": "", "pom.xml": ""}, "./mvnw test"),
        ({"Gemfile": "", ".rspec": ""}, "bundle exec rspec"),
        ({"Rakefile": "Rake::TestTask.new"}, "rake test"),
        ({"mix.exs": ""}, "mix test"),
        ({"Shop.sln": '"Shop.Tests.csproj"'}, "dotnet test Shop.sln"),
        ({"composer.json": "{}", "phpunit.xml.dist": ""}, "vendor/bin/phpunit"),
        ({"Package.swift": '.testTarget(name: "A")'}, "swift test"),
        ({"deno.jsonc": '// Tasks\n{"tasks": {"test": "deno test -A"}}'}, "deno task test"),
    ],
)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["lf", "windows"]
)
def test_the_command_is_the_projects_own(proposed, files, command, saved):
    assert proposed({path: saved(text) for path, text in files.items()}).command == shlex.split(command)


@pytest.mark.parametrize(
    "files",
    [
        {},
        package('echo "Error: no test specified" && exit 1'),
        package("jest --watchAll"),
        package("mocha -w"),
        package({"test": "npm run dev", "dev": "nodemon --exec mocha"}),
        package({"test": 3}),
        package({"check": "tsc"}),
        {"Makefile": "test:\n\t@exit 1\n"},
        {"Makefile": "test:\n\t@echo none yet\n"},
        {"pyproject.toml": "[tool.ruff]\n# We may use pytest one day.\n"},
        {"package.json": '{"scripts": {"test": "jest",'},
        {"package.json": "[" * 100_000},
        {"package.json": '{"scripts": [], "dependencies": 1}', "uv.lock": "", "pyproject.toml": "tool = 1"},
        {"pyproject.toml": "[tool", "Taskfile.yml": "a: [", "tox.ini": "no section", "mise.toml": b"\xff\0"},
        {"pyproject.toml": '[tool.hatch.envs.default.scripts\ntest = "pytest"'},
        {"Makefile/a": "", "tests": ""},
    ],
)
def test_a_placeholder_a_watcher_or_a_broken_file_gives_none(proposed, files):
    assert proposed(files) is None


@pytest.mark.parametrize(
    ("files", "install"),
    [
        (package("jest") | {"package-lock.json": "{}"}, "npm ci"),
        (package("jest"), "npm install --no-package-lock"),
        (package("jest", packageManager="yarn@4.1.0") | {"yarn.lock": ""}, "yarn install --immutable"),
        (package("jest", devDependencies={"husky": "9"}), "HUSKY=0 npm install --no-package-lock"),
        (package("jest") | {"Makefile": "test:\n\tnpx jest\n", "package-lock.json": "{}"}, "npm ci"),
    ],
)
def test_a_bare_checkout_is_installed_without_changing_the_repository(proposed, files, install):
    assert proposed(files).setup == ["sh", "-c", f"test -d node_modules || {install}"]


@pytest.mark.parametrize(
    ("files", "command"), [({"Makefile": "test:\n\t@true\n"}, "make test"), (package("echo ok"), "npm test")]
)
def test_a_task_that_is_still_idle_is_proposed_last_and_said_to_be_so(proposed, files, command):
    found = proposed(files)
    assert (found.command, found.setup) == (command.split(), [])
    assert "tests nothing so far" in found.source


def test_a_project_without_dependencies_needs_no_setup(proposed):
    assert proposed(package("node --test", devDependencies={})).setup == []


def test_the_setup_leaves_an_installed_checkout_alone(proposed, tmp_path):
    installer = "#!/bin/sh\necho installs\n"
    setup = proposed(package("jest") | {"package-lock.json": "{}", "bin/npm": installer}).setup
    (tmp_path / "bin/npm").chmod(0o755)

    def output():
        return subprocess.check_output(setup, cwd=tmp_path, env={"PATH": f"{tmp_path}/bin:/bin"})

    assert output() == b"installs\n"
    (tmp_path / "node_modules").mkdir()
    assert output() == b""
