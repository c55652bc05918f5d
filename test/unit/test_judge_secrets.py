"""What never reaches a judge or the ledger, and what still does."""

import base64
import hashlib
import json

import pytest
from msgspec.structs import replace

from support.judging import ChatServer, judge
from tipstaff.judge.gate import Submission, decide
from tipstaff.judge.gatekeeper import Gatekeeper
from tipstaff.judge.withholding.credential_files import is_credential_file
from tipstaff.judge.withholding.withholder import MARK, WHOLE_FILE, Withholder


def made_up(seed, length=40):
    """Returns what looks like a key. None is written out, so no scanner takes this file for a leak."""
    digest = hashlib.shake_256(seed.encode()).digest(length * 2)
    return base64.b64encode(digest, b"aZ").decode()[:length]


KEY, WORD, HEX = made_up("key"), "Tr0ub4dor-77", hashlib.md5(b"key").hexdigest()
SHORT = made_up("short", 14)
BODY = [made_up(str(line), 64) for line in range(20)]
BEGIN, END = (f"-----{it} RSA PRIVATE KEY-----" for it in ("BEGIN", "END"))
PEM = "\n".join([BEGIN, *BODY, END, ""])

SECRETS = [
    ("a.py", 'password = "@"', WORD),
    ("a.py", 'DB_PASS_PROD: str = "@"', "swordfish"),
    ("a.py", 'connect(host="db", passwd="@")', "super-secret-password"),
    ("a.py", 'settings["password"] = "@"', WORD),
    ("a.py", 'os.environ.get("DB_PASSWORD", "@")', WORD),
    ("a.py", 'if password == "@":', WORD),
    ("a.py", 'SECRET_KEY = (\n    "@"\n)', "django-insecure-k#1v(9@z!x"),
    ("a.py", 'passphrase = "@"', "correct horse battery staple"),
    ("a.py", 'get(url, auth=("admin", "@"))', WORD),
    ("a.py", "# the admin password is @", WORD),
    ("a.py", 'STRIPE_KEY = "@"', KEY),
    ("a.py", 'Client("@")', f"ghp_{KEY[:36]}"),
    ("a.py", 'Client("@")', f"sk-proj-{KEY}"),
    ("a.py", 'é = Client("@")', f"SG.{KEY[:22]}.{made_up('more', 43)}"),
    ("a.py", 'Client("@")', f"dop_v1_{hashlib.sha256(b'key').hexdigest()}"),
    ("a.py", 'user = "@"', "AKIA" + "Q3EGRZ7MW2TPLX5N"),
    ("a.py", 'headers = {"Authorization": "Bearer @"}', KEY),
    ("a.py", 'key = "-----BEGIN PRIVATE KEY-----\\n@-----END PRIVATE KEY-----"', f"{BODY[0]}\\n{BODY[1]}\\n"),
    ("a.js", "const apiKey = process.env.KEY || '@';", HEX),
    ("a.js", "fetch(`https://a.test/v1?token=@&page=2`)", HEX),
    ("a.go", 'jwtSecret := []byte("@")', WORD),
    ("a.rb", ":auth_token => '@'", HEX),
    ("a.php", "define('DB_PASSWORD', '@');", WORD),
    ("a.java", 'source.setPassword("@");', WORD),
    ("a.cs", 'Open("Server=db;User Id=sa;Password=@;Pooling=true");', "swordfish"),
    ("a.sql", "CREATE USER app WITH PASSWORD '@';", WORD),
    ("a.sql", "CREATE USER app IDENTIFIED BY '@';", WORD),
    ("a.json", '{"client_secret": "@", "id": 1}', WORD),
    ("a.json", '{"kty": "EC", "d": "@"}', KEY),
    ("a.xml", "<password>@</password>", WORD),
    ("a.config", '<add key="ApiKey" value="@"/>', HEX),
    ("a.yaml", "db:\r\n  password: @\r\n", "swordfish"),
    ("a.yaml", "- name: DB_PASSWORD\n  value: @", "swordfish"),
    ("a.yaml", "token: >-\n  @", KEY),
    ("a.yaml", "kind: Secret\ndata:\n  anything: @\ntype: Opaque", "c3dvcmRmaXNo"),
    ("a.yaml", "url: postgres://app:@@db/shop", "p4ss@word"),
    ("a.yaml", "- POSTGRES_PASSWORD=${POSTGRES_PASSWORD:-@}", WORD),
    ("a.properties", "spring.datasource.password=@", "swordfish"),
    ("a.toml", 'api_key = "@"', HEX),
    ("a.sh", "export DB_PASS=@", "swordfish"),
    ("a.sh", "deploy --passphrase @ --now", WORD),
    ("a.sh", "curl -su admin:@ https://a.test", WORD),
    ("a.sh", "mysql -u root -p@ shop", WORD),
    ("Dockerfile", "ENV API_TOKEN @", KEY),
    (".npmrc", "//registry.npmjs.org/:_authToken=@", KEY),
    (".env.example", "API_KEY=@", KEY),
    ("a.yaml", "password: @", "Xk3.pQ9zLm2"),
    ("a.yaml", "password: @", "blue.otter"),
    ("a.yaml", "password: @", "pa55(word)"),
    ("a.yaml", "password: @", "$ecretPa55"),
    ("a.yaml", 'password: "@"', "%Tr0ub4dor"),
    ("a.sh", "DB_PASSWORD=@", "Spring.Rain4"),
    ("a.sh", "export X_PASSWORD='@'", "$ecretQa66"),
    ("a.properties", "db.password=@", "Autumn.Leaf7"),
    ("a.py", 'db_password = "@"', "$ecretPa55w0rd"),
    ("a.py", 'db_password = "@"', "$uperman"),
    ("a.py", 'if password == "@":\n    pass', SHORT),
    ("a.py", 'OPENAI_KEY = "@"', SHORT),
    ("a.py", 'os.system("mysql -u root -p@ shop")', "swordfish"),
    ("a.java", 'if (password.equals("@")) {', SHORT),
    ("build.gradle", "release {\n  storePassword '@'\n}", "swordfish"),
    ("a.go", 'sql.Open("mysql", "app:@@tcp(localhost:3306)/shop")', SHORT),
    ("a.sh", "docker login -u ci \\\n  -p @ registry.test", SHORT),
    ("a.sh", "sshpass -p '@' ssh host", "$ecretQa66"),
    ("a.sh", "curl -su admin:@ https://a.test", "swordfish"),
    ("a.sh", "redis-cli -a @ ping", "swordfish"),
    ("a.sh", "sqlcmd -U sa -P @", SHORT),
    ("a.sh", "keytool -list -storepass @", "swordfish"),
    ("ci.yml", '- run: echo "@" | docker login --password-stdin', SHORT),
    ("a.md", "Run `az login -p @`.", SHORT),
    ("a.md", "**Password:** @", "hunter22"),
    ("a.md", "- **API key**: `@`", SHORT),
    ("a.md", "| password | @ |", SHORT),
    ("", "API key: @", SHORT),
    ("", 'Set the API key to "@"', SHORT),
    ("", "token @", "wkjesLaQutYDtD"),
    ("", "Access key for staging: @", SHORT),
    ("a.sh", "openssl pkcs12 -export -passout pass:@", "swordfish"),
    ("a.cs", 'new NetworkCredential("ann", "@");', SHORT),
    ("", "Try DB_PASSWORD=@", "Spring.Rain4"),
    ("", "Set the staging password to @.", WORD),
    ("", "Run it with DB_PASSWORD=@ for now", "swordfish"),
    ("", "Post to https://hooks.slack.com/services/@", f"T0A1B2C3D/B0E4F5G6H/{KEY[:24]}"),
]
ORDINARY = [
    ("a.py", 'password = request.form["password"]'),
    ("a.py", 'password = form.password1\nSORT_KEY = "createdAtDesc"\nif token == "identifier":\n    pass'),
    ("a.sh", 'read -r answer\nPASSWORD="$answer"\nmysql -u root -p shop\nsqlcmd -P "$dbPassword"'),
    ("a.sh", "docker run --name mongo -p 27017:27017 mongo\ncurl -b cookies.txt -u admin https://a.test"),
    ("a.sh", 'echo "Building v2 for Linux" | tee log\nssh-keygen -N "" -f id\ntool --key-file Server2.pem'),
    ("a.yaml", "password: var.db_password\nsecret: '%env(APP_SECRET)%'\nimage: app:v1@sha256:abc"),
    ("a.md", "**Password:** required\nAPI key: see below. Use --password to set it.\ntoken = oauth2.token"),
    ("a.py", 'password = os.environ.get("DB_PASSWORD", "")\ntoken = getenv("TOKEN")'),
    ("a.py", "login(user, password=password, token=token2, api_key=settings.API_KEY)"),
    ("a.py", 'password: str = Field(min_length=8)\nsecret: Optional[str] = None'),
    ("a.py", 'PASSWORD_FIELD = "user_pw"\nRESET_PASSWORD = "reset_password"\nTOKEN_URL = "/v2/token"'),
    ("a.py", 'password = getpass("Password: ")\ntoken = "identifier"\npassword = "DB_PASSWORD"'),
    ("a.py", 'url = f"postgres://{user}:{password}@{host}/db"\nauth = f"Bearer {token}"'),
    ("a.py", f'pem = "{BEGIN}\\n" + body + "\\n{END}"'),
    ("a.py", f'sha256 = "{HEX}{HEX}"\nPUBLIC_KEY = "{KEY}"\nmax_tokens = 4096\ncache_key = "user:1"'),
    ("a.js", "const { password, token } = req.body; fetch(url, { credentials: 'same-origin' });"),
    ("a.js", "const labels = { password: 'Password', token: 'Your token has expired' };"),
    ("a.md", "The secret in `docker/eks/*.yaml` is read.\nprivateKey: Uint8Array;"),
    ("a.go", 'Password string `json:"password" binding:"required,min=8"`'),
    ("a.html", '<input type="password" name="password" autocomplete="current-password">'),
    ("a.yaml", "password: ${{ secrets.DB_PASSWORD }}\nid-token: write"),
    ("a.yaml", "secret: !vault db\npassword:\nuser: x1"),
    ("auth.service.js", "const resetPassword = async (token, password) => {"),
    ("a.php", "'Password' => 'App\\Support\\Password',"),
    (".env.example", "SMTP_PASSWORD=email-server-password\nKEY=sk-xxxxxxxx"),
    ("a.yaml", "kind: ConfigMap\ndata:\n  colour: blue2\n"),
    ("a.sh", 'export PGPASSWORD="$DB_PASSWORD"\ndocker login --password-stdin -u me\nTOKEN=$(cat "$file")'),
    (".env.example", "DB_PASSWORD=changeme\nAPI_KEY=your-api-key-here\nTOKEN=\nSECRET=<secret>"),
    (".env.example", "DATABASE_URL=postgres://user:password@localhost/db\nJWT_SECRET=secret"),
    ("package-lock.json", f'"js-tokens": "^4.0.0", "jsonwebtoken": "9.0.2", "integrity": "sha512-{KEY}=="'),
    ("yarn.lock", f'  integrity sha512-{KEY}+pw==\n\n"@a/b@^1.7.1":\n  version "1.7.1"'),
    ("go.sum", f"github.com/a/token v1.0.0 h1:{KEY}abc="),
    ("", "Hash the password with bcrypt. The token is refreshed, and the secret is base64."),
]  # fmt: skip


