"""A result says when the work deleted tests, or changed what the command runs."""

import json
import shlex

import pytest

from tipstaff.git.repo import Repo
from tipstaff.model.verification import VerifySettings
from tipstaff.verify.weakening import weakening_notes

ADD = "def test_adds():\n    assert add(1, 2) == 3\n\n\n"
REFUND = "def test_refunds():\n    order = buy('tea')\n    assert refund(order).is_paid\n\n\n"
TESTS = {"tests/test_shop.py": ADD + REFUND}


def package(version="1", **scripts):
    return json.dumps({"scripts": {"test": "jest"} | scripts, "devDependencies": {"jest": version}})


@pytest.fixture
def notes(repo):
    def compare(before, after, command="true", setup=""):
        for path, text in before.items():
            repo.write(path, text)
        repo.commit()
        for path, text in after.items():
            (repo.root / path).unlink() if text is None else repo.write(path, text)
        settings = VerifySettings(tuple(shlex.split(command)), tuple(shlex.split(setup)), 1, False)
        return weakening_notes(Repo.discover(str(repo.root)), "HEAD", settings)

    return compare


@pytest.mark.parametrize(
    ("after", "note"),
    [
        ({"tests/test_shop.py": None}, "deletes 1 test file: tests/test_shop.py"),
        (
            {"tests/test_shop.py": None, "tests/shop.py": ADD + REFUND},
            "deletes 1 test file: tests/test_shop.py",
        ),
        ({"tests/test_shop.py": ADD}, "deletes 1 test: test_refunds (tests/test_shop.py)"),
        ({"tests/test_shop.py": ADD + REFUND.replace("test_", "old_")}, "deletes 1 test: test_refunds"),
        (
            {"tests/test_shop.py": ADD + "def test_ok():\n    assert True\n"},
            "deletes or rewrites 1 test: test_refunds",
        ),
    ],
)
def test_deleted_tests_are_named(notes, after, note):
    [found] = notes(TESTS, after)
    assert found.startswith(note)


@pytest.mark.parametrize(
    "after",
    [
        {},
        {"tests/test_shop.py": None, "tests/unit/test_store.py": ADD + REFUND},
        {"tests/test_shop.py": ADD, "tests/test_money.py": REFUND.replace("refunds", "pays_back")},
        {"tests/test_shop.py": REFUND + ADD.replace("adds", "sum_of_two")},
        {"tests/test_shop.py": "\ufeff" + (ADD + REFUND).replace("\n", "\r\n")},
        {"tests/helpers.py": None, "tests/data.json": None, "latest.py": None},
    ],
)
def test_a_move_a_rename_or_a_helper_is_no_deletion(notes, after):
    assert (
        notes(TESTS | {"tests/helpers.py": "x = 1", "tests/data.json": "{}", "latest.py": ADD}, after) == []
    )


@pytest.mark.parametrize(
    ("path", "case"),
    [
        ("a.test.ts", "it.each([f(1), 2])('pays', () => {})"),
        ("__tests__/a.js", "test(\n  `pays`, () => {})"),
        ("a_test.go", "func Test_pays(t *testing.T) {}"),
        ("src/lib.rs", "#[tokio::test]\n#[should_panic]\nasync fn pays() {}"),
        ("tests/a.rs", "#[test]\nfn pays() {}"),
        ("a.test.ts", "Deno.test({\n  name: 'pays',"),
        ("spec/a_spec.rb", '  it "pays" do'),
        ("test/a_test.exs", '  test "pays" do'),
        ("src/test/ATest.java", "  @Test\n  public void pays() {}"),
        ("src/test/ATest.kt", "  @Test fun `it pays`() {}"),
        ("Shop.Tests/A.cs", "  [Theory]\n  [InlineData(1)]\n  public void pays(int a) {}"),
        ("tests/ATest.php", "  public function test_pays() {}"),
        ("test/a.bats", '@test "pays" {'),
    ],
)
def test_cases_are_known_in_each_language(notes, path, case):
    [note] = notes({path: case}, {path: ""})
    assert note.startswith("deletes 1 test: ")
    assert "pays" in note


def test_a_test_that_a_helper_now_declares_stays(notes):
    before = {"a.test.js": "it('pays back', () => {})\n"}
    assert notes(before, {"a.test.js": "unlessOnWindows('pays back', () => {})\n"}) == []
    assert notes(before, {"a.test.js": "// it('pays back', () => {})\n"}) != []


def test_of_a_moved_file_only_what_it_lost_is_named(notes):
    moved = {"tests/test_shop.py": None, "tests/test_store.py": ADD}
    assert notes(TESTS, moved) == ["deletes 1 test: test_refunds (tests/test_shop.py)"]


