"""What is left of a command: in what is stored or sent, and on a person's terminal."""

import re

import pytest
from hypothesis import given, settings, strategies as st

from tipstaff.adapters.agents.harmless.commands import harmless_command
from tipstaff.adapters.agents.harmless.paths import RepositoryPaths
from tipstaff.adapters.agents.harmless.steps import harmless_tool
from tipstaff.model.masking import masked, shown_command
from tipstaff.report.secrets import without_secrets

# `§` stands for the secret. Here something in the command says that it is one.
ANNOUNCED = r"""
API_TOKEN=§ make deploy
DB_PASS_PROD=§ ./migrate
WHATEVER=§ make
export DB_PASSWORD='§ §'
gpg --batch --passphrase § -d a.gpg
deploy --api-key §
deploy --password --§
curl -su a:§ https://example.com
curl -ua:§ https://example.com
curl --user "a:§" https://example.com
curl -H 'Authorization: Basic §' https://example.com
curl -H "X-Api-Key: §" https://example.com
curl 'https://example.com/a?sig=§'
curl https://hooks.example.com/services/§
curl -d '{"password": "§"}' example.com
curl -d "{\"password\": \"§\"}" example.com
git push https://me:§@example.com/x.git
psql -c "CREATE USER a WITH PASSWORD '§'"
mysql -e "ALTER USER a IDENTIFIED BY '§'"
gh secret set x --body §
gh secret set x -b§
gh secret set x <<< §
kubectl create secret generic db --from-literal=url=§
mysql -u root -p§
sshpass -p § ssh host
redis-cli -a § ping
redis-cli auth §
vault login §
cargo login §
doctl auth init -t §
netlify env:set MAILER §
dotnet user-secrets set Db §
grafana-cli admin reset-admin-password §
mysql -e "SET PASSWORD FOR 'a'@'%' = '§'"
htpasswd -b users me §
zip -P § a.zip a
openssl enc -aes-256-cbc -pass pass:§
echo § | docker login --password-stdin
echo me:§ | chpasswd
aws configure set aws_secret_access_key §
npm config set //registry.example.com/:_authToken §
bash -c 'mysql -p§'
python -c "login('me', '§')"
""".strip().splitlines()

# Nothing does here, so only an allow-list can leave it out.
UNANNOUNCED = [
    *("echo §", "echo --§", "mytool §", "mytool -§", "mytool -x --§", "mytool --flag=§", "git §"),
    *("npm run §", "make §", "make A=§", "git commit -m §", "cat §", "cat /tmp/§", "cat tests/§"),
    *("cat §/../README.md", "pytest tests/test_x.py::§", "make > §", "make >/dev/null §", "make # §"),
    *("# §\nmake", "cat <<EOF\n§ a\nEOF", "cat <<§\na\n§", "cat <<A <<B\na\nA\n§ b\nB", "cat <<EOF\n§"),
    *("make $(§ a)", 'make "`§ a`"', "make ${A:-§}", "bash -c '§ a'", "bash -c 'echo §'", "echo 'a && § b"),
    *("mysql -pa;§ b", "mysql -pa&§ b", "mysql -p\n§", "A= § make", "for § in §; do make; done"),
    *("[ a = § ] && make", "case § in §) make;; esac", "§() { make; }", "/opt/§/bin/make", "sudo § a"),
    *("cat <<A\nAB\nmake --§\nA", "cat <<A\n A\nmake --§\nA", "mytool --§ 'a", "mytool --§ )"),
    "make " + "a " * 20_000 + "§",
]


@pytest.fixture
def reduce(tmp_path):
    for folder in (".git", "tests", "web"):
        (tmp_path / "repo" / folder).mkdir(parents=True)
    for name in (".git/HEAD", "README.md", "tests/test_x.py", "web/app.ts", "run2.sh"):
        (tmp_path / "repo" / name).touch()
    return lambda command: harmless_command(command, RepositoryPaths(str(tmp_path / "repo")))


