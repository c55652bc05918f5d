"""The words that are known to be no secret. A word that is missing here is left out, so nothing leaks."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = _words("sh bash zsh dash ksh fish")

LAUNCHERS = _words(
    """sudo doas env time timeout nice nohup command exec xargs watch stdbuf xvfb-run rtk npx bunx uvx pnpx
    python py dotenv cross-env uv poetry pipenv pdm hatch pipx bundle npm pnpm yarn bun mise conda coverage"""
)
"""They may be followed by the name of another program."""

WITH_SUBCOMMANDS = _words(
    """git gh glab tea hg jj svn npm pnpm yarn bun deno nx turbo lerna next vite astro expo vitest playwright
    cypress biome prisma drizzle-kit supabase wrangler vercel netlify firebase heroku fly flyctl uv pip pipx
    poetry pipenv pdm hatch conda mamba micromamba ruff coverage alembic django-admin manage.py flask cargo
    rustup go golangci-lint make just task mise rake rails bundle gem composer artisan mix mvn mvnw gradle
    gradlew sbt dotnet swift xcodebuild flutter dart zig cmake ninja meson bazel nix lake docker podman
    docker-compose kubectl helm kind minikube terraform tofu pulumi aws az gcloud gsutil vault systemctl
    launchctl brew apt apt-get dnf yum apk tmux openssl pre-commit prek lefthook husky tipstaff bd br backlog
    task-master claude codex gemini opencode copilot adb"""
)

BUNDLING_FLAGS = _words(
    """ls rm cp mv mkdir ln chmod chown grep egrep rg fd sed sort uniq wc du df ps pgrep pkill lsof netstat ss
    tar rsync diff nl cut tr git curl wget jq pytest set uname tree file readlink sh bash zsh docker"""
)
"""They take several flags in one word, as in `-la`. For any other program, `-pabc` may be a password."""

WITH_COUNTS = _words("head tail sleep timeout exit seq git grep rg find tree nice kill pytest make")
"""A short number among their arguments is a count."""

PROGRAMS = (
    SHELLS
    | LAUNCHERS
    | WITH_SUBCOMMANDS
    | BUNDLING_FLAGS
    | WITH_COUNTS
    | _words(
        """cat cd pwd echo printf touch rmdir stat which type whoami id hostname date awk tee less more cmp
        comm paste column basename dirname realpath mktemp true false test source . : read wait jobs killall
        top free uptime nproc open eval trap return break continue pushd popd printenv yq xxd od strings
        base64 md5sum shasum sha256sum gzip gunzip zip unzip 7z patch ssh scp sftp sshpass ssh-keygen gpg nc
        ping dig nslookup node tsc tsx ts-node eslint prettier jest mocha webpack esbuild unittest tox nox
        mypy pyright black isort flake8 pylint uvicorn gunicorn venv py_compile compileall http.server
        json.tool rustc rustfmt gofmt goimports gotestsum gcc g++ cc clang clang++ ctest java javac kotlinc
        ruby rspec rubocop php phpunit perl lua bats shellcheck shfmt actionlint psql pg_dump pg_restore mysql
        mysqldump mariadb sqlite3 redis-cli mongo mongosh sqlcmd ansible ansible-playbook journalctl crontab
        nvidia-smi ffmpeg pandoc xcrun pwsh powershell apply_patch htpasswd keytool k6 s3cmd Rscript
        Get-ChildItem Get-Content Set-Content Select-String Select-Object Where-Object ForEach-Object
        Remove-Item New-Item Test-Path Set-Location Write-Host Write-Output"""
    )
)

SUBCOMMANDS = _words(
    """add all am analyze api app apply archive audit auth backend bench bisect blame branch branches build
    bundle cache capture cat check checkout checks cherry ci claim clean clippy clone close comment commit
    compile compose config configure container context cover coverage cp create db debug delete dep deploy
    deployment deployments deps describe destroy dev diff disable dlx doc docs doctor down download e2e edit
    enable env exec export fetch file files fix fmt for format frontend gc gen generate get grep help history
    hooks ignore image images import info init inspect install integration issue job jobs kill label link lint
    list local lock log login logout logs ls merge migrate mod mv network new nextest nodes outdated pack
    package pane parse pick pip plan pod pods pr preview prod production prune ps publish pull push range
    ready rebase ref reflog release reload remote remove rename repo rerun reset restart restore rev revert
    review rm rmi rollout run s3 schema search secret secrets seed serve server service session sessions set
    setup shortlog show smoke staging start stash status stop submodule switch sync tag task tasks test tests
    tidy tool tree type typecheck types ui uninstall unit unset up update upgrade upload validate venv verify
    version vet view volume watch web why workflow workspace worktree base pop drop"""
)
"""Also the parts of longer ones, such as `rev-parse` and `test:unit`."""

OPTION_WORDS = SUBCOMMANDS | _words(
    """abbrev abort after allow always amend and args assignee author bail base before bin body browser by c
    cached cert changed collect color colour command connect continue count cov cover coverprofile cwd data
    date decorate depth detach dir directory dry emit empty entrypoint error errors exclude exit extra fail
    failed fast features ff field filter first follow force from frozen full git glob global gpg graph hard
    head header headless heading hidden host http1 http2 id in include index input insecure interactive
    ignored iname ipv4 ipv6 jq json keep key last lease level lib limit line lines locked lockfile long max
    maxdepth maxfail merges message method mindepth missing mode model mtime n name namespace newer no noEmit
    nocapture noout not number numbers numstat offline oneline only others out output pager parallel parent
    pass passin passout passphrase password patch path pattern platform porcelain port prefix pretty print
    print0 profile progress project quiet race raw recursive regex region reporter request require retry
    reverse root runInBand save script short shortstat sign signoff silent since size skip soft sort source
    squash staged stat state stdin strict summary system tags tail target targets tb template text threads
    time timeout title to token toplevel trace unified untracked upstream url user username value verbose
    warnings with without workers write yes"""
)

PHRASES = _words(
    """. .. - -- ./... /dev/null /tmp ~ + {} \\; +x -x HEAD HEAD~1 HEAD^ HUSKY=0 HUSKY_SKIP_HOOKS=1 LEFTHOOK=0
    LEFTHOOK=false CI=1 CI=true core.hooksPath core.hooksPath=/dev/null .git/hooks .git/hooks/pre-commit
    .git/hooks/commit-msg .git/hooks/pre-push .husky .husky/pre-commit .husky/commit-msg .husky/pre-push"""
)
"""Harmless wherever they stand. The hooks are here because a bypass removes them."""

GIT_NAMES = _words("origin upstream main master origin/main origin/master")