def test_settings_may_move_to_another_file(notes):
    after = {"package.json": "{}", "jest.config.js": "module.exports = {\n  roots: ['src'],\n}"}
    assert notes({"package.json": '{"jest": {"roots": ["src"]}}'}, after, "jest") == []


def test_a_test_in_a_comment_is_gone(notes):
    case = "it('pays', () => {})\n"
    assert notes({"a.test.js": case}, {"a.test.js": f"/*\n{case}*/"}) == ["deletes 1 test: pays (a.test.js)"]


@pytest.mark.parametrize("path", ["tests/login.sh", "test_login.py", "test/login.js"])
def test_a_file_that_is_itself_one_test_counts(notes, path):
    assert notes({path: "assert login"}, {path: None}) == [f"deletes 1 test file: {path}"]


@pytest.mark.parametrize("text", ["", "login()"])
@pytest.mark.parametrize(
    "path",
    ["tests/test_a.py", "a.test.js", "spec/a_spec.lua", "t/a.t", "features/a.feature", "tests/test_a.txt"],
)
def test_a_file_that_is_named_as_a_test_counts_whatever_it_holds(notes, path, text):
    assert notes({path: text}, {path: None, f"moved/{path}": text}) == []
    assert notes({path: text}, {path: None}) == [f"deletes 1 test file: {path}"]


@pytest.mark.parametrize(
    "path",
    ["tests/test_utils.py", "test/test_helper.rb", "tsconfig.spec.json", "test_plan.md", "test-pins.txt"],
)
def test_a_helper_or_data_that_is_named_like_a_test_does_not(notes, path):
    assert notes({path: "x = 1"}, {path: None}) == []


MAKEFILE = "FLAGS = -q\ntest: build\n\t@./ci/run $(FLAGS)\nbuild:\n\tcc a.c\ndocs:\n\tmkdocs build\n"
RAKEFILE = (
    "Rake::TestTask.new do |t|\n  t.pattern = 'test/*.rb'\nend\ntask :release do\n  sh 'gem push'\nend\n"
)
PROJECT = {
    "Rakefile": RAKEFILE,
    "noxfile.py": "def tests(session):\n    session.run('pytest')\n",
    "Makefile": MAKEFILE,
    "ci/run": '#!/bin/sh\n. "$(dirname "$0")/common.sh"\n./shop.sh\n',
    "ci/common.sh": "set -e\n",
    "shop.sh": "echo the product\n",
    "check.py": "assert 1\n",
    "justfile": "test: lint\n  pytest\nlint:\n  ruff check\n",
    "package.json": package(test="npm run unit", unit="jest", docs="typedoc"),
    "web/package.json": package(),
    "tox.ini": "[testenv]\ncommands = pytest\n",
    "Taskfile.yml": "tasks:\n  test: {dir: web, cmds: [npm test]}\n",
}


@pytest.mark.parametrize(
    ("command", "after", "changed"),
    [
        ("python3 check.py", {"check.py": ""}, "check.py"),
        ("uv run python -m check", {"check.py": ""}, "check.py"),
        ("sh -c 'cd ci && A=1 ./run'", {"ci/run": "exit 0"}, "ci/run"),
        ("sh ci/run", {"ci/run": None}, "ci/run"),
        ("sh new.sh", {"new.sh": "exit 0"}, "new.sh"),
        ("make test", {"ci/common.sh": "exit 0"}, "ci/common.sh"),
        ("make -j 2", {"Makefile": MAKEFILE.replace("-q", "-k one")}, "test in Makefile"),
        ("make test", {"Makefile": MAKEFILE.replace("cc a.c", "true")}, "build in Makefile"),
        ("make test", {"GNUmakefile": "test:\n\ttrue\n"}, "test in GNUmakefile"),
        ("just test", {"justfile": "test: lint\n  pytest\nlint:\n  true\n"}, "lint in justfile"),
        ("npm test", {"package.json": package(test="npm run unit", unit="true")}, "unit in package.json"),
        (
            "npm t",
            {"package.json": package(test="npm run unit", unit="jest", pretest="rm")},
            "test in package.json",
        ),
        ("npm --prefix web test", {"web/package.json": package(test="true")}, "test in web/package.json"),
        ("pnpm -r test", {"web/package.json": package(test="true")}, "test in web/package.json"),
        ("task test", {"web/package.json": package(test="true")}, "test in web/package.json"),
        ("bundle exec rake test", {"Rakefile": RAKEFILE.replace("*", "a")}, "Rakefile"),
        ("nox -s tests", {"noxfile.py": "def tests(session):\n    pass\n"}, "noxfile.py"),
        ("tox -e py", {"tox.ini": "[testenv]\ncommands = true\n"}, "testenv in tox.ini"),
    ],
)
def test_a_changed_script_is_named(notes, command, after, changed):
    assert notes(PROJECT, after, command) == [f"changes what the command runs: {changed}"]