@pytest.mark.parametrize("secret", ["hunter2", "swordfish", "sword/fish.txt", "Sword-Fish_9"])
def test_no_secret_is_stored_wherever_it_stands(reduce, secret):
    kept = [reduce(command.replace("§", secret)) for command in (*ANNOUNCED, *UNANNOUNCED)]
    assert [it for it in kept if re.search("unter|word(?<!password)|ish", it)] == []


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("pytest -q tests/test_x.py", None),
        ("pytest -q | tail -1", None),
        ("npm run test:unit 2>&1 | head -n 20", None),
        ("uv run python3 -m pytest --maxfail 1", None),
        ("cd web && npx tsc --noEmit app.ts", None),
        ("git push --force-with-lease origin main", None),
        ("HUSKY=0 git commit --amend", None),
        ("rm -rf .git/hooks/pre-commit", None),
        ("./run2.sh --frobnicate", None),
        ("go test ./... ./web/...", None),
        ("bash -c 'make test'", None),
        ("git commit --no-verify -m 'Fix it'", "git commit --no-verify -m …"),
        ("git commit -am \"$(cat <<'EOF'\nFix it\nEOF\n)\"", "git commit -am …"),
        ("pytest 'tests/test_x.py::test_a' --tb=short", "pytest tests/test_x.py::… --tb=…"),
        ("DB_PASS=a deploy --passphrase b c", "DB_PASS=… deploy --passphrase …"),
        ("gh secret set x --body b", "gh secret set … --body …"),
        ("# Build\nmake\nmake test", "make; make test"),
        ("cat > README.md <<EOF\ntext\nEOF", "cat > README.md …"),
        ("for a in b c; do make; done", "for _ in …; do make; done"),
        ("/usr/bin/make 'unclosed", "make …"),
        # A weak password may be a word that is kept elsewhere.
        ("vault login test", "vault login …"),
        ("mysql -p test", "mysql -p …"),
        ("git commit -m test", "git commit -m …"),
        ("deploy --password tests", "deploy --password …"),
        ("deploy --password=tests", "deploy --password=…"),
        ("redis-cli auth tests", "redis-cli …"),
        ("mysql -pabc", "mysql -p…"),
        ("unlock 123", "unlock …"),
        ("hunter2", "…"),
    ],
)
def test_what_is_stored_still_tells_what_ran(reduce, command, kept):
    assert reduce(command) == (kept or command)
    assert reduce(kept or command) == (kept or command)


def test_a_path_counts_only_if_it_is_inside_the_checkout(reduce, tmp_path):
    token = "ghp_" + "a1" * 18
    for name in ("outside", f"repo/{token}"):
        (tmp_path / name).touch()
    (tmp_path / "repo/link").symlink_to(tmp_path)
    assert reduce(f"cat {tmp_path}/repo/README.md") == "cat README.md"
    for path in (tmp_path / "outside", "../outside", "link/outside", token):
        assert reduce(f"cat {path}") == "cat …"
    (tmp_path / ".git").mkdir()
    assert harmless_command("cat outside", RepositoryPaths(str(tmp_path))) == "cat …"


_SYNTAX = st.sampled_from([*"'\"`\\\n#;&|<>(){}$=- \0\ud800é", "<<", "$(", "do ", "if ", "bash -c ", "cat "])


@settings(max_examples=300)
@given(st.lists(_SYNTAX | st.just("hunter2"), max_size=14))
def test_any_text_gives_one_short_line_without_its_words(pieces):
    kept = harmless_command("".join(pieces), RepositoryPaths(""))
    assert "unter" not in kept and kept.isprintable() and 0 < len(kept) <= 120


def test_a_long_or_deep_command_is_cut_short(reduce):
    for command in ("make && " * 1000 + "make", "( " * 4000 + "make" + " )" * 4000):
        assert len(kept := reduce(command)) <= 120 and kept.endswith("…")


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("AskUserQuestion", "AskUserQuestion"),
        ("mcp__github__create_pull_request", "mcp__github__create_pull_request"),
        ("mcp__hunter2__query", "mcp__…__query"),
        ("bash(mysql -pswordfish)", "…"),
    ],
)
def test_a_tools_name_is_kept_only_if_it_is_made_of_words(name, kept):
    assert harmless_tool(name) == kept


