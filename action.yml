name: tipstaff
description: Find where coding agents' work is jamming, or test and judge a pull request.
branding:
  icon: activity
  color: purple

inputs:
  command:
    description: doctor, watch, verify or judge.
    default: doctor
  strict:
    description: true makes a WARN fail the step.
    default: "false"
  working-directory:
    description: The checkout to examine.
    default: .
  github-token:
    description: Reads pull requests, reviews, checks and issues. Empty skips them. It also posts.
    default: ${{ github.token }}
  post:
    description: For verify and judge. true sets a commit status, and keeps one comment up to date.
    default: "false"
  allow-fork:
    description: For verify and judge. true also runs for a pull request from a fork.
    default: "false"
  pull-request:
    description: For verify and judge. The pull request's number, if it is not the event's.
    default: ""
  generator:
    description: For judge. Who made the work, beside the agents that its commits name.
    default: ""
  sarif-file:
    description: Also write a SARIF report to this path.
    default: ""
  junit-file:
    description: Also write a JUnit report to this path.
    default: ""
  html-file:
    description: Also write the HTML page to this path.
    default: ""

outputs:
  exit-code:
    description: tipstaff's exit code, which is also the step's.
    value: ${{ steps.check.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    # Inputs reach the script as variables, so that none of them is ever run as shell code.
    - id: check
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        EVENT_PULL_REQUEST: ${{ github.event.pull_request.number }}
        EVENT_IS_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
        POST: ${{ inputs.post }}
        ALLOW_FORK: ${{ inputs.allow-fork }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        GENERATOR: ${{ inputs.generator }}
        COMMAND: ${{ inputs.command }}
        STRICT: ${{ inputs.strict }}
        FOLDER: ${{ inputs.working-directory }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        JUNIT_FILE: ${{ inputs.junit-file }}
        HTML_FILE: ${{ inputs.html-file }}
      run: |
        finish() { echo "exit-code=$1" >>"$GITHUB_OUTPUT"; exit "$1"; }
        refuse() { echo "::error title=tipstaff::$1"; finish 2; }
        [[ $COMMAND =~ ^(doctor|watch|verify|judge)$ ]] || refuse "command must be doctor, watch, verify or judge"
        [[ $STRICT =~ ^(true|false)$ ]] || refuse "strict must be true or false"
        [[ $POST =~ ^(true|false)$ ]] || refuse "post must be true or false"
        [[ $ALLOW_FORK =~ ^(true|false)$ ]] || refuse "allow-fork must be true or false"
        [[ $PULL_REQUEST =~ ^([1-9][0-9]*)?$ ]] || refuse "pull-request must be a number"
        if [[ ${TIPSTAFF_STORE-} == postgres* ]]; then "$GITHUB_ACTION_PATH/scripts/setup" postgres; fi
        if [[ $COMMAND =~ ^(verify|judge)$ ]]; then
          [ -z "$SARIF_FILE$JUNIT_FILE$HTML_FILE" ] || refuse "only doctor and watch write reports"
          "$GITHUB_ACTION_PATH/scripts/action-gate" || finish $?
          finish 0
        fi
        [ "$POST" = false ] || refuse "only verify and judge post"

        call=("$GITHUB_ACTION_PATH/bin/tipstaff" -C "$FOLDER" "$COMMAND")
        if [ "$STRICT" = true ]; then call+=(--strict); fi

        # actions/checkout leaves out origin/HEAD, without which main or master is taken for the trunk.
        ask_git() { git -C "$FOLDER" "$@" 2>/dev/null; }
        origin=$(ask_git remote get-url origin) || true
        if [[ ${origin%.git} == *[/:]"${GITHUB_REPOSITORY-}" ]] && ! ask_git symbolic-ref refs/remotes/origin/HEAD >/dev/null; then
          # A shallow checkout of a pull request does not have that branch.
          ask_git remote set-head origin -- "${DEFAULT_BRANCH-}" || true
        fi

        code=0
        "${call[@]}" --format github || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"

        # Findings give a failing exit code too, so it is an empty file that shows a failure here.
        save() {
          [ -n "$2" ] || return 0
          mkdir -p -- "$(dirname -- "$2")"
          "${call[@]}" --format "$1" >"$2" || [ -s "$2" ]
        }
        save sarif "$SARIF_FILE"
        save junit "$JUNIT_FILE"
        save html "$HTML_FILE"
        exit "$code"