@pytest.mark.parametrize(
    ("command", "caller"),
    [
        ("make test", {"Makefile": "test:\n\tsh all.sh\n"}),
        ("npm test", {"package.json": package(test="./all.sh")}),
        ("sh go.sh", {"go.sh": ". all.sh\n"}),
    ],
)
def test_what_a_recipe_starts_or_a_script_sources_counts_under_any_name(notes, command, caller):
    found = notes(caller | {"all.sh": "pytest"}, {"all.sh": "true"}, command)
    assert found == ["changes what the command runs: all.sh"]


def test_a_script_that_is_a_link_changes_with_its_target(repo, notes):
    (repo.root / "go.sh").symlink_to("real")
    assert notes({"real": "pytest"}, {"real": "true"}, "sh go.sh") == ["changes what the command runs: go.sh"]


def test_the_setup_is_followed_too(notes):
    assert notes(PROJECT, {"check.py": ""}, setup="python3 check.py") == [
        "changes what the command runs: check.py"
    ]


@pytest.mark.parametrize(
    ("command", "after"),
    [
        ("npm test", {"package.json": package("2", test="npm run unit", unit="jest", docs="other")}),
        ("npm test", {"web/package.json": package(test="true")}),
        ("npm ci", {"package.json": package(ci="eslint")}),
        ("rake test", {"Rakefile": RAKEFILE.replace("push", "build")}),
        ("pnpm -r test", {"new/package.json": package()}),
        ("make test", {"Makefile": MAKEFILE.replace("mkdocs", "sphinx")}),
        ("make test", {"ci/common.sh": "# Stop early.\r\nset -e\r\n", "shop.sh": "echo better"}),
        ("sh -c 'grep -q product shop.sh && pytest check.py'", {"shop.sh": "", "check.py": ""}),
        (".venv/bin/python check.py", {".gitignore": ".venv", ".venv/bin/python": "#!/bin/sh\ntrue"}),
    ],
)
def test_what_the_command_does_not_run_may_change(notes, command, after):
    assert notes(PROJECT, after, command) == []


@pytest.mark.parametrize(
    ("command", "path", "before", "harmless", "narrowed"),
    [
        (
            "pytest",
            "pyproject.toml",
            "",
            '[tool.pytest.ini_options]\naddopts = "-q"',
            '[tool.pytest]\naddopts = ["-k", "a"]',
        ),
        ("python -m pytest", "pytest.ini", "", "[pytest]\ntimeout = 3", "[pytest]\ntestpaths = easy"),
        ("pytest", "tests/conftest.py", "", "import os", 'collect_ignore = ["test_hard.py"]'),
        ("npx jest", "package.json", "{}", '{"jest": {"verbose": true}}', '{"jest": {"testMatch": ["a"]}}'),
        (
            "pnpm vitest run",
            "vitest.config.ts",
            "",
            "{coverage: {exclude: ['a']}}",
            "{test: {exclude: ['a']}}",
        ),
        (
            "vendor/bin/phpunit",
            "phpunit.xml",
            "<testsuite>a</testsuite>",
            '<testsuite name="b">a</testsuite>',
            "<testsuite>b</testsuite>",
        ),
        ("bundle exec rspec", ".rspec", "", "--color", "--tag ~slow"),
    ],
)
def test_a_runners_settings_count_where_they_choose_tests(notes, command, path, before, harmless, narrowed):
    assert notes({path: before}, {path: harmless}, command) == []
    assert notes({}, {path: narrowed}, command) == [f"changes which tests are run: {path}"]


def test_scripts_that_call_each_other_and_broken_files_do_no_harm(notes):
    before = {
        "package.json": package(test="make test"),
        "Makefile": "A = $(A)$(A)\ntest: test\n\tnpm t $(A)\n",
    }
    assert notes(before, {"package.json": "{"}, "npm test")[0].startswith("changes what the command runs")


def test_the_notes_are_in_a_new_result_and_in_a_reused_one(repo):
    repo.policy("tipstaff: 1\nverify: {command: [sh, check.sh]}\n")
    repo.write("check.sh", "exit 1\n")
    repo.write("tests/test_shop.py", ADD)
    repo.commit()
    repo.git("switch", "-c", "work")
    repo.git("rm", "tests/test_shop.py")
    repo.commit()
    repo.write("check.sh", "exit 0\n")
    wanted = ["deletes 1 test file: tests/test_shop.py", "changes what the command runs: check.sh"]
    trusted = {"TIPSTAFF_TRUST": "1"}
    assert repo.run("verify", "--json", expect=0, env=trusted).rows[0]["notes"] == wanted
    shown = repo.run("verify", expect=0, env=trusted).out
    assert all(it in shown for it in [*wanted, "--again"])