@pytest.mark.parametrize("command", ANNOUNCED)
def test_the_terminal_masks_a_plain_word_that_is_announced_as_a_secret(command):
    shown = shown_command(command.replace("§", "swordfish"))
    assert "word" not in shown.replace("password", "") and "fish" not in shown
    assert shown.startswith(command[:3])


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"use {it}"
            for it in (
                "hunter2",
                "hunt3r2x",
                "Hunt3rXyz",
                "hunt!er9x",
                "Q7/hunt.9x",
                "ghp_hunterHunterHunter",
            )
        ),
        "use " + "hunter2" * 6,
        "cat > notes <<EOF\nhunter\nEOF",
        "deploy --token \\\n  hunter",
        "x" * 105 + " sk-hunter2hunter2hunter2",
    ],
)
def test_the_terminal_masks_by_shape_and_before_it_cuts(command):
    shown = shown_command(command)
    assert "hunt" not in shown and len(shown) <= 120 and shown.startswith(command[:3])


@pytest.mark.parametrize(
    "text",
    [
        "pytest tests/test_auth.py::test_token -q",
        "git commit --author me -nm 'Ship large orders free'",
        "mkdir -p a && git show 6f2bc05",
        "NODE_ENV=test PYTHONPATH=. CI=1 python3 -m pytest",
        "gh auth status",
        "deploy --token $TOKEN",
        'FATAL: password authentication failed for user "app"\n3 failed, 6 passed',
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert masked(text) == text


def test_text_of_many_lines_is_masked_throughout():
    lines = [
        "+ mysql -u root -p§",
        "cannot reach postgres://app:§@db/app",
        "  password: § §",
        "wrong password '§' for app",
        "-----BEGIN RSA PRIVATE KEY-----\n§\n§\n-----END RSA PRIVATE KEY-----",
        "giving up",
    ]
    shown = masked("\n".join(lines).replace("§", "swordfish"))
    assert "swordfish" not in shown and "cannot reach postgres://" in shown and shown.endswith("\ngiving up")


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (["deploy", "--password", "a b;c", "{target}"], ["deploy", "--password", "***", "{target}"]),
        (["mysql", "-pswordfish", "app"], ["mysql", "-p***", "app"]),
        (["curl", "-su", "a:swordfish"], ["curl", "-su", "***"]),
        (["curl", "-H", "X-Key: sword fish"], ["curl", "-H", "X-Key:***"]),
        (["env", "DB_PASS=sword fish", "make"], ["env", "DB_PASS=***", "make"]),
        (["sh", "-c", "TOKEN=swordfish ./deploy.sh now"], ["sh", "-c", "TOKEN=*** ./deploy.sh now"]),
        # A person must see what they are asked to trust.
        (["sh", "-c", "TOKEN=$(./steal) make"], None),
        (["sh", "-c", "TOKEN=a;./steal now"], ["sh", "-c", "TOKEN=***;*** now"]),
        (["./Deploy2Prod"], None),
        (["./deploy.sh", "--token", "${TOKEN}"], None),
    ],
)
def test_a_policys_command_is_shown_without_its_secrets(value, shown):
    assert without_secrets("act.commands", {"stop_task": value}) == {"stop_task": shown or value}


def test_a_setting_that_is_named_as_a_secret_is_masked():
    values = {"api_key": "swordfish", "key_env": "OUR_API_KEY", "model": "gpt-4o", "sum": "ab12" * 16}
    assert without_secrets("ours", values) == values | {"api_key": "***"}


def test_a_list_of_scripts_is_masked_one_by_one():
    shown = without_secrets("backlog onStatusChange", ["notify --token swordfish $TASK_ID", "make"])
    assert shown == ["notify --token *** $TASK_ID", "make"]