@pytest.mark.parametrize(("path", "form", "secret"), SECRETS)
def test_a_secret_value_is_withheld_and_nothing_else(path, form, secret):
    text = form.replace("@", secret, 1)
    assert Withholder().text(text, "it", path) == form.replace("@", MARK, 1)


@pytest.mark.parametrize(("path", "text"), ORDINARY)
def test_ordinary_text_stays_whole(path, text):
    assert Withholder().text(text, "it", path) == text


@pytest.mark.parametrize(
    "path",
    ["id_rsa", "ops/id_ed25519.old", ".env", "web/.env.production", "prod.env", ".netrc", ".aws/credentials",
     "tls/server.key", "a.p12", "terraform.tfstate", ".kube/config", "config/secrets.yml", "secrets/db"],
)  # fmt: skip
def test_a_credential_file_is_known_by_its_name(path):
    assert is_credential_file(path, "anything")


@pytest.mark.parametrize(
    "path",
    ["id_rsa.pub", ".env.example", ".env.local.sample", "env.py", ".env.d.ts", "secrets.py", "credentials.go",
     ".github/workflows/secrets.yml", "secrets/README", "keys.txt"],
)  # fmt: skip
def test_a_file_with_a_like_name_is_ordinary(path):
    assert not is_credential_file(path, "anything")


