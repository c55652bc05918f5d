name: tipstaff
description: Find where coding agents' work is jamming, as annotations and a job summary.
branding:
  icon: activity
  color: purple

inputs:
  command:
    description: doctor or watch.
    default: doctor
  strict:
    description: true makes a WARN fail the step.
    default: "false"
  working-directory:
    description: The checkout to examine.
    default: .
  github-token:
    description: Reads pull requests, reviews, checks and issues. Empty skips them.
    default: ${{ github.token }}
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
        COMMAND: ${{ inputs.command }}
        STRICT: ${{ inputs.strict }}
        FOLDER: ${{ inputs.working-directory }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        JUNIT_FILE: ${{ inputs.junit-file }}
        HTML_FILE: ${{ inputs.html-file }}
      run: |
        refuse() { echo "::error title=tipstaff::$1"; exit 2; }
        [[ $COMMAND =~ ^(doctor|watch)$ ]] || refuse "command must be doctor or watch"
        [[ $STRICT =~ ^(true|false)$ ]] || refuse "strict must be true or false"
        call=("$GITHUB_ACTION_PATH/bin/tipstaff" -C "$FOLDER" "$COMMAND")
        if [ "$STRICT" = true ]; then call+=(--strict); fi

        # actions/checkout leaves out origin/HEAD, without which main or master is taken for the trunk.
        ask_git() { git -C "$FOLDER" "$@" 2>/dev/null; }
        origin=$(ask_git remote get-url origin) || true
        if [[ ${origin%.git} == *[/:]"${GITHUB_REPOSITORY-}" ]] && ! ask_git symbolic-ref refs/remotes/origin/HEAD >/dev/null; then
          # A shallow checkout of a pull request does not have that branch.
          ask_git remote set-head origin -- "${DEFAULT_BRANCH-}" || true
        fi
        if [[ ${TIPSTAFF_STORE-} == postgres* ]]; then "$GITHUB_ACTION_PATH/scripts/setup" postgres; fi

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