def test_content_tells_a_key_from_a_certificate():
    assert is_credential_file("notes.txt", PEM)
    assert is_credential_file("a.json", json.dumps({"type": "service_account", "private_key": PEM}))
    assert is_credential_file("db/password.txt", f"{WORD}\n")
    assert not is_credential_file("mail/reset_password.txt", "Dear user,\n")
    assert not is_credential_file("ca.pem", PEM.replace("RSA PRIVATE KEY", "CERTIFICATE"))


@pytest.fixture
def server(repo, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    with ChatServer() as server:
        server.configure(repo, local="qwen3-coder")
        yield server


def branch(repo, before, after, message="Change it"):
    """A file whose text is None is removed."""
    for path, text in before.items():
        repo.write(path, text)
    repo.commit("Start")
    repo.git("switch", "--quiet", "--create", "work")
    for path, text in ({"cart.py": "total = 1\n"} | after).items():
        repo.write(path, text) if text is not None else repo.git("rm", "--quiet", path)
    repo.commit(message)


def run(repo, *arguments, **options):
    return judge(repo, "run", "--generator", "human", *arguments, **options)


def assert_kept_in(repo, server, *secrets):
    left = json.dumps(server.briefs) + repo.run("ledger", "export").out
    assert [secret for secret in secrets if secret in left] == []


def test_credential_files_are_named_to_both_and_shown_to_neither(repo, server):
    files = {"id_rsa": PEM, "my café/.env": f"HOST=inner.test\nDB_PASSWORD={WORD}\n", "a.p12": b"\0\1"}
    branch(repo, {}, files)

    shown = run(repo, as_json=False)

    assert_kept_in(repo, server, *BODY, WORD, "inner.test")
    (brief,) = server.briefs
    assert "+total = 1" in brief and "b/id_rsa" in brief and brief.count(WHOLE_FILE) == 2
    assert "3 files of keys or credentials" in brief.partition("BEGIN")[0]
    assert all(name in shown.err and name in shown.out for name in files)
    assert sorted(repo.run("ledger", "export").rows[0]["withheld_files"]) == sorted(files)


def test_added_removed_and_context_lines_and_the_hunk_header_lose_their_values(repo, server):
    old, near, heading = made_up("old"), made_up("near"), made_up("heading", 120)
    filler = "".join(f"  step({it})\n" for it in range(9))
    text = f'def send(token="{heading}"):\n{filler}  secret = "{near}"\n  api_key = "@"\n'
    branch(repo, {"a.py": text.replace("@", old)}, {"a.py": text.replace("@", KEY)})

    (verdict,) = run(repo).rows

    assert_kept_in(repo, server, old, near, KEY, heading[:20])
    assert f'   secret = "{MARK}"\n-  api_key = "{MARK}"\n+  api_key = "{MARK}"\n' in server.briefs[0]
    assert verdict["withheld_values_in"] == ["a.py"]


def test_a_hunk_that_shows_only_the_middle_of_a_key(repo, server):
    text = f"name: shop\ntls: |\n{PEM}"
    branch(repo, {"a.yaml": text}, {"a.yaml": text.replace(BODY[10], KEY)})
    run(repo)
    assert_kept_in(repo, server, KEY, *(line[:30] for line in BODY))


@pytest.mark.parametrize("after", [{".env": None}, {".env": None, "notes.txt": "@PORT=2\n"}])
def test_a_credential_file_that_is_removed_or_renamed(repo, server, after):
    text = "".join(f"HOST_{it}=inner.test\n" for it in range(20))
    branch(repo, {".env": text}, {path: it and it.replace("@", text) for path, it in after.items()})
    assert ".env" in run(repo).rows[0]["withheld_files"]
    assert_kept_in(repo, server, "inner.test")


def test_a_file_that_its_attributes_call_binary(repo, server):
    branch(repo, {}, {".gitattributes": "*.py binary\n", "a.py": f'password = "{WORD}"\n'})
    run(repo)
    assert_kept_in(repo, server, WORD)
    assert f'+password = "{MARK}"' in server.briefs[0]


def test_a_secret_of_one_file_is_withheld_from_the_others_and_from_the_messages(repo, server):
    files = {".env": f"DB_PASSWORD={WORD}\n", "a.py": f'connect("{WORD}")\n'}
    branch(repo, {}, files, f"Use {WORD}\n\nTried with API_TOKEN={KEY}")
    (verdict,) = run(repo).rows
    assert_kept_in(repo, server, WORD, KEY)
    assert f"Use {MARK}\n\nTried with API_TOKEN={MARK}" in server.briefs[0]
    assert verdict["withheld_values_in"] == ["a.py", "the prompt"]


def test_the_text_of_a_task_and_a_pull_request_of_the_ledger(repo, server):
    branch(repo, {}, {".env": f"DB_PASSWORD={WORD}\n"})
    repo.git("switch", "--quiet", "main")
    repo.run("ledger", "record", "task.created", "task=web-1", f"title=Log in with token={KEY}", expect=0)
    repo.run("ledger", "record", "pr.opened", "number=4", "title=web-1: log in", "branch=work", expect=0)
    (verdict,) = run(repo, "--pr", 4).rows
    assert "prompt" not in verdict and f"Log in with token={MARK}" in server.briefs[0]
    assert KEY not in server.briefs[0] and WORD not in server.briefs[0]


def test_of_a_composed_prompt_the_ledger_keeps_only_the_words_that_raise_a_gate(repo, server):
    message = "Let swordfish in\n\nFix Authentication in refreshJwt: tool-permission, authorizedzebra"
    branch(repo, {}, {}, message)
    (verdict,) = run(repo).rows
    assert message in server.briefs[0]
    assert verdict["prompt"] == "Authentication, Jwt, authoriz, tool-permission"
    assert not any(it in repo.run("ledger", "export").out for it in ("swordfish", "zebra"))
    assert run(repo, "--prompt", "Let them in").rows[0]["prompt"] == "Let them in"


@pytest.mark.parametrize("profile", ["", "ai-agentic"])
@pytest.mark.parametrize(
    "prompt",
    ["Tidy up", "An OAuth lock", "Run the migrations concurrently", "evalAuth", "Ask for toolPermission",
     "A tool, and its permission", "Reauthenticating: CVE-2026-1"],
)  # fmt: skip
def test_the_stored_words_give_the_rules_the_same_gate_and_reason(repo, prompt, profile):
    gatekeeper = Gatekeeper(repo.context())
    work = Submission(gate_type="code_style", generator="claude", prompt=prompt, profile=profile)
    stored = gatekeeper._stored_prompt(replace(work, prompt_is_composed=True))
    assert decide(gatekeeper.settings, replace(work, prompt=stored)) == decide(gatekeeper.settings, work)


def test_ordinary_work_is_sent_as_git_shows_it(repo, server):
    branch(repo, {}, {f"{number}/{path or 'a.md'}": text for number, (path, text) in enumerate(ORDINARY)})
    done = run(repo)
    assert repo.git("diff", "main") in server.briefs[0]
    assert "withheld" not in server.briefs[0] + done.out + done.err


def test_a_branch_of_nothing_but_credentials_is_not_judged(repo, server):
    branch(repo, {"cart.py": "total = 1\n"}, {"id_rsa": PEM})
    assert "id_rsa" in run(repo, expect=2).err
    assert server.briefs == []


def test_named_files_and_rivals(repo, server):
    repo.write("a.py", f'password = "{WORD}"\n')
    repo.write("b.py", f'connect("{WORD}")\n')
    done = run(repo, "b.py", "a.py", "--gate-type", "code", "--prompt", f"Use api_key={KEY}")
    assert_kept_in(repo, server, WORD, KEY)
    assert "b.py, a.py, the prompt" in done.err

    (repo.root / "link.txt").symlink_to(repo.write(".env", "HOST=inner.test\n"))
    for names in ([".env"], ["link.txt"], ["a.py", ".env"]):
        assert "judge in .env" in run(repo, *names, "--gate-type", "code", expect=2).err
    assert_kept_in(repo, server, "inner.test")


def test_a_verdict_from_elsewhere_is_stored_without_secrets(repo, server):
    judge(
        repo, "verdict", "--attempt", "a", "--gate-type", "code", "--generator", "human", "--judge", "local",
        "--score", "a=0.1", "--prompt", f"Use DB_PASSWORD={WORD}", "--critique", f"token={KEY} leaks",
    )  # fmt: skip
    (verdict,) = repo.run("ledger", "export").rows
    assert (verdict["prompt"], verdict["critique"]) == (f"Use DB_PASSWORD={MARK}", f"token={MARK} leaks")
